package operator

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

// Resume lifts a halt, whoever made it, and reports whether there was one.
func (p *Project) Resume(ctx context.Context) (wasHalted bool, err error) {
	saved, _, _ := p.Home.Load() // a damaged snapshot must not keep a project halted
	switch file := p.HaltFile(); {
	case file.Read().Halted:
		return true, file.Remove()
	case saved.Halt.Pending: // the file could not be written, so only the workflow holds this halt
		return true, p.InSession(ctx, worker.AnswersOnly, func(ctx context.Context, s *Session) error {
			if err := s.signal(ctx, workflows.SignalResume, nil); err != nil {
				return err
			}
			_, err := s.WaitUntil(ctx, func(now *state.State) bool { return !now.Halt.Lifting })
			return err
		})
	}
	return false, nil
}

// Task queues an action that is already approved, and returns the workflow's reply.
func (p *Project) Task(ctx context.Context, text string) (string, error) {
	text = p.Vault().Redact(text)
	if refusal := engine.TaskRefusal(text); refusal != "" {
		return "", Errorf(Invalid, "%s", refusal)
	}
	return p.send(ctx, workflows.SignalTask, text, engine.TaskSource(text))
}

// Cascade reports an event in a domain, and returns the workflow's reply.
func (p *Project) Cascade(ctx context.Context, domain, event string) (string, error) {
	cascades := engine.Cascades(p.Config, domain, []string{event})
	if len(cascades) == 0 {
		return "", Errorf(Invalid, "no domain depends on the event %q of %s: list it in domain_dependencies.%[2]s.cascade_events (now %v), "+
			"and the affected domains in depends_on", event, domain, p.Config.DomainDependencies[domain].CascadeEvents)
	}
	return p.send(ctx, workflows.SignalCascade, cascades[0], workflows.SignalCascade)
}

// Rollback reverts the agent's merges from a cycle on and halts. It returns the workflow's reply.
func (p *Project) Rollback(ctx context.Context, cycle int) (string, error) {
	return p.send(ctx, workflows.SignalRollback, cycle, workflows.SignalRollback)
}

// Revert proposes the revert of a merged change, and waits until that asks for its approval. sent gets the workflow's reply.
func (p *Project) Revert(ctx context.Context, id string, sent func(reply string)) (*Effect, error) {
	request := state.RevertRequest{ID: id, By: CurrentUser(), Request: p.newRequest()}
	switch ended, err := p.Home.Outcome(id); {
	case err != nil:
		return nil, err
	case ended != nil && ended.Status == string(state.Reverted):
		return nil, Errorf(Failed, "change %s has been reverted already", id)
	case ended != nil:
		request.Title, request.Commit = ended.Title, ended.Commit
	}
	return p.sendAndWait(ctx, func(ctx context.Context, s *Session) error {
		reply, err := s.request(ctx, workflows.SignalRevert, request, engine.NoteAbout(id))
		if err == nil {
			sent(reply)
		}
		return err
	}, func(ctx context.Context, s *Session) (*Effect, error) {
		now, err := s.State(ctx)
		for i, c := range slices.Backward(now.Changes) {
			if err == nil && c.Action.Undoes == id {
				return s.awaitEffect(ctx, &now.Changes[i], now.Learned)
			}
		}
		return nil, err
	})
}

// Recheck tests the default branch again, once any running cycle has ended, and returns the
// state once any failure has been judged. Meanwhile it shows each state to searching.
func (p *Project) Recheck(ctx context.Context, searching func(*state.State)) (after state.State, err error) {
	id := "recheck:" + rand.Text()
	err = p.InSession(ctx, worker.AnswersOnly, func(ctx context.Context, s *Session) (err error) {
		if _, err := s.request(ctx, workflows.SignalRecheck, id, id); err != nil {
			return cmp.Or(p.CheckNotHalted(), err)
		}
		after, err = s.WaitUntil(ctx, func(now *state.State) bool {
			searching(now)
			return !engine.SearchRuns(now)
		})
		return cmp.Or(err, p.CheckNotHalted())
	})
	return after, err
}
