// Package activities holds one idempotent function for each step of the
// workflows. They are thin: rules are in package engine, and the outside world
// is in the internal packages.
package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/limiter"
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

// Gate is the Project's answer on whether work may go on.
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
