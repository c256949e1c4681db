package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

const (
	// pollSpread is how many times slower an unchanged proposal is polled, at most.
	pollSpread = 8
	// afterMoved keeps a branch that moves all the time from making a tight loop.
	afterMoved = time.Second
)

// follow makes one move with the proposal.
func (c *change) follow(ctx workflow.Context) error {
	r := c.record
	seen, err := run(ctx, act.PollProposal, c.input(ctx))
	if err == nil && seen.Move.Lands && (seen.Move.Keep || !seen.MergeQueued) && !c.holdsMergeTurn(ctx) {
		return nil
	}
	if err == nil && seen.Move.Kind == engine.MoveMerge {
		engine.Followed(r, seen.Move, seen.MergeQueued)
		seen, err = c.merge(ctx, seen.Move)
	}
	if err != nil || c.applyProposalEnd(ctx, seen) {
		return err
	}
	if seen.MergeQueued && !seen.Move.Keep {
		return c.cancelMerge(ctx)
	}
	engine.Followed(r, seen.Move, seen.MergeQueued)
	r.AnsweredFeedback, r.Refusal = append(r.AnsweredFeedback, seen.Feedback...), cmp.Or(seen.Refusal, r.Refusal)
	switch seen.Move.Kind {
	case engine.MoveWait:
		r.HasComment = r.Number != 0
		if r.MergeQueued && r.AutoMerge && !r.ProbedAt.IsZero() { // the forge may merge it before the next look
			if err := c.takeBaseline(ctx); err != nil {
				return err
			}
		}
		c.pause(ctx, seen.Move.Wait, c.nextPoll(seen))
	case "":
		return workflow.Sleep(ctx, afterMoved)
	}
	return nil
}

// nextPoll slows down while a proposal waits for the same thing, unless the forge may merge it at any moment.
func (c *change) nextPoll(seen activities.ProposalResult) time.Duration {
	if c.polls++; seen.Move.Wait != c.lastWait || seen.MergeQueued {
		c.polls, c.lastWait = 0, seen.Move.Wait
	}
	after := backoff(seen.Poll, c.polls, pollSpread*seen.Poll)
	return min(after, cmp.Or(seen.Move.After, after))
}

// mayKeepMending reports whether a round of mending may go on: nobody has merged the proposal,
// closed it or pushed to it, and the forge is not about to merge the head that is being mended.
func (c *change) mayKeepMending(ctx workflow.Context) (bool, error) {
	r := c.record
	if !engine.Mending(r) {
		return true, nil
	}
	if r.Merging {
		return false, c.cancelMerge(ctx)
	}
	seen, err := run(ctx, act.CheckProposal, c.input(ctx))
	return err == nil && !c.applyProposalEnd(ctx, seen), err
}

// cancelMerge takes back a merge that was, or may have been, left to the forge.
func (c *change) cancelMerge(ctx workflow.Context) error {
	r := c.record
	r.MergeQueued, r.Merging = false, true // so that, if this is cut short, our own doing is not taken for a person's
	c.report(ctx)                          // with no checkpoint: a halt does not wait for the disk
	seen, err := run(ctx, act.CancelMerge, c.input(ctx))
	if err == nil && !c.applyProposalEnd(ctx, seen) {
		r.Merging = false
	}
	return err
}

// updateComment brings the status comment up to date. Nothing waits for a comment that cannot be written.
func (c *change) updateComment(ctx workflow.Context) {
	if c.record.Number == 0 {
		return
	}
	if _, err := run(ctx, act.UpdateComment, c.input(ctx)); err != nil {
		workflow.GetLogger(ctx).Info("The status comment was not updated", "error", activities.Message(err))
		return
	}
	c.record.HasComment = true
}

