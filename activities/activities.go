// Package activities holds one idempotent function for each step of the
// workflows. They are thin: rules are in package engine, and the outside world
// is in the internal packages.
package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/limiter"
)

const (
	// HeartbeatTimeout is how long a crashed worker's activity goes unnoticed.
	HeartbeatTimeout = 6 * time.Second
	// HeartbeatInterval is how often a running one shows that it lives, and hears of a cancellation.
	HeartbeatInterval = 1500 * time.Millisecond
)

// Func is the shape of every activity: one input and one result.
type Func[In, Out any] = func(context.Context, In) (Out, error)

// None is the result of an activity that has nothing to tell.
type None struct{}

// Activities holds what the steps depend on. Each of its exported methods is an activity.
type Activities struct {
	Projects map[string]*ProjectEnv // by name
	Host     Host
}

// Host is the worker that the activities run on.
type Host interface {
	// MayCycle reports whether this worker may start a project's nth cycle.
	MayCycle(project string, n int) bool
	// MaySpend reports whether it may call the model.
	MaySpend() bool
	// Awake is how long it has run without a restart or a sleep.
	Awake() time.Duration
	// Ports are Temporal's and the UI's, which no confined command may reach.
	Ports() []int
	// Gate asks the Project what it knows that no file shows.
	Gate(ctx context.Context, project string) (Gate, error)
	// Limiter bounds the commands that it runs at once.
	Limiter() *limiter.Limiter
}

// Gate is the Project's word on whether work may go on.
type Gate struct {
	Halting  bool     `json:"halting,omitempty"` // a halt is accepted and not yet in the file
	Alarmed  string   `json:"alarmed,omitempty"` // all work but this change's stops
	Critical bool     `json:"critical,omitempty"`
	SentBack []string `json:"sent_back,omitempty"` // these changes may not merge as they are
}

func (a *Activities) project(name string) (*ProjectEnv, error) {
	if p := a.Projects[name]; p != nil {
		return p, nil
	}
	return nil, fault.Finalf("this worker does not serve the project %s: give every worker on a queue the same folders", name)
}

// withHalt runs a step that HALT ends at once.
func withHalt[Out any](ctx context.Context, a *Activities, project string, step func(context.Context, *stepEnv) (Out, error)) (Out, error) {
	return withHeartbeat(ctx, a, project, func(ctx context.Context, p *ProjectEnv) (out Out, err error) {
		if activity.GetInfo(ctx).WorkflowType.Name == "Cycle" {
			ctx = limiter.WithStopwatch(ctx, p.cycleWait.Load())
		}
		ctx, done := p.untilHalt(ctx)
		defer done()
		if err := a.checkHalt(ctx, p); err != nil {
			return out, err
		}
		s, err := a.newStepEnv(p)
		if err == nil {
			out, err = step(ctx, s)
		}
		if err != nil && errors.Is(context.Cause(ctx), errHalted) {
			err = errHalted
		}
		return out, err
	})
}

// withConfig runs a rule that reads the config and has no effect, so HALT has nothing to end.
func withConfig[Out any](ctx context.Context, a *Activities, project string, rule func(*stepEnv) Out) (Out, error) {
	return withHeartbeat(ctx, a, project, func(_ context.Context, p *ProjectEnv) (out Out, err error) {
		s, err := a.newStepEnv(p)
		if err != nil {
			return out, err
		}
		return rule(s), nil
	})
}

// checkHalt looks at the file. A worker's first step also asks the Project,
// which may hold a halt signal that came while no worker was up.
func (a *Activities) checkHalt(ctx context.Context, p *ProjectEnv) error {
	if !p.noHaltPending.Load() {
		gate, err := a.Host.Gate(ctx, p.Name)
		if err != nil {
			return err
		}
		if gate.Halting {
			return errHalted
		}
		p.noHaltPending.Store(true)
	}
	p.ReloadHalt() // the watcher reads an idle project's config seldom
	if p.Halted() {
		return errHalted
	}
	return nil
}

// withHeartbeat runs a step with heartbeats, and keeps secrets out of all that it returns.
func withHeartbeat[Out any](ctx context.Context, a *Activities, project string, step func(context.Context, *ProjectEnv) (Out, error)) (Out, error) {
	var none Out
	p, err := a.project(project)
	if err != nil {
		return none, classify(ctx, err, err.Error())
	}
	if !activity.GetInfo(ctx).IsLocalActivity {
		defer heartbeat(ctx)()
	}
	out, err := guarded(ctx, p, step)
	if err != nil {
		return none, classify(ctx, err, p.scrub(err.Error()))
	}
	data, err := json.Marshal(out)
	if err != nil {
		return none, err
	}
	if clean := p.trimPaths(string(p.vault.RedactJSON(data))); clean != string(data) {
		out = none
		err = json.Unmarshal([]byte(clean), &out)
	}
	return out, err
}

// maxAttempts is how often a step may be cut short before it is taken for the cause.
const maxAttempts = 10

// guarded keeps a step that panics, or takes its worker down, from being tried unseen for ever.
func guarded[Out any](ctx context.Context, p *ProjectEnv, step func(context.Context, *ProjectEnv) (Out, error)) (out Out, err error) {
	info := activity.GetInfo(ctx)
	name := info.ActivityType.Name
	switch {
	case p.Moved():
		return out, fault.Finalf("%v", ErrMoved)
	case info.Attempt > maxAttempts && name != "Notify":
		return out, fault.Finalf("its step %s was cut short %d times in a row, and may be what ends the worker: look at the worker's log and memory", name, maxAttempts)
	}
	defer func() {
		if cause := recover(); cause != nil {
			activity.GetLogger(ctx).Error("A step panicked", "step", name, "panic", p.scrub(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			err = fault.Finalf("its step %s met a bug in ooda (%v): please report that, with the stack from the worker's log", name, cause)
		}
	}()
	return step(ctx, p)
}

// outliveAttempt returns a context that goes on when Temporal has only lost sight of the attempt, as after
// a stall. The next attempt then finds this one's result, and nothing is paid for twice.
func outliveAttempt(attempt context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(attempt))
	stop := context.AfterFunc(attempt, func() {
		if _, lost := errors.AsType[serviceerror.ServiceError](context.Cause(attempt)); !lost {
			cancel()
		}
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// timeOf returns a workflow's time as it is now. A retry is given that of the first attempt.
func timeOf(ctx context.Context, scheduled time.Time) time.Time {
	info := activity.GetInfo(ctx)
	return scheduled.Add(max(info.StartedTime.Sub(info.ScheduledTime), 0))
}

func heartbeat(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(HeartbeatInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(context.WithoutCancel(ctx))
			}
		}
	}()
	return cancel
}
