package starter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

const (
	pollInterval = 25 * time.Millisecond
	// askAnyway is how often the Project is asked although its snapshot has not changed.
	askAnyway = 2 * time.Second
	// silence is how long a Project may fail to answer before that is an error.
	silence = time.Minute
	// flushTimeout is how long a command that is done waits for the snapshot and its notifications.
	flushTimeout = 12 * time.Second
)

// session is a project whose workflow is running and has a worker.
type session struct {
	*project
	*connection
	worker *worker.Worker // nil when another process has one
	// idleQueue is the task queue of the fleet that the project belongs to, if no worker is up for it.
	idleQueue string
}

var errHostLeft = errors.New("the process that ran the server or the worker has ended")

// inSession runs use in a session, and starts for the moment whatever no other
// process runs. If one that it leans on ends, use is called again in a new session.
func (a *app) inSession(ctx context.Context, p *project, role worker.Role, use func(context.Context, *session) error) error {
	if p.name() == "" {
		return p.broken
	}
	if err := cmp.Or(p.place.Unimported(), p.settle(ctx, a.warn)); err != nil {
		return err
	}
	// Reading keeps a damaged snapshot aside, before a running workflow writes over it.
	saved, _, unreadable := p.folder.Load()
	if saved.Project != "" && saved.Project != p.name() && worker.Present(p.dir) {
		return exitf(exitUsage, "project.name is now %s, and a running worker serves this folder as %s: stop that worker, or change the name back",
			p.name(), saved.Project)
	}
	for {
		err := a.trySession(ctx, p, role, func(ctx context.Context, s *session) error {
			if damage, ok := errors.AsType[*store.CorruptError](unreadable); ok {
				a.warn("%v. A copy is kept beside it. Temporal still has the project, and writes it again.", damage)
				unreadable = nil
			}
			return use(ctx, s)
		})
		if !errors.Is(err, errHostLeft) {
			return err
		}
	}
}

func (a *app) trySession(ctx context.Context, p *project, role worker.Role, use func(context.Context, *session) error) error {
	c, err := connect(ctx, p, role != worker.Helping, a.logger())
	if err != nil {
		return err
	}
	defer c.close()
	s := &session{project: p, connection: c}
	ownWorker := role == worker.Serving || !worker.Present(p.dir)
	hostLeft := func() bool {
		info, _ := embedded.Find(p.folder.Path())
		return !c.remote && info.PID != c.info.PID || !ownWorker && !worker.Present(p.dir)
	}
	work, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause(work, askAnyway/4) && !hostLeft() {
			continue
		}
		cancel(nil)
	}()
	if ownWorker {
		err = s.startWorker(work, role, a.logger(), cancel)
	} else {
		_, err = worker.Ensure(work, c.Client, p.served(), workflows.ProjectID(p.name()))
	}
	if err == nil { // the config or HALT may have changed since the Project last looked
		err = s.signal(work, workflows.SignalLook, nil)
	}
	if err == nil {
		err = use(work, s)
	}
	s.stopWorker(work)
	if failure := context.Cause(work); ctx.Err() == nil && !errors.Is(failure, work.Err()) { // our worker cannot go on
		return failure
	}
	if _, verdict := errors.AsType[*exitError](err); err != nil && !verdict && ctx.Err() == nil && (work.Err() != nil || hostLeft()) {
		return errHostLeft
	}
	return err
}

// startWorker starts our own worker. A command that only helps does without one in a fleet's project.
func (s *session) startWorker(ctx context.Context, role worker.Role, log *slog.Logger, failed func(error)) (err error) {
	s.worker, err = worker.Start(ctx, worker.Options{
		Client: s.Client, Projects: []worker.Project{s.served()}, Role: role, Ports: s.info.Ports, Log: log, Failed: failed,
	})
	fleet, inFleet := errors.AsType[*worker.FleetError](err)
	if !inFleet || role != worker.Helping {
		return err
	}
	if s.unattended(ctx) {
		s.idleQueue = fleet.Queue
	}
	return nil
}

// stopWorker ends our worker. It may have said no to work that another would allow, so that one is asked.
func (s *session) stopWorker(ctx context.Context) {
	if s.worker == nil {
		return
	}
	s.flush(ctx)
	s.worker.Stop()
	if worker.Present(s.dir) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		_ = s.signal(ctx, workflows.SignalWake, nil) // the Project also looks again unprompted
	}
}

// flush waits for the snapshot, which a query can be ahead of, and for notifications, which
// under cron would otherwise wait for the next run. Neither may hold the command for long.
func (s *session) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	_, _ = s.until(ctx, func(live *state.State) bool {
		saved, _, _ := s.folder.Load()
		want, _ := json.Marshal(live)
		have, _ := json.Marshal(saved)
		return len(live.Outbox) == 0 && bytes.Equal(want, have)
	})
}

func (s *session) signal(ctx context.Context, name string, payload any) error {
	return s.SignalWorkflow(ctx, workflows.ProjectID(s.name()), "", name, payload)
}

// state asks the Project, which has by then taken in every signal sent before.
func (s *session) state(ctx context.Context) (state.State, error) {
	if s.idleQueue != "" {
		return s.saved()
	}
	limit := silence
	if s.worker != nil { // ours is there, so it is only slow
		limit *= 5
	}
	for deadline := time.Now().Add(limit); ; {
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

// order sends a signal, and returns the Project's note about it. A refusal is an error.
func (s *session) order(ctx context.Context, name string, payload any, about string) (note state.Note, err error) {
	if s.idleQueue != "" {
		return note, s.leave(ctx, s.idleQueue, name, payload)
	}
	before, err := s.state(ctx)
	if err != nil {
		return note, err
	}
	noted := func(now *state.State) bool {
		at := slices.IndexFunc(now.Notes, func(n state.Note) bool { return n.Serial > *s.ordering && n.About == about })
		if at >= 0 {
			note = now.Notes[at]
		}
		return at >= 0
	}
	if s.ordering == nil || !noted(&before) { // the session before this one may have got it through
		s.ordering = &before.Serial
		if err := s.signal(ctx, name, payload); err != nil {
			return note, err
		}
		if _, err := s.until(ctx, noted); err != nil {
			return note, err
		}
	}
	s.ordering = nil
	if note.Refused {
		return note, exitf(exitFailed, "%s", note.Text)
	}
	return note, nil
}

// tellProject sends one signal, and prints what came of it.
func (a *app) tellProject(ctx context.Context, p *project, signal string, payload any, about string) error {
	return a.inSession(ctx, p, worker.Helping, func(ctx context.Context, s *session) error {
		note, err := s.order(ctx, signal, payload, about)
		if err == nil {
			a.say("%s", note.Text)
		}
		return err
	})
}