// merge notes what is healthy, and then lands the change if every gate still holds.
func (c *change) merge(ctx workflow.Context, move engine.Move) (activities.ProposalResult, error) {
	r := c.record
	if err := c.takeBaseline(ctx); err != nil {
		return activities.ProposalResult{}, err
	}
	r.AutoMerge, r.Merging = move.Auto, true
	if err := c.checkpoint(ctx); err != nil {
		r.Merging = r.MergeQueued
		return activities.ProposalResult{}, err
	}
	seen, err := run(ctx, act.Merge, c.input(ctx))
	if kind, _ := activities.KindOf(err); err != nil && kind == activities.KindFinal && !r.MergeQueued {
		r.Merging = false // we were refused, so a later merge is a person's
	}
	return seen, err
}

func (c *change) takeBaseline(ctx workflow.Context) error {
	baseline, err := run(ctx, act.ProbeBaseline, c.input(ctx))
	if err == nil {
		c.record.Healthy, c.record.ProbedAt = baseline.Healthy, baseline.Probed
	}
	return err
}

// applyProposalEnd moves on from a proposal that has been merged or closed, and ends a round on one that was taken over.
func (c *change) applyProposalEnd(ctx workflow.Context, seen activities.ProposalResult) bool {
	r := c.record
	switch {
	case seen.Commit != "":
		r.BranchLeft = seen.BranchLeft
		engine.Merged(r, seen.Commit, workflow.Now(ctx).UTC())
	case seen.Closed != "":
		engine.Closed(r, seen.Closed, seen.Why)
	case seen.TakenOver && engine.Mending(r):
		engine.DropRound(r)
	default:
		return false
	}
	return true
}

func (c *change) deploy(ctx workflow.Context) error {
	r := c.record
	if r.Deploy.Since.IsZero() {
		r.Deploy.Since = workflow.Now(ctx).UTC()
	}
	if err := c.checkpoint(ctx); err != nil {
		return err
	}
	deployed, err := run(ctx, act.Deploy, c.input(ctx))
	if err != nil {
		return err
	}
	r.Deploy, r.Approval, r.BranchLeft = deployed.Deploy, state.Approval{}, false
	switch {
	case deployed.Ask.ID != "":
		return c.ask(ctx, deployed.Ask)
	case deployed.After > 0:
		c.pause(ctx, state.Wait{For: state.ForRemote, Why: "its deploy is under way"}, deployed.After)
	default:
		engine.Deployed(r)
	}
	return nil
}

func (c *change) verify(ctx workflow.Context) error {
	verified, err := run(ctx, act.Verify, c.input(ctx))
	switch {
	case err != nil:
	case verified.After > 0:
		c.record.FirstProbePassed = true
		c.pause(ctx, state.Wait{For: state.ForRemote, Why: "the health check after its merge has not finished"}, verified.After)
	default:
		engine.Verified(c.record, verified.Health)
	}
	return err
}

func (c *change) revert(ctx workflow.Context) error {
	r := c.record
	if err := c.checkpoint(ctx); err != nil {
		return err
	}
	undone, err := run(ctx, act.Revert, c.input(ctx))
	if kind, _ := activities.KindOf(err); kind == activities.KindHalted || kind == activities.KindWait || ctx.Err() != nil {
		return err
	}
	if err != nil {
		undone.Summary = "The revert failed: " + activities.Message(err)
	}
	engine.Reverted(r, undone)
	return nil
}

// close takes back the proposal of a change that has ended, unless someone has merged it meanwhile.
func (c *change) close(ctx workflow.Context) error {
	r := c.record
	if r.Pushed.Head != "" {
		if err := c.checkpoint(ctx); err != nil {
			return err
		}
		seen, err := run(ctx, act.Close, c.input(ctx))
		if err != nil {
			return err
		}
		if seen.Commit != "" {
			engine.Merged(r, seen.Commit, workflow.Now(ctx).UTC())
			return nil
		}
		r.HasComment = r.HasComment && seen.TakenOver // or else closing it has said the last word
	}
	engine.Closed(r, r.Outcome, r.Reason)
	return nil
}
