package activities

import (
	"context"
	"errors"
	"fmt"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/llm"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// ReviseInput is the input of Revise.
type ReviseInput struct {
	StepInput
	Revisions int `json:"revisions"`
}

// ReviseResult is the result of Revise.
type ReviseResult struct {
	Told   bool         `json:"told,omitempty"`
	Cursor state.Cursor `json:"cursor,omitzero"` // after which it was told
}

// Revise tells the author the feedback that the journal has for it. Replies may be saved beyond the cursor.
// Those of a round that was dropped are passed over; those of work under way, as after a restore, are played first.
func (a *Activities) Revise(ctx context.Context, in ReviseInput) (ReviseResult, error) {
	return withHalt(ctx, a, in.Project, func(_ context.Context, s *stepEnv) (ReviseResult, error) {
		var feedback []forge.Feedback
		newest := 0
		for _, answer := range s.home.Answers(in.Change.ID) {
			if answer.Revision > in.Change.Revised && answer.Revision <= in.Revisions {
				newest = max(newest, answer.Revision)
				feedback = append(feedback, forge.Feedback{ID: fmt.Sprint("revision-", answer.Revision), Author: answer.By, Body: answer.Reason})
			}
		}
		if newest != in.Revisions {
			return ReviseResult{}, fault.Waitf(0, "its feedback is not in the journal: make room on the disk, or send it again with `ooda revise`")
		}
		for c := &in.Change; ; c.Cursor = (state.Cursor{Turn: c.Cursor.Turn + 1}) {
			switch err := s.tellFeedback(in.StepInput, feedback); {
			case !errors.Is(err, llm.ErrAnswered):
				return ReviseResult{Told: err == nil, Cursor: c.Cursor}, err
			case c.Stage != state.Following && c.Stage != state.Retesting:
				return ReviseResult{}, nil
			}
		}
	})
}

// tellFeedback passes on maintainers' words, whether the forge or `revise` brought them.
func (s *stepEnv) tellFeedback(in StepInput, feedback []forge.Feedback) error {
	var ids []string
	for _, f := range feedback {
		ids = append(ids, f.ID)
	}
	return s.tellModel(in, "review-"+engine.Digest(ids...), devcycle.Reviewed(feedback, in.Change.Unresolved != "" && in.Change.Stage == state.Following))
}
