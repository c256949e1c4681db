package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

// helperGrace is how long the helper may take to clear up, and its output to drain.
const helperGrace = 5 * time.Second

var errTimedOut = errors.New("the command timed out")

func (t tier) run(ctx context.Context, policy Policy, command Command) (Result, error) {
	if err := t.admit(policy, command); err != nil {
		return Result{}, err
	}
	limited := ctx
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, command.Timeout, errTimedOut)
		defer cancel()
	}
	began := time.Now()
	code, err := t.supervise(limited, policy, command)
	result := Result{ExitCode: code, Duration: time.Since(began)}
	switch {
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case limited.Err() != nil && (err != nil || code == exitKilled):
		result.ExitCode, result.TimedOut = exitKilled, true
		return result, nil
	}
	return result, err
}

const exitKilled = 128 + int(syscall.SIGKILL)

// supervise runs the helper to its end and returns the command's exit code.
func (t tier) supervise(ctx context.Context, policy Policy, command Command) (int, error) {
	control, theirs, err := controlSocket()
	if err != nil {
		return 0, fmt.Errorf("start the sandbox: %w", err)
	}
	defer func() { _ = control.Close() }()

	cmd := exec.CommandContext(ctx, ownBinary())
	cmd.Args, cmd.Env, cmd.Dir = []string{helper.Name}, []string{}, "/"
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.SysProcAttr = t.processAttributes()
	cmd.Stdout, cmd.Stderr = command.writers()
	if command.Stdin != "" {
		cmd.Stdin = strings.NewReader(command.Stdin)
	}
	cmd.WaitDelay = helperGrace
	cmd.Cancel = func() error {
		_ = control.Close()
		return os.ErrProcessDone // so that Wait reports the exit, not the context
	}
	err = cmd.Start()
	_ = theirs.Close()
	if err != nil {
		return 0, fmt.Errorf("start the sandbox: %w", err)
	}
	// The helper is starting up meanwhile, and does nothing until it has the spec.
	spec, err := t.plan(policy, command.Script)
	defer func() { _ = os.RemoveAll(spec.Scratch) }() // in case the helper did not
	var sockets []int
	if err == nil {
		sockets, err = handshake(control, spec)
	}
	if err == nil {
		var stop func()
		stop, err = startRelay(ctx, spec.Reach, sockets)
		defer stop()
	}
	if err != nil {
		_ = control.Close()
		_ = cmd.Wait()
		return 0, err
	}
	return exitCode(cmd.Wait())
}

func exitCode(err error) (int, error) {
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return 0, nil
	case !exited:
		return 0, fmt.Errorf("keep the command's output: %w", err)
	case exit.Exited():
		return exit.ExitCode(), nil
	}
	return exitKilled, nil
}

// controlSocket is also the lifeline: however the worker ends, the helper sees it close.
func controlSocket() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // no other child may inherit either end
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|socketCloseOnExec, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if ours, ok := conn.(*net.UnixConn); ok {
		return ours, theirs, nil
	}
	return nil, nil, errors.Join(err, theirs.Close())
}

// handshake sends the spec and returns the sockets that the helper opened for us.
func handshake(control *net.UnixConn, spec helper.Spec) ([]int, error) {
	encoded, err := json.Marshal(spec)
	if err == nil {
		_, err = control.Write(encoded)
	}
	if err != nil {
		return nil, fmt.Errorf("instruct the sandbox: %w", err)
	}
	answer, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4*len(spec.Sockets)))
	_, size, _, _, err := control.ReadMsgUnix(answer, rights)
	if err != nil {
		return nil, fmt.Errorf("the sandbox ended before the command began: %w", err)
	}
	if answer[0] != helper.Started {
		reason, _ := io.ReadAll(control)
		return nil, fault.Finalf("the sandbox could not be set up: %s", reason)
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	return unix.ParseUnixRights(&messages[0])
}

// writers never returns a file, so the command gets pipes and no handle on anything of ours.
func (c Command) writers() (stdout, stderr io.Writer) {
	turn := new(sync.Mutex)
	stderr = &serialWriter{turn, cmp.Or(c.Output, io.Discard)}
	if c.Stdout == nil {
		return stderr, stderr // one pipe, which keeps their order
	}
	return &serialWriter{turn, c.Stdout}, stderr
}

type serialWriter struct {
	turn *sync.Mutex
	to   io.Writer
}

func (w *serialWriter) Write(p []byte) (int, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	return w.to.Write(p)
}
