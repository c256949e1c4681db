package activities

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
)

// afterRefusal spaces out attempts at a merge that the branch's rules forbid.
const afterRefusal = time.Hour

// Merge judges level, gates and HALT once more, and lands exactly the head that was judged.
func (a *Activities) Merge(ctx context.Context, in StepInput) (ProposalResult, error) {
	stale := engine.StaleBaseline(in.Change.ProbedAt, workflowNow(ctx, in.Now))
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (ProposalResult, error) {
		c := in.Change
		status, result, err := s.nextMove(ctx, in)
		if err == nil && status.State == forge.Merged {
			result.BranchLeft = !s.removeBranch(ctx, c)
		}
		if err != nil || status.State != forge.Open {
			return result, err
		}
		if result.Move.Kind != engine.MoveMerge || result.Move.Auto != c.AutoMerge || stale {
			result.Move.Kind = ""
			return result, nil
		}
		trailers, err := s.trailers(ctx, result.Move.Consent)
		if err != nil {
			return result, err
		}
		if gate, err := s.checkBeforeWrite(ctx, c.ID); err != nil || slices.Contains(gate.SentBack, c.ID) {
			result.Move.Kind = ""
			return result, err
		}
		message, err := s.readMessage(c.ID, c.Pushed)
		if err != nil {
			return result, err
		}
		subject, body := commitText(c, message)
		merge, err := s.openForge.Merge(ctx, proposalOf(c), forge.MergeOptions{
			Onto: c.Proof.Base, Title: subject, Message: mergeMessage(c, body), Trailers: trailers,
		})
		if err != nil {
			return result, err
		}
		if result = withMergeResult(result, merge, in.Now); result.Move.Kind != engine.MoveWait {
			return result, nil
		}
		if err := s.postComment(ctx, c, waitingComment(result.Move)); err != nil && !result.MergeQueued { // the workflow must learn that the forge has the merge
			return result, err
		}
		return result, nil
	})
}

func withMergeResult(result ProposalResult, merge forge.MergeResult, now time.Time) ProposalResult {
	why := "it cannot be merged now: " + plain.Line(merge.Reason, reasonBytes/2)
	result.Move.Kind, result.Move.Wait = engine.MoveWait, state.Wait{For: state.ForPerson, Why: why}
	switch merge.Outcome {
	case forge.Landed:
		result.Move.Kind, result.Commit, result.BranchLeft = "", merge.Commit, merge.BranchLeft
	case forge.Moved:
		result.Move.Kind = ""
	case forge.Queued:
		result.MergeQueued, result.Move.Keep, result.Move.Wait = true, true, engine.WaitForForge()
	case forge.Refused:
		result.Refusal = state.Refusal{Why: why, Until: now.Add(afterRefusal)}
	}
	return result
}

func mergeMessage(c state.Change, body string) string {
	message := fmt.Sprintf("Written by ooda's %s skill, as change %s.", c.Skill, c.ID)
	if body != "" {
		message = body + "\n\n" + message
	}
	if t := c.Proof.Tests; t != nil && t.Counted {
		message += fmt.Sprintf("\nTests: %d passed, %d failed, %d skipped.", t.Passed, t.Failed, t.Skipped)
	}
	return message
}

// removeBranch tidies up after a merge whose end we did not see. A branch left behind must not hide the merge.
func (s *stepEnv) removeBranch(ctx context.Context, c state.Change) (done bool) {
	return s.openForge.Close(ctx, proposalOf(c), "") == nil // for a merged proposal, that is all that closing does
}

// CancelMerge takes back a merge that was left to the forge, and tells whether that
// came too late. It is the one write that HALT asks for.
func (a *Activities) CancelMerge(ctx context.Context, in StepInput) (ProposalResult, error) {
	return withHeartbeat(ctx, a, in.Project, func(ctx context.Context, p *ProjectEnv) (ProposalResult, error) {
		s, err := a.newStepEnv(p)
		if err == nil {
			err = s.cancelMerge(ctx, in.Change)
		}
		if err != nil {
			return ProposalResult{}, err
		}
		_, result, err := s.proposalStatus(ctx, in.Change)
		result.BranchLeft = result.Commit != ""
		return result, err
	})
}

func (s *stepEnv) cancelMerge(ctx context.Context, c state.Change) error {
	f, err := s.forgeOf(ctx, c)
	if queue, ok := f.(forge.MergeQueue); ok {
		return queue.Withdraw(ctx, proposalOf(c))
	}
	return err
}

// Close ends the proposal of a change that will not be merged. A branch that a person has
// taken over stays open, and so does a proposal on a forge that is no longer the project's.
func (a *Activities) Close(ctx context.Context, in StepInput) (ProposalResult, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (ProposalResult, error) {
		c := in.Change
		if c.Merging {
			if err := s.cancelMerge(ctx, c); err != nil {
				return ProposalResult{}, err
			}
		}
		if f, err := s.forge(ctx); err != nil || s.checkSameForge(f, c) != nil {
			return ProposalResult{}, err
		}
		_, result, err := s.proposalStatus(ctx, c)
		if err != nil || result.Commit != "" || result.TakenOver {
			return result, err
		}
		return result, s.openForge.Close(ctx, proposalOf(c), endSentence(c))
	})
}
