package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

const (
	pollInterval = 25 * time.Millisecond
	// askAnyway is how often the Project is asked although its snapshot has not changed.
	askAnyway = 2 * time.Second
	// silence is how long a Project may fail to answer before that is an error.
	silence = time.Minute
)

// session is a project whose workflow is running and has a worker.
type session struct {
	*project
	*connection
	worker *worker.Worker // nil when another process has one
}

var errHostLeft = errors.New("the process that ran the server or the worker has ended")

// inSession runs use in a session, and starts for the moment whatever no other
// process runs. If one that it leans on ends, use is called again in a new session.
func (a *app) inSession(ctx context.Context, p *project, role worker.Role, use func(context.Context, *session) error) error {
	if p.name() == "" {
		return p.broken
	}
	for {
		if err := a.trySession(ctx, p, role, use); !errors.Is(err, errHostLeft) {
			return err
		}
	}
}

func (a *app) trySession(ctx context.Context, p *project, role worker.Role, use func(context.Context, *session) error) error {
	if err := p.exclude(ctx); err != nil {
		return err
	}
	c, err := connect(ctx, p.folder, role != worker.Helping, a.logger())
	if err != nil {
		return err
	}
	defer c.close()
	s := &session{project: p, connection: c}
	ownWorker := role == worker.Serving || !worker.Present(p.dir)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause(ctx, askAnyway/4) {
			info, _ := embedded.Find(p.folder.Path())
			if !c.remote && info.PID != c.info.PID || !ownWorker && !worker.Present(p.dir) {
				cancel(errHostLeft)
			}
		}
	}()
	if ownWorker {
		s.worker, err = worker.Start(ctx, worker.Options{
			Client: c.Client, Projects: []worker.Project{p.served()}, Role: role, Ports: c.info.Ports, Log: a.logger(),
		})
	} else {
		_, err = worker.Ensure(ctx, c.Client, p.served(), workflows.ProjectID(p.name()))
	}
	if err == nil {
		err = use(ctx, s)
	}
	if s.worker != nil {
		s.worker.Stop()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (s *session) signal(ctx context.Context, name string, payload any) error {
	return s.SignalWorkflow(ctx, workflows.ProjectID(s.name()), "", name, payload)
}

// state asks the Project, which has by then taken in every signal sent before.
func (s *session) state(ctx context.Context) (state.State, error) {
	for deadline := time.Now().Add(silence); ; {
		attempt, cancel := context.WithTimeout(ctx, dialTimeout)
		current, err := worker.Query[state.State](attempt, s.Client, s.name(), workflows.QueryState)
		cancel()
		if err == nil {
			return current, nil
		}
		if time.Now().After(deadline) || !pause(ctx, askAnyway/10) {
			return current, fmt.Errorf("the workflow %s does not answer: %w", workflows.ProjectID(s.name()), err)
		}
	}
}

// until returns the first state for which done holds. It asks again whenever the snapshot changes.
func (s *session) until(ctx context.Context, done func(*state.State) bool) (state.State, error) {
	for {
		written := s.snapshotTime()
		current, err := s.state(ctx)
		if err != nil || done(&current) {
			return current, err
		}
		for asked := time.Now(); s.snapshotTime().Equal(written) && time.Since(asked) < askAnyway; {
			if !pause(ctx, pollInterval) {
				return current, ctx.Err()
			}
		}
	}
}

func (p *project) snapshotTime() time.Time {
	if info, err := os.Stat(p.folder.SnapshotPath()); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// order sends a signal, and returns the Project's note about it. A refusal is an error.
func (s *session) order(ctx context.Context, name string, payload any, about string) (note state.Note, err error) {
	before, err := s.state(ctx)
	if err != nil {
		return note, err
	}
	if err := s.signal(ctx, name, payload); err != nil {
		return note, err
	}
	_, err = s.until(ctx, func(now *state.State) bool {
		at := slices.IndexFunc(now.Notes, func(n state.Note) bool { return n.Serial > before.Serial && n.About == about })
		if at >= 0 {
			note = now.Notes[at]
		}
		return at >= 0
	})
	if note.Refused {
		err = errors.New(note.Text)
	}
	return note, err
}

// atRest reports whether every change has ended or waits.
func atRest(s *state.State) bool {
	return s.Rollback == nil && !slices.ContainsFunc(s.OpenChanges(), func(c *state.Tracked) bool { return !c.Resting() })
}
