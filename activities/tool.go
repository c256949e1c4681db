package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/mcp"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/tools"
	"github.com/ooda/ooda/internal/workspace"
	"github.com/ooda/ooda/skills"
)

// RunTool runs the model's next tool call, if the permissions allow it. The
// checkout is first put back to the last saved patch, so a call that a crash
// cut short leaves nothing behind.
func (a *Activities) RunTool(ctx context.Context, in Talk) (Progress, error) {
	return talking(ctx, a, in, func(ctx context.Context, s *site, progress *Progress) error {
		conversation, turn, i := s.conversation(in.Folder), in.Cursor.Turn, in.Cursor.Done
		result, done, err := conversation.Result(turn, i)
		if err != nil {
			return err
		}
		if !done {
			use := toolUse{site: s, Talk: in, conversation: conversation, key: fmt.Sprintf("%d-%d", turn, i)}
			if result, err = use.run(ctx); err != nil || use.ask.ID != "" {
				progress.Ask = use.ask
				return err
			}
			if err := conversation.SaveResult(turn, i, result); err != nil {
				return err
			}
		}
		progress.Patch = result.Patch
		progress.Cursor.Done++
		return nil
	})
}

// toolUse is one tool call on its way.
type toolUse struct {
	*site
	Talk
	conversation *llm.Conversation
	key          string
	ask          state.Approval // set if it must wait for a person
}

// unchanged is a result that leaves the work as it was.
func (u *toolUse) unchanged(format string, args ...any) llm.Result {
	return llm.Result{Text: fmt.Sprintf(format, args...), Patch: u.Work.Patch}
}

func (u *toolUse) run(ctx context.Context) (llm.Result, error) {
	call, err := u.conversation.Call(u.Cursor.Turn, u.Cursor.Done)
	if err != nil {
		return llm.Result{}, err
	}
	request, unusable := tools.Describe(call)
	if unusable != nil {
		return u.unchanged("Error: %v", unusable), nil
	}
	patch, err := u.readPatch(u.Folder, u.Work.Patch)
	if err != nil {
		return llm.Result{}, err
	}
	slot := slotWrite
	if u.Change == "" {
		slot = skills.Slot
	}
	return atBench(ctx, u.site, slot, nil, func(b bench) (llm.Result, error) {
		// Setup that fails leaves the files in place, and the model hears of it from the tests.
		if _, err := b.Prepare(ctx, workspace.Source{Commit: u.Work.Base, Patch: patch, Owner: u.Folder, Untrusted: true}); err != nil {
			return llm.Result{}, err
		}
		box := u.box(b)
		if refusal, err := u.permit(box, request); err != nil || refusal != "" || u.ask.ID != "" {
			return u.unchanged("Refused: %s", refusal), err
		}
		if mcp.IsTool(call.Name) {
			return u.callServer(ctx, box, call)
		}
		text, err := box.Run(ctx, call, u.key)
		if err != nil || !request.Mutates && call.Name != "Bash" {
			return u.unchanged("%s", text), err
		}
		return u.keepEdits(ctx, b, text)
	})
}

func (u *toolUse) box(b bench) tools.Box {
	return tools.Box{
		Dir: b.Dir(), OutputDir: u.folder.Path(u.Folder, "output"), Redact: b.project.Scrub,
		Readable: func(path string) bool {
			return permissions.Check(u.settings.Permissions, "FileRead", path).Action == permissions.Allow
		},
		Shell: func(ctx context.Context, script string, output io.Writer) (int, bool, error) {
			result, err := b.Shell(ctx, script, workspace.ShellOptions{Timeout: u.cfg.TestTimeout.Duration(), Output: output})
			return result.ExitCode, result.TimedOut, err
		},
	}
}

// permit returns why the call is refused, or sets the question that it waits on, or lets it run.
func (u *toolUse) permit(box tools.Box, request tools.Request) (refusal string, err error) {
	policy := u.settings.Permissions
	if u.Change == "" {
		policy.Unanswered = config.UnansweredDeny
	}
	verdict := box.Check(policy, request)
	switch verdict.Action {
	case permissions.Allow:
		return "", nil
	case permissions.Deny:
		return verdict.Reason, nil
	}
	question := engine.Ask(u.Change, state.ApproveTool, engine.Digest(u.key, request.Tool, request.Detail),
		strings.TrimSpace(fmt.Sprintf("%s Allow %s", verdict.Warning, request.Summary)))
	switch {
	case u.Answer.ID != question.ID:
		u.ask = question
		return "", state.WriteJSON(u.folder.QuestionPath(u.Change), state.Question{
			ID: question.ID, Tool: request.Tool, Input: box.Resolve(request).Input, Detail: request.Detail,
			Reason: verdict.Reason, Warning: verdict.Warning,
		})
	case u.Answer.Approved:
		return "", nil
	}
	return "a maintainer said no: " + cmp.Or(u.Answer.Reason, "no reason was given"), nil
}

// callServer calls an MCP tool at most once, since no checkout can undo what it does.
func (u *toolUse) callServer(ctx context.Context, box tools.Box, call llm.Call) (llm.Result, error) {
	first, err := u.conversation.Start(u.Cursor.Turn, u.Cursor.Done)
	if err != nil || !first {
		return u.unchanged("Error: this call was interrupted and was not repeated. It may or may not have taken effect."), err
	}
	text, err := u.tools.Call(ctx, u.settings.MCPServers, os.Getenv, call)
	if err == nil {
		text, err = box.Deliver(text, u.key)
	}
	return u.unchanged("%s", text), err
}

func (u *toolUse) keepEdits(ctx context.Context, b bench, text string) (llm.Result, error) {
	patch, err := b.Patch(ctx)
	if refused, ok := errors.AsType[*fault.Final](err); ok {
		return u.unchanged("%s\n\nError: its edits were undone: %s", text, refused.Reason), nil
	}
	if err != nil {
		return llm.Result{}, err
	}
	if len(u.vault.ScanBytes(patch)) > 0 { // not even a patch on disk may hold one
		return u.unchanged("%s\n\nError: its edits were undone, because they hold a secret.", text), nil
	}
	name, err := u.savePatch(u.Folder, patch)
	return llm.Result{Text: text, Patch: name}, err
}
