package e2etest

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// patience bounds every wait. It guards against a hang and measures nothing.
const patience = 3 * time.Minute

// Process is a running program. It is killed when the test ends.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

// Result is how a program ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// All is everything that it printed.
func (r Result) All() string { return r.Stdout + r.Stderr }

type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// Start starts a command. If the test fails, what it printed is logged.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, ended: make(chan struct{})}
	command.Stdout, command.Stderr, command.WaitDelay = &p.stdout, &p.stderr, time.Second
	require.NoError(t, command.Start())
	go func() {
		_ = command.Wait() // the exit code tells
		close(p.ended)
	}()
	t.Cleanup(func() {
		p.Kill()
		assert.NotContains(t, p.stderr.String(), "WARNING: DATA RACE")
		if t.Failed() && !strings.Contains(command.String(), "status --json") {
			t.Logf("%v printed:\n%s", command.Args[1:], p.Output())
		}
	})
	return p
}

// Output is everything printed so far.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// PID is the process's id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Ended is closed once the process has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// Wait waits for the process to end by itself.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		require.FailNow(p.t, "it does not end", "%v", p.command.Args)
	}
	result := Result{p.command.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
	require.NotContains(p.t, result.Stderr, "goroutine 1 [", "a stack trace")
	return result
}

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.command.Process.Signal(os.Kill) // it may have ended
	<-p.ended
}

// Stop sends SIGTERM, and waits.
func (p *Process) Stop() Result {
	p.t.Helper()
	_ = p.command.Process.Signal(syscall.SIGTERM) // it may have ended
	return p.Wait()
}

// Eventually waits until a condition holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still waiting until "+what)
	}
}
