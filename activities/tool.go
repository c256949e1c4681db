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
			use := toolCall{stepEnv: s, Conversation: in, conversation: conversation, key: fmt.Sprintf("%d-%d", turn, i)}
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
func (u *toolCall) unchanged(format string, args ...any) llm.Result {
	return llm.Result{Text: fmt.Sprintf(format, args...), Patch: u.Work.Patch}
}

func (u *toolCall) run(ctx context.Context) (llm.Result, error) {
	call, err := u.conversation.Call(u.Cursor.Turn, u.Cursor.Done)
	if err != nil {
		return llm.Result{}, err
	}
	request, unusable := tools.Describe(call)
	if unusable != nil {
		return u.unchanged("Error: %v", unusable), nil
	}
	return withModelCheckout(ctx, u.stepEnv, u.Conversation, func(co checkout) (llm.Result, error) {
		if err := co.trackSecrets(ctx, u.Work.Base); err != nil {
			return llm.Result{}, err
		}
		if masked, err := co.usesMask(ctx, u.Work.Base, call); err != nil || masked {
			return u.unchanged("Refused: the call holds %s, and %s.", secrets.Mask, maskAdvice), err
		}
		box := u.box(co)
		if refusal, err := u.permit(ctx, box, request); err != nil || refusal != "" || u.ask.ID != "" {
			return u.unchanged("Refused: %s", refusal), err
		}
		if repeat, err := u.start(ctx, co, call); err != nil || repeat {
			return u.unchanged(interrupted), err
		}
		if mcp.IsTool(call.Name) {
			return u.callServer(ctx, box, call)
		}
		text, err := box.Run(ctx, call, u.key)
		if err != nil || !request.Mutates {
			return u.unchanged("%s", text), err
		}
		return u.keepEdits(ctx, co, box, call, text)
	})
}

const interrupted = "Error: this call was interrupted and was not repeated. It may or may not have taken effect."

// start sees to it that no call has its effect twice. If an earlier attempt was
// cut short, all that it can have done is undone; where that is beyond us, it
// reports that the call would be a repeat.
func (u *toolCall) start(ctx context.Context, co checkout, call llm.Call) (repeat bool, err error) {
	if !mcp.IsTool(call.Name) && call.Name != "Bash" && call.Name != "FileEdit" {
		return false, nil // reading, or writing a whole file, comes to the same each time
	}
	first, err := u.conversation.Start(u.Cursor.Turn, u.Cursor.Done)
	if err != nil || first {
		return false, err
	}
	confined := u.cfg.Sandbox
	reaches := confined.Network || len(confined.ForwardPorts) > 0 || confined.Mode == config.SandboxOff
	if mcp.IsTool(call.Name) || call.Name == "Bash" && reaches {
		return true, nil
	}
	return false, co.rebuild(ctx, u.Conversation)
}

func (u *toolCall) box(co checkout) tools.Runner {
	return tools.Runner{
		Dir: co.Dir(), OutputDir: u.home.Path(u.Folder, "output"), Redact: u.vault.RedactTracked,
		Room: tools.Room(u.cfg.LLM, u.earlierResults(), u.Cursor.Calls-u.Cursor.Done), Timeout: u.cfg.TestTimeout.Duration(),
		Readable: func(path string) bool {
			return permissions.Check(u.settings.Permissions, "FileRead", path).Action == permissions.Allow
		},
		Shell: func(ctx context.Context, script string, timeout time.Duration, output io.Writer) (int, bool, error) {
			result, err := co.Shell(ctx, script, workspace.ShellOptions{Timeout: timeout, Output: output})
			return result.ExitCode, result.TimedOut, err
		},
	}
}

// earlierResults returns the size in bytes of this turn's results so far.
func (u *toolCall) earlierResults() (size int) {
	for i := range u.Cursor.Done {
		result, _, _ := u.conversation.Result(u.Cursor.Turn, i) // the next model call reports one that cannot be read
		size += len(result.Text)
	}
	return size
}

func (u *toolCall) callServer(ctx context.Context, box tools.Runner, call llm.Call) (llm.Result, error) {
	text, err := u.tools.Call(ctx, u.settings.MCPServers, os.Getenv, call)
	if err == nil {
		text, err = box.LimitOutput(text, u.key)
	}
	return u.unchanged("%s", text), err
}
