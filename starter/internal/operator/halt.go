package operator

import (
	"context"
	"fmt"
	"log/slog"
	"syscall"
	"time"

	"github.com/ooda/ooda/workflows"
)

const (
	// stopTimeout is how long running work gets to stop, before its worker is taken to be suspended.
	stopTimeout = 2 * time.Second
	// lastStopTimeout allows for a step that must finish, such as the update of a working tree, on a loaded machine.
	lastStopTimeout = 15 * time.Second
)

// Halt stops the project, and returns the reason that its HALT file now gives. It needs no Temporal.
// With no error, no work runs any more.
func (p *Project) Halt(ctx context.Context, reason string) (string, error) {
	reason = p.Vault().Redact(reason)
	if unwritable := p.WriteHalt(ctx, reason); unwritable == nil {
		reason = p.HaltFile().Read().Reason
	} else if p.signalHalt(ctx, reason) != nil {
		return "", p.killWorkers(ctx, unwritable)
	}
	if p.awaitStop(ctx, stopTimeout) {
		return reason, nil
	}
	if pid, _ := p.Home.Working(); pid > 0 {
		_ = syscall.Kill(pid, syscall.SIGCONT) // a suspended worker sees nothing, and its commands run on
	}
	if p.awaitStop(ctx, lastStopTimeout) {
		return reason, nil
	}
	pid, _ := p.Home.Working()
	return "", Errorf(Failed, "the halt is recorded, but work still runs in %s. Kill that process, and its commands die with it", describeWorker(pid))
}

// WriteHalt only writes the HALT file.
func (p *Project) WriteHalt(ctx context.Context, reason string) error {
	file := p.HaltFile()
	// No token: the file is a person's, so the resume signal will not remove it.
	if err := file.Write(reason, ""); err != nil {
		return err
	}
	file.Claim()
	if p.snapshotTime().IsZero() { // nothing has run here, so git does not ignore the file yet
		_ = p.GitExclude(ctx)
	}
	return nil
}

func (p *Project) signalHalt(ctx context.Context, reason string) error {
	options, _ := p.RunningTemporal()
	if options.HostPort == "" {
		return Errorf(Failed, "no Temporal is running")
	}
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	c, err := Dial(ctx, options, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer c.Close()
	return c.SignalWorkflow(ctx, workflows.ProjectID(p.Name()), "", workflows.SignalHalt, reason)
}

// killWorkers kills the project's workers. It is the last resort, where a halt can be recorded nowhere.
func (p *Project) killWorkers(ctx context.Context, unwritable error) error {
	for deadline := time.Now().Add(lastStopTimeout); ; {
		pid, serving := p.Home.Serving()
		if !serving {
			return Errorf(Failed, "no halt can be recorded (%v). No worker runs now, but nothing keeps one from starting", unwritable)
		}
		if pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil || time.Now().After(deadline) || !sleep(ctx, pollInterval) {
			return Errorf(Failed, "no halt can be recorded (%v), and work goes on in %s: stop that process", unwritable, describeWorker(pid))
		}
	}
}

// awaitStop reports whether all work on the project has ended within the timeout.
func (p *Project) awaitStop(ctx context.Context, timeout time.Duration) bool {
	for deadline := time.Now().Add(timeout); ; {
		if _, working := p.Home.Working(); !working {
			return true
		}
		if time.Now().After(deadline) || !sleep(ctx, pollInterval/5) {
			return false
		}
	}
}

func describeWorker(pid int) string {
	if pid == 0 {
		return "a worker in a container or on another host"
	}
	return fmt.Sprintf("the worker with the process id %d", pid)
}
