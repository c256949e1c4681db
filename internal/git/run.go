package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
)

const (
	maxOutput = 256 << 20
	maxStderr = 64 << 10
	// grace lets a cancelled git remove its lock files before it is killed.
	grace = 500 * time.Millisecond
)

var errTooLarge = errors.New("git's output is too large")

// safeConfig outranks every config file, so that git starts no program of
// anyone's choosing and leaves nothing running.
var safeConfig = []string{
	"core.hooksPath=" + os.DevNull, "core.fsmonitor=", "core.askPass=",
	"commit.gpgSign=false", "push.gpgSign=false", "log.showSignature=false",
	"submodule.recurse=false", "color.ui=false", "protocol.ext.allow=never",
	"gc.autoDetach=false", "maintenance.autoDetach=false",
	"i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8",
}

// inherited is all that git gets of our environment, which holds API keys.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "XDG_CONFIG_HOME", "SUDO_UID",
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
	"LD_LIBRARY_PATH", "DEVELOPER_DIR", "SSH_AUTH_SOCK", "SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE",
	"http_proxy", "https_proxy", "all_proxy", "no_proxy", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
}

// runner says how to run git. Its with methods return changed copies.
type runner struct {
	gitDir   string // empty only to find or make a repository
	workTree string // also the working folder
	// ownConfig shuts out the user's and the system's configuration.
	ownConfig bool
	// diesWithParent makes git die with us. The operator's repository is better
	// served by a git that finishes its step.
	diesWithParent bool
	onCorrupt      func()

	config  []string
	env     []string
	secrets []string
	stdin   []byte
	limit   int
}

func (r runner) withConfig(pairs ...string) runner {
	r.config = slices.Concat(r.config, pairs)
	return r
}

func (r runner) withEnv(pairs ...string) runner {
	r.env = slices.Concat(r.env, pairs)
	return r
}

func (r runner) withInput(stdin []byte) runner {
	r.stdin = stdin
	return r
}

func (r runner) withLimit(limit int) runner {
	r.limit = limit
	return r
}

// exitError is a git that ran and failed.
type exitError struct {
	command string
	code    int
	stderr  string
}

func (e *exitError) Error() string {
	return fmt.Sprintf("git %s failed (exit %d): %s", e.command, e.code, e.summary())
}

func (e *exitError) summary() string { return plain.Line(plain.Tail(e.stderr, 800), 1000) }

// saidNo reports whether git exited with 1, which is an answer and not a failure.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && exit.code == 1
}

// mentions reports whether git failed with any of the lower-case phrases.
func mentions(err error, phrases ...string) bool {
	exit, ok := errors.AsType[*exitError](err)
	return ok && containsAny(strings.ToLower(exit.stderr), phrases...)
}

func containsAny(s string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(s, p) })
}

// run returns git's standard output, even when it fails.
func (r runner) run(ctx context.Context, args ...string) ([]byte, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	stdout := &boundedBuffer{limit: cmp.Or(r.limit, maxOutput), onFull: stop}
	stderr := &boundedBuffer{limit: maxStderr, onFull: func() {}}
	cmd := r.command(running, args)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := cmd.Run()
	if running.Err() != nil && cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever outlived the polite signal
	}
	switch {
	case stdout.full:
		return stdout.data, errTooLarge
	case err == nil:
		return stdout.data, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return stdout.data, r.failure(args[0], err, string(stderr.data))
}

func (r runner) failure(command string, err error, stderr string) error {
	if errors.Is(err, exec.ErrNotFound) {
		return fault.Finalf("the git program was not found: install git 2.34 or later and put it on PATH")
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return fmt.Errorf("run git %s: %w", command, err)
	}
	err = &exitError{command: command, code: exit.ExitCode(), stderr: r.scrub(strings.TrimSpace(stderr))}
	if r.onCorrupt != nil && mentions(err, "is corrupt", "error: object file", "bad object refs/", "bad object head", "unable to read sha1 file") {
		r.onCorrupt()
	}
	return err
}

func (r runner) command(ctx context.Context, args []string) *exec.Cmd {
	var argv []string
	for _, pair := range slices.Concat(safeConfig, r.config) {
		argv = append(argv, "-c", pair)
	}
	cmd := exec.CommandContext(ctx, "git", append(argv, args...)...)
	cmd.Dir = r.workTree
	cmd.Env = r.environment()
	if r.stdin != nil {
		cmd.Stdin = bytes.NewReader(r.stdin)
	}
	// A session of its own is a process group with no terminal to prompt on.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if r.diesWithParent {
		dieWithParent(cmd.SysProcAttr)
	}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = grace
	return cmd
}

func (r runner) environment() []string {
	env := []string{
		"LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
		"GIT_LITERAL_PATHSPECS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1",
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	if r.gitDir != "" {
		env = append(env, "GIT_DIR="+r.gitDir, "GIT_WORK_TREE="+r.workTree)
	}
	if r.ownConfig {
		env = append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1")
	}
	return append(env, r.env...)
}

func (r runner) scrub(text string) string {
	for _, secret := range r.secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}

func (r runner) do(ctx context.Context, args ...string) error {
	_, err := r.run(ctx, args...)
	return err
}

// line returns the output without its final newline.
func (r runner) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.run(ctx, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// lookup is line for commands that say "there is none" by exit status 1.
func (r runner) lookup(ctx context.Context, args ...string) (string, error) {
	out, err := r.line(ctx, args...)
	if saidNo(err) {
		return "", nil
	}
	return out, err
}

// ask runs a command that answers yes or no by its exit status.
func (r runner) ask(ctx context.Context, args ...string) (bool, error) {
	err := r.do(ctx, args...)
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// records returns the NUL-terminated records of the output.
func (r runner) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := r.run(ctx, args...)
	if err != nil || len(out) == 0 {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), nil
}

// feed is records for a command that reads NUL-terminated names. With none, it is not run.
func (r runner) feed(ctx context.Context, names []string, args ...string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	return r.withInput([]byte(strings.Join(names, "\x00")+"\x00")).records(ctx, args...)
}

// boundedBuffer keeps the first limit bytes that are written to it.
type boundedBuffer struct {
	data   []byte
	limit  int
	full   bool
	onFull func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.data)
	b.data = append(b.data, p[:min(room, len(p))]...)
	if len(p) > room {
		b.full = true
		b.onFull()
	}
	return len(p), nil
}
