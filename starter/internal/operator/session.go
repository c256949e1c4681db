package operator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

const (
	pollInterval = 25 * time.Millisecond
	// followInterval is how often Follow checks for a new snapshot.
	followInterval = 200 * time.Millisecond
	// requeryInterval is how often the workflow is queried although its snapshot has not changed.
	requeryInterval = 2 * time.Second
	// queryTimeout is how long the workflow may fail to answer before that is an error.
	queryTimeout = time.Minute
	// flushTimeout is how long a command that is done waits for the snapshot and its notifications.
	flushTimeout = 12 * time.Second
)

// Session is a project whose workflow is running and has a worker.
type Session struct {
	*Project
	*Connection

	worker *worker.Worker // nil when another process has one
	// unpolledQueue is the task queue of the fleet that the project belongs to, if no worker is up for it.
	unpolledQueue string
}

var errPeerExited = errors.New("the process that ran the server or the worker has ended")

// InSession runs use in a session, with a server and a worker of its own unless another process
// runs them. If that process exits, use is called again in a new session, so it must be safe to repeat.
func (p *Project) InSession(ctx context.Context, mode worker.Mode, use func(context.Context, *Session) error) error {
	if p.Name() == "" {
		return p.Broken
	}
	if p.Via != nil {
		return use(ctx, &Session{Project: p, Connection: p.Via})
	}
	if err := cmp.Or(p.Place.Unimported(), p.PrepareHome(ctx)); err != nil {
		return err
	}
	// Reading keeps a damaged snapshot aside, before a running workflow writes over it.
	saved, _, unreadable := p.Home.Load()
	if saved.Project != "" && saved.Project != p.Name() && worker.Present(p.Dir) {
		return Errorf(Invalid, "project.name is now %s, and a running worker serves this folder as %s: stop that worker, or change the name back",
			p.Name(), saved.Project)
	}
	for {
		err := p.trySession(ctx, mode, func(ctx context.Context, s *Session) error {
			if damage, ok := errors.AsType[*store.CorruptError](unreadable); ok {
				p.Notify("%v. A copy is kept beside it. Temporal still has the project, and writes it again.", damage)
				unreadable = nil
			}
			return use(ctx, s)
		})
		if !errors.Is(err, errPeerExited) {
			return err
		}
	}
}

func (p *Project) trySession(ctx context.Context, mode worker.Mode, use func(context.Context, *Session) error) error {
	c, err := p.connect(ctx, mode != worker.AnswersOnly)
	if err != nil {
		return err
	}
	defer c.Close()
	s := &Session{Project: p, Connection: c}
	ownWorker := mode == worker.Unlimited || !worker.Present(p.Dir)
	peerExited := func() bool {
		info, _ := embedded.Find(p.Home.Path())
		return !c.remote && info.PID != c.Info.PID || !ownWorker && !worker.Present(p.Dir)
	}
	work, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for sleep(work, requeryInterval/4) && !peerExited() {
			continue
		}
		cancel(nil)
	}()
	if ownWorker {
		err = s.startWorker(work, mode, cancel)
	} else {
		err = worker.Ensure(work, c.Client, p.Ref(), workflows.ProjectID(p.Name()))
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
	if _, definite := errors.AsType[*Error](err); err != nil && !definite && ctx.Err() == nil && (work.Err() != nil || peerExited()) {
		return errPeerExited
	}
	return err
}

// startWorker starts our own worker. An AnswersOnly session does without one in a fleet's project.
func (s *Session) startWorker(ctx context.Context, mode worker.Mode, failed func(error)) (err error) {
	s.worker, err = worker.Start(ctx, worker.Options{
		Client: s.Client, Projects: []worker.ProjectRef{s.Ref()}, Mode: mode, Ports: s.Info.Ports, Log: s.Log, Failed: failed,
	})
	fleet, inFleet := errors.AsType[*worker.FleetError](err)
	if !inFleet || mode != worker.AnswersOnly {
		return err
	}
	if s.noWorkerAnswers(ctx) {
		s.unpolledQueue = fleet.Queue
	}
	return nil
}

