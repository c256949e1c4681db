package activities

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/mcp"
	"github.com/ooda/ooda/internal/permissions"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/tools"
	"github.com/ooda/ooda/internal/workspace"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// RunTool runs the model's next tool call, if the permissions allow it. The
// checkout is first put back to the last saved patch, so a call that a crash
// cut short leaves nothing behind.
func (a *Activities) RunTool(ctx context.Context, in Conversation) (CallResult, error) {
	return conversationStep(ctx, a, in, func(ctx context.Context, s *stepEnv, progress *CallResult) error {
		conversation, turn, i := s.conversation(in.Folder), in.Cursor.Turn, in.Cursor.Done
		if call, err := conversation.Call(turn, i); err == nil && in.Change != "" && devcycle.Ends(call.Name) {
			return s.endWork(in, call, progress)
		}
		result, done, err := conversation.Result(turn, i)
		if err != nil {
			return err
		}
		if !done {
			call := toolCall{stepEnv: s, Conversation: in, conversation: conversation, key: fmt.Sprintf("%d-%d", turn, i)}
			if result, err = call.run(ctx); err != nil || call.ask.ID != "" {
				progress.Ask = call.ask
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

// toolCall is one tool call on its way.
type toolCall struct {
	*stepEnv
	Conversation
	conversation *llm.Conversation
	key          string
	ask          state.Approval // set if it must wait for a person
	bySandbox    bool           // only sandboxed_shell allows it
}

// unchanged is a result that leaves the work as it was.
func (t *toolCall) unchanged(format string, args ...any) llm.Result {
	return llm.Result{Text: fmt.Sprintf(format, args...), Patch: t.Work.Patch}
}

func (t *toolCall) run(ctx context.Context) (llm.Result, error) {
	call, err := t.conversation.Call(t.Cursor.Turn, t.Cursor.Done)
	if err != nil {
		return llm.Result{}, err
	}
	request, unusable := tools.Describe(call)
	if unusable != nil {
		return t.unchanged("Error: %v", unusable), nil
	}
	return withModelCheckout(ctx, t.stepEnv, t.Conversation, func(co checkout) (llm.Result, error) {
		if err := co.trackSecrets(ctx, t.Work.Base); err != nil {
			return llm.Result{}, err
		}
		if masked, err := co.usesMask(ctx, t.Work.Base, call); err != nil || masked {
			return t.unchanged("Refused: the call holds %s, and %s.", secrets.Mask, maskAdvice), err
		}
		runner := t.runner(co)
		if refusal, err := t.permit(ctx, runner, request); err != nil || refusal != "" || t.ask.ID != "" {
			return t.unchanged("Refused: %s", refusal), err
		}
		if repeat, err := t.start(ctx, co, call); err != nil || repeat {
			return t.unchanged(interrupted), err
		}
		if mcp.IsTool(call.Name) {
			return t.callServer(ctx, runner, call)
		}
		text, err := runner.Run(ctx, call, t.key)
		if err != nil || !request.Mutates {
			return t.unchanged("%s", text), err
		}
		return t.keepEdits(ctx, co, runner, call, text)
	})
}

const interrupted = "Error: this call was interrupted and was not repeated. It may or may not have taken effect."

// start sees to it that no call has its effect twice. If an earlier attempt was
// cut short, all that it can have done is undone; where that is beyond us, it
// reports that the call would be a repeat.
func (t *toolCall) start(ctx context.Context, co checkout, call llm.Call) (repeat bool, err error) {
	if !mcp.IsTool(call.Name) && call.Name != "Bash" && call.Name != "FileEdit" {
		return false, nil // reading, or writing a whole file, comes to the same each time
	}
	first, err := t.conversation.Start(t.Cursor.Turn, t.Cursor.Done)
	if err != nil || first {
		return false, err
	}
	confined := t.cfg.Sandbox
	reaches := confined.Network || len(confined.ForwardPorts) > 0 || confined.Mode == config.SandboxOff
	if mcp.IsTool(call.Name) || call.Name == "Bash" && reaches {
		return true, nil
	}
	return false, co.rebuild(ctx, t.Conversation)
}

func (t *toolCall) runner(co checkout) tools.Runner {
	return tools.Runner{
		Dir: co.Dir(), OutputDir: t.home.Path(t.Folder, "output"), Redact: t.vault.RedactTracked,
		Room: tools.Room(t.cfg.LLM, t.earlierResults(), t.Cursor.Calls-t.Cursor.Done), Timeout: t.cfg.TestTimeout.Duration(),
		Readable: func(path string) bool {
			return permissions.Check(t.settings.Permissions, "FileRead", path).Action == permissions.Allow
		},
		Shell: func(ctx context.Context, script string, timeout time.Duration, output io.Writer) (int, bool, error) {
			result, err := co.Shell(ctx, script, workspace.ShellOptions{Timeout: timeout, Output: output})
			return result.ExitCode, result.TimedOut, err
		},
	}
}

// earlierResults returns the size in bytes of this turn's results so far.
func (t *toolCall) earlierResults() (size int) {
	for i := range t.Cursor.Done {
		result, _, _ := t.conversation.Result(t.Cursor.Turn, i) // the next model call reports one that cannot be read
		size += len(result.Text)
	}
	return size
}

func (t *toolCall) callServer(ctx context.Context, runner tools.Runner, call llm.Call) (llm.Result, error) {
	text, err := t.tools.Call(ctx, t.settings.MCPServers, os.Getenv, call)
	if err == nil {
		text, err = runner.LimitOutput(text, t.key)
	}
	return t.unchanged("%s", text), err
}
