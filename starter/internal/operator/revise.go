package operator

import (
	"cmp"
	"context"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/workflows"
)

// revision is the payload of the revise signal.
type revision struct {
	ID      string `json:"id"`
	By      string `json:"by"`
	Text    string `json:"text"`
	Request string `json:"request"`
}

// Revise sends a change back to its author, and waits until the change has taken that in. sent gets the workflow's reply.
func (p *Project) Revise(ctx context.Context, id, text string, sent func(reply string)) (*Effect, error) {
	if refusal := engine.RevisionRefusal(p.Vault().Redact(text)); refusal != "" {
		return nil, Errorf(Invalid, "%s", refusal)
	}
	var change *state.TrackedChange
	return p.sendAndWait(ctx, func(ctx context.Context, s *Session) error {
		before, err := s.State(ctx)
		if err != nil {
			return err
		}
		change = cmp.Or(change, changeAnswered(&before, id))
		reply, err := s.SendRevision(ctx, id, CurrentUser(), text)
		if err == nil {
			sent(reply)
		}
		return err
	}, func(ctx context.Context, s *Session) (*Effect, error) {
		if change == nil {
			return nil, nil
		}
		// Where another worker goes on with the model, there is no need to wait for it.
		now, err := s.WaitUntil(ctx, func(now *state.State) bool {
			c := now.Change(change.ID)
			return c == nil || c.Idle() || s.worker == nil && !c.SentBack()
		})
		if c := now.Change(change.ID); err == nil && c != nil {
			return &Effect{Change: c, Halted: now.Halt.On()}, nil
		}
		return nil, err
	})
}

// SendRevision only sends the feedback, and returns the workflow's reply.
func (s *Session) SendRevision(ctx context.Context, id, by, text string) (string, error) {
	request := revision{ID: id, By: by, Text: s.Vault().Redact(text), Request: s.newRequest()}
	return s.request(ctx, workflows.SignalRevise, request, engine.NoteAbout(id))
}
