package workflows

import (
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
	seen, err := run(ctx, act.Follow, c.input(ctx))
	if err == nil && seen.Move.Kind == engine.MoveMerge {
		seen, err = c.merge(ctx, seen.Move)
	}
	if err != nil || c.settled(seen) {
		return err
	}
	move := seen.Move
	r.Reasons, r.Approval, r.Handed, r.Landing = move.Reasons, move.Approval, seen.Handed, seen.Handed
	switch move.Kind {
	case engine.MoveAnswer, engine.MoveMendCI:
		engine.NewRound(r)
		r.Heard, r.Stage = seen.Heard, state.Writing
	case engine.MoveRetest:
		r.Worked, r.Stage = 0, state.Retesting
	case engine.MoveWait:
		after := move.After
		if after == 0 {
			after = c.backOff(move.Wait, seen.Poll, pollSpread*seen.Poll)
		}
		c.pause(ctx, move.Wait, after)
	default:
		return workflow.Sleep(ctx, afterMoved)
	}
	return nil
}

// merge notes what is healthy, and then lands the change if every gate still holds.
func (c *change) merge(ctx workflow.Context, move engine.Move) (activities.Followed, error) {
	r := c.record
	baseline, err := run(ctx, act.Baseline, c.input(ctx))
	if err != nil {
		return activities.Followed{}, err
	}
	r.Healthy, r.Auto, r.Landing = baseline.Healthy, move.Auto, true
	return run(ctx, act.Merge, c.input(ctx))
}

// settled moves on from a proposal that has been merged or closed.
func (c *change) settled(seen activities.Followed) bool {
	r := c.record
	switch {
	case seen.Commit != "":
		engine.Landed(r, seen.Commit)
	case seen.Closed != "":
		r.Stage, r.Outcome, r.Reason = state.Done, state.Rejected, seen.Closed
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
	deployed, err := run(ctx, act.Deploy, c.input(ctx))
	if err != nil {
		return err
	}
	r.Deploy, r.Approval = deployed.Deploy, state.Approval{}
	switch {
	case deployed.Ask.ID != "":
		r.Deploy.Since = time.Time{}
		return c.ask(ctx, deployed.Ask)
	case deployed.After > 0:
		c.pause(ctx, state.Wait{For: state.ForRemote, Why: "its deploy is under way"}, deployed.After)
	default:
		r.Stage = state.Verifying
	}
	return nil
}

func (c *change) verify(ctx workflow.Context) error {
	verified, err := run(ctx, act.Verify, c.input(ctx))
	if err == nil {
		engine.Verified(c.record, verified.Broken)
	}
	return err
}

// revert ends the change even if it fails, so that the Project halts and a person looks.
func (c *change) revert(ctx workflow.Context) error {
	r := c.record
	undone, err := run(ctx, act.Revert, c.input(ctx))
	if kind, _ := activities.KindOf(err); kind == activities.KindHalted {
		return err
	}
	r.Stage, r.Reason = state.Done, undone.Summary
	if err != nil {
		r.Reason = "The revert failed: " + activities.Why(err)
	} else if undone.Landed {
		r.Outcome = state.Reverted
	}
	return nil
}

// close takes back the proposal of a change that has ended, unless someone has merged it meanwhile.
func (c *change) close(ctx workflow.Context) error {
	r := c.record
	if r.Pushed.Head != "" {
		seen, err := run(ctx, act.Close, c.input(ctx))
		if err != nil {
			return err
		}
		if seen.Commit != "" {
			engine.Landed(r, seen.Commit)
			return nil
		}
	}
	r.Stage = state.Done
	return nil
}
