package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/llm"
)

// Runner runs the built-in tools on one checkout. It does not check permissions: call Check first.
type Runner struct {
	Dir       string        // the checkout
	OutputDir string        // where long output is saved; outside the checkout
	Room      int           // the most bytes of a result, as the function Room gives it
	Timeout   time.Duration // of a command, unless the call asks for less
	// Shell runs a script in the sandbox.
	Shell func(ctx context.Context, script string, timeout time.Duration, output io.Writer) (exitCode int, timedOut bool, err error)
	// Redact removes secrets from all that is returned or saved, and keeps line breaks.
	Redact func(string) string
	// Readable says whether Grep and Glob may show a file.
	Readable func(path string) bool
}

// Run runs one call. A tool's failure is text for the model, starting with
// "Error:"; err only means cancellation or a failure of our own. The text is
// valid UTF-8 and never empty. Key names the file in which long output is saved.
func (r Runner) Run(ctx context.Context, call llm.Call, key string) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	args, err := decode(call)
	if err != nil {
		return r.LimitOutput("Error: "+err.Error(), key)
	}
	var text string
	if call.Name == bash {
		text, err = r.runShell(ctx, args)
	} else {
		text, err = r.runFileTool(ctx, call.Name, args)
	}
	if err != nil {
		return "", err
	}
	return r.LimitOutput(text, key)
}

func (r Runner) runShell(ctx context.Context, args arguments) (string, error) {
	timeout := r.Timeout
	if args.Timeout > 0 {
		timeout = min(timeout, time.Duration(args.Timeout)*time.Second)
	}
	output := plain.HeadTailBuffer{Head: keptHeadBytes, Tail: keptTailBytes}
	code, timedOut, err := r.Shell(ctx, args.Command, timeout, &output)
	if err := errors.Join(ctx.Err(), err); err != nil {
		return "", err
	}
	text := plain.StripANSI(kept(&output))
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if timedOut {
		return fmt.Sprintf("%s[the command ran out of time and was stopped after %s]", text, timeout), nil
	}
	return fmt.Sprintf("%s[exit code %d]", text, code), nil
}

func (r Runner) runFileTool(ctx context.Context, tool string, args arguments) (string, error) {
	root, err := os.OpenRoot(r.Dir)
	if err != nil {
		return "", fmt.Errorf("open the checkout: %w", err)
	}
	defer func() { _ = root.Close() }()
	text, err := checkout{r, root}.run(ctx, tool, args)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EIO):
		return "", err
	case err != nil:
		return "Error: " + explain(args.target(tool), err), nil
	}
	return text, nil
}

// explain words a failure by the path that the model gave, not by the host's.
func explain(name string, err error) string {
	var errno syscall.Errno
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return name + " does not exist; Glob lists the files that do"
	case errors.As(err, &errno):
		return name + ": " + errno.Error()
	}
	return err.Error()
}

// checkout is a Runner with its folder open. All access goes through root, which no path or link can leave.
type checkout struct {
	Runner
	root *os.Root
}

func (c checkout) run(ctx context.Context, tool string, args arguments) (string, error) {
	name := c.relative(args.target(tool))
	if saved, ok := strings.CutPrefix(name, outputFolder); ok {
		return c.runOnOutput(ctx, tool, saved, args)
	}
	name, err := c.locate(name)
	if err != nil {
		return "", err
	}
	switch tool {
	case fileRead:
		return c.read(name, args)
	case fileWrite:
		return c.write(name, *args.Content)
	case fileEdit:
		return c.edit(name, args)
	case grep:
		return c.grep(ctx, name, args)
	default:
		return c.glob(ctx, name, args.Pattern)
	}
}
