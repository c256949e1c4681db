package starter

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

// fleetPatience is how long a fleet's worker on another host gets to show that it is there.
const fleetPatience = 3 * time.Second

// unattended reports whether no worker answers for a project. A command cannot
// stand in for a fleet's worker, which must have all of its queue's folders.
func (s *session) unattended(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, fleetPatience)
	defer cancel()
	_, err := worker.Query[state.Status](ctx, s.Client, s.name(), workflows.QueryStatus)
	return err != nil
}

// leave sends a signal that no worker is there to take, and returns the error that says so.
func (s *session) leave(ctx context.Context, queue, signal string, payload any) error {
	if answer, ok := payload.(state.Answer); ok {
		if err := s.foresee(answer); err != nil {
			return err
		}
	}
	if err := s.signal(ctx, signal, payload); err != nil {
		return err
	}
	return exitf(exitNotNow, "no worker is up for the task queue %s. Temporal keeps the %s signal, so do not repeat it: "+
		"it takes effect when `ooda worker --queue %[1]s` runs", queue, signal)
}

// foresee tries an answer on the snapshot, so that a mistyped id is refused now.
func (p *project) foresee(answer state.Answer) error {
	saved, err := p.saved()
	if err != nil {
		return err
	}
	serial := saved.Serial
	engine.Apply(&saved, state.Event{At: time.Now(), Answer: &answer})
	if at := slices.IndexFunc(saved.Notes, func(n state.Note) bool { return n.Serial > serial && n.Refused }); at >= 0 {
		return errors.New(saved.Notes[at].Text)
	}
	return nil
}
