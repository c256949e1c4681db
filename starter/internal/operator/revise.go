package operator

import (
	"cmp"
	"context"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

// revision is the payload of the revise signal.
type revision struct {
	ID      string `json:"id"`
	By      string `json:"by"`
	Text    string `json:"text"`
	Request string `json:"request"`
}

// Revise sends a change back to its author, in the name of by or else of the current user, and
// waits until the change has taken that in. sent gets the workflow's reply.
func (p *Project) Revise(ctx context.Context, id, by, text string, sent func(reply string)) (effect *Effect, err error) {
	if refusal := engine.RevisionRefusal(p.Vault().Redact(text)); refusal != "" {
		return nil, Errorf(Invalid, "%s", refusal)
	}
	var change *state.TrackedChange // these outlive a session, which may have to be opened again
	taken := false
	err = p.InSession(ctx, worker.AnswersOnly, func(ctx context.Context, s *Session) error {
		if !taken {
			before, err := s.State(ctx)
			if err != nil {
				return err
			}
			change = cmp.Or(change, changeAnswered(&before, id))
			reply, err := s.SendRevision(ctx, id, by, text)
			if err != nil {
				return err
			}
			taken = true
			sent(reply)
		}
		if change == nil {
			return nil
		}
		// Where another worker goes on with the model, there is no need to wait for it.
		now, err := s.WaitUntil(ctx, func(now *state.State) bool {
			c := now.Change(change.ID)
			return c == nil || c.Idle() || s.worker == nil && !c.SentBack()
		})
		if c := now.Change(change.ID); err == nil && c != nil {
			effect = &Effect{Change: c, Halted: now.Halt.On()}
		}
		return err
	})
	return effect, err
}

// SendRevision only sends the feedback, and returns the workflow's reply.
func (s *Session) SendRevision(ctx context.Context, id, by, text string) (string, error) {
	request := revision{ID: id, By: cmp.Or(by, CurrentUser()), Text: s.Vault().Redact(text), Request: s.newRequest()}
	return s.request(ctx, workflows.SignalRevise, request, engine.NoteAbout(id))
}