// stopWorker ends our worker. Its mode may have refused work that another worker allows, so the workflow is woken to try again.
func (s *Session) stopWorker(ctx context.Context) {
	if s.worker == nil {
		return
	}
	s.flush(ctx)
	s.worker.Stop()
	if worker.Present(s.Dir) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		_ = s.signal(ctx, workflows.SignalWake, nil) // the Project also looks again unprompted
	}
}

// flush waits for the snapshot, which a query can be ahead of, and for notifications, which
// under cron would otherwise wait for the next run. Neither may hold the command for long.
func (s *Session) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	_, _ = s.WaitUntil(ctx, func(live *state.State) bool {
		saved, _, _ := s.Home.Load()
		want, _ := json.Marshal(live)
		have, _ := json.Marshal(saved)
		return len(live.Outbox) == 0 && bytes.Equal(want, have)
	})
}

func (s *Session) signal(ctx context.Context, name string, payload any) error {
	return s.SignalWorkflow(ctx, workflows.ProjectID(s.Name()), "", name, payload)
}

// State queries the workflow, which has by then handled every signal sent before.
func (s *Session) State(ctx context.Context) (state.State, error) {
	if s.unpolledQueue != "" {
		return s.Snapshot()
	}
	limit := queryTimeout
	if s.worker != nil { // ours is there, so it is only slow
		limit *= 5
	}
	for deadline := time.Now().Add(limit); ; {
		attempt, cancel := context.WithTimeout(ctx, dialTimeout)
		current, err := worker.Query[state.State](attempt, s.Client, s.Name(), workflows.QueryState)
		cancel()
		if err == nil {
			return current, nil
		}
		if time.Now().After(deadline) || !sleep(ctx, requeryInterval/10) {
			return current, fmt.Errorf("the workflow %s does not answer: %w", workflows.ProjectID(s.Name()), err)
		}
	}
}

// WaitUntil returns the first state for which done holds. It queries again whenever the snapshot changes.
func (s *Session) WaitUntil(ctx context.Context, done func(*state.State) bool) (state.State, error) {
	for {
		written := s.snapshotTime()
		current, err := s.State(ctx)
		if err != nil || done(&current) {
			return current, err
		}
		for asked := time.Now(); s.snapshotTime().Equal(written) && time.Since(asked) < requeryInterval; {
			if !sleep(ctx, pollInterval) {
				return current, ctx.Err()
			}
		}
	}
}

// AwaitSnapshot waits until the snapshot holds all that the workflow has replied so far.
func (s *Session) AwaitSnapshot(ctx context.Context) error {
	_, err := s.WaitUntil(ctx, func(live *state.State) bool {
		saved, _, _ := s.Home.Load()
		return saved.Serial >= live.Serial
	})
	return err
}

// Follow calls changed with each new snapshot, until ctx ends. It costs Temporal nothing.
func (s *Session) Follow(ctx context.Context, changed func(*state.State)) error {
	for read := (time.Time{}); sleep(ctx, followInterval); {
		if written := s.snapshotTime(); !written.Equal(read) {
			read = written
			if now, found, _ := s.Home.Load(); found { // the next snapshot replaces one that cannot be read
				changed(&now)
			}
		}
	}
	return ctx.Err()
}

// AllowCycle lets the session's own worker, if it has one, start cycles up to the nth.
func (s *Session) AllowCycle(ctx context.Context, n int) error {
	if s.worker == nil {
		return nil
	}
	s.worker.Allow(n)
	return s.signal(ctx, workflows.SignalLook, nil)
}

// fleetQueryTimeout is how long a fleet's worker on another host gets to show that it is there.
const fleetQueryTimeout = 3 * time.Second

// noWorkerAnswers reports whether no worker answers for a project. A command cannot
// stand in for a fleet's worker, which must have all of its queue's folders.
func (s *Session) noWorkerAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, fleetQueryTimeout)
	defer cancel()
	_, err := worker.Query[state.Status](ctx, s.Client, s.Name(), workflows.QueryStatus)
	return err != nil
}
