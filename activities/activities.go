// Package activities holds one idempotent function for each step of the
// workflows. They are thin: rules are in package engine, and the outside world
// is in the internal packages.
package activities

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/ooda/ooda/internal/fault"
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
	// Ended reports whether a change's workflow has closed or is unknown.
	Ended(ctx context.Context, project, change string) (bool, error)
}

// Gate is the Project's word on whether work may go on.
type Gate struct {
	Halting  bool   `json:"halting,omitempty"` // a halt is accepted and not yet in the file
	Alarmed  string `json:"alarmed,omitempty"` // all work but this change's stops
	Critical bool   `json:"critical,omitempty"`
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
	out, err := step(ctx, p)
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
