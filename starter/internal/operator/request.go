package operator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/worker"
)

// request sends a signal, and returns the workflow's reply: its next note on the subject about. A refusal is an error.
func (s *Session) request(ctx context.Context, name string, payload any, about string) (reply string, err error) {
	if s.unpolledQueue != "" {
		return "", s.queueSignal(ctx, s.unpolledQueue, name, payload)
	}
	before, err := s.State(ctx)
	if err != nil {
		return "", err
	}
	var note *state.Note
	replied := func(now *state.State) bool {
		note = state.Find(now.Notes, func(n state.Note) bool {
			return n.Serial > *s.sentAfter && n.About == about && n.Request == s.requestID
		})
		return note != nil
	}
	if s.sentAfter == nil || !replied(&before) { // the session before this one may have got it through
		s.sentAfter = &before.Serial
		if err := s.signal(ctx, name, payload); err != nil {
			return "", err
		}
		if _, err := s.WaitUntil(ctx, replied); err != nil {
			return "", err
		}
	}
	s.sentAfter, s.requestID = nil, ""
	if note.Refused {
		return "", Errorf(Failed, "%s", note.Text)
	}
	return note.Text, nil
}

// newRequest returns the id under which the next request finds its own reply.
func (p *Project) newRequest() string {
	p.requestID = cmp.Or(p.requestID, rand.Text()[:12])
	return p.requestID
}

// send delivers one signal in a session of its own, and returns the workflow's reply.
func (p *Project) send(ctx context.Context, signal string, payload any, about string) (reply string, err error) {
	err = p.InSession(ctx, worker.AnswersOnly, func(ctx context.Context, s *Session) (err error) {
		reply, err = s.request(ctx, signal, payload, about)
		return err
	})
	return reply, err
}

// sendAndWait calls send and then wait in a session. If that has to be opened again, a send that has succeeded is not repeated.
func (p *Project) sendAndWait(
	ctx context.Context, send func(context.Context, *Session) error, wait func(context.Context, *Session) (*Effect, error),
) (effect *Effect, err error) {
	sent := false
	err = p.InSession(ctx, worker.AnswersOnly, func(ctx context.Context, s *Session) (err error) {
		if !sent {
			if err := send(ctx, s); err != nil {
				return err
			}
			sent = true
		}
		effect, err = wait(ctx, s)
		return err
	})
	return effect, err
}

// queueSignal sends a signal that no worker is there to take, and returns the error that says so.
func (s *Session) queueSignal(ctx context.Context, queue, signal string, payload any) error {
	var err error
	switch sent := payload.(type) {
	case state.Answer:
		err = s.checkAnswer(state.Event{Answer: &sent})
	case revision:
		err = s.checkAnswer(state.Event{Revise: &state.Answer{ID: sent.ID, Reason: sent.Text}})
	}
	if err != nil {
		return err
	}
	if err := s.signal(ctx, signal, payload); err != nil {
		return err
	}
	return Errorf(NotNow, "no worker is up for the task queue %s. Temporal keeps the %s signal, so do not repeat it: "+
		"it takes effect when `ooda worker --queue %[1]s` runs", queue, signal)
}

// checkAnswer tries an answer on the snapshot, so that a mistyped id is refused now.
func (p *Project) checkAnswer(answer state.Event) error {
	saved, err := p.Snapshot()
	if err != nil {
		return err
	}
	serial := saved.Serial
	answer.At = time.Now()
	engine.Apply(&saved, answer)
	if at := slices.IndexFunc(saved.Notes, func(n state.Note) bool { return n.Serial > serial && n.Refused }); at >= 0 {
		return errors.New(saved.Notes[at].Text)
	}
	return nil
}
