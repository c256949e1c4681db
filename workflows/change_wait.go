package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// How long a change waits before it tries again unprompted.
const (
	afterHalt    = 30 * time.Second // for a HALT so brief that the Project never saw it
	afterOutage  = 30 * time.Second // doubling while the outage lasts
	afterRefusal = time.Hour
	longestPause = 30 * time.Minute
)

// holdsTurn reports whether the change may write now. If not, it has asked and waited.
func (c *change) holdsTurn(ctx workflow.Context, paid bool) bool {
	r := c.record
	if r.Turn.ID == "" || paid && !r.Turn.Paid {
		r.Turn = engine.AskForTurn(r, fmt.Sprintf("%s.%d", r.ID, r.Seq), paid)
	}
	if c.Orders.Grant == r.Turn.ID {
		c.report(ctx) // that it no longer waits
		return true
	}
	why := "it waits for its turn to work"
	if r.Turn.Paid {
		why += ", and for money from the day's budget"
	}
	c.await(ctx, state.Wait{For: state.ForTurn, Why: why}, 0)
	return false
}

// holdsMergeTurn is holdsTurn for the turn to merge.
func (c *change) holdsMergeTurn(ctx workflow.Context) bool {
	r := c.record
	if r.MergeTurn == "" {
		r.MergeTurn = fmt.Sprint(r.Seq + 1)
	}
	if c.Orders.MergeTurn == r.MergeTurn {
		c.report(ctx)
		return true
	}
	r.Approval = state.Approval{}
	c.await(ctx, state.Wait{For: state.ForTurn, Why: "it waits for its turn to merge"}, idlePoll)
	return false
}

// pause gives up its turns and its money, and waits for new orders or, if after is set, that long.
func (c *change) pause(ctx workflow.Context, wait state.Wait, after time.Duration) {
	r := c.record
	r.Turn, r.MergeTurn = state.TurnRequest{}, ""
	if r.Stage != state.Following && r.Approval.ID != "" && r.Approval.ID != c.posted && !c.Orders.Hold {
		c.posted = r.Approval.ID
		c.updateComment(ctx)
	}
	c.await(ctx, wait, after)
}

func (c *change) await(ctx workflow.Context, wait state.Wait, after time.Duration) {
	c.record.Wait = wait
	c.report(ctx)
	if c.receiveOrders(); c.Orders.Serial > c.record.OrdersSeen {
		return
	}
	ctx, cancel := workflow.WithCancel(ctx)
	wake := workflow.NewSelector(ctx)
	wake.AddReceive(c.inbox, func(workflow.ReceiveChannel, bool) { c.receiveOrders() })
	wake.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	if after > 0 {
		wake.AddFuture(workflow.NewTimer(ctx, after), func(workflow.Future) {})
	}
	wake.Select(ctx)
	cancel() // not deferred, or it would also run outside the workflow's scheduler, when the workflow is evicted
}

func backoff(delay time.Duration, times int, most time.Duration) time.Duration {
	return min(delay<<min(times, 10), most)
}

// pauseAfter waits out a failed step. No error ends a change: a halt, an outage
// or a missing key is not the action's fault.
func (c *change) pauseAfter(ctx workflow.Context, err error) {
	wait := state.Wait{For: state.ForRemote, Why: activities.Message(err)}
	kind, after := activities.KindOf(err)
	switch kind {
	case activities.KindHalted:
		wait.For, after = state.ForResume, afterHalt
	case activities.KindNeedsWorker:
		wait.For, after = state.ForWorker, idlePoll
	case activities.KindFinal:
		wait.For, after = state.ForPerson, afterRefusal
	default:
		floor := after // the service's own delay holds, whatever wakes us
		after = backoff(afterOutage, c.failures, longestPause) - floor
		c.failures++
		c.pauseUntil(ctx, wait, workflow.Now(ctx).Add(floor))
		if after <= 0 || c.stoppable() {
			return
		}
	}
	c.pause(ctx, wait, after)
}

func (c *change) pauseUntil(ctx workflow.Context, wait state.Wait, until time.Time) {
	for now := workflow.Now(ctx); now.Before(until) && ctx.Err() == nil && !c.stoppable(); now = workflow.Now(ctx) {
		c.record.OrdersSeen = c.Orders.Serial
		c.pause(ctx, wait, until.Sub(now))
	}
}

// stoppable reports whether the change is told to stop, and can do so without asking any service.
func (c *change) stoppable() bool {
	return c.Orders.Stop != "" && c.record.Pushed.Head == "" && c.record.Stage != state.Proposing
}

// hold waits for the project to resume. A merge left with the forge is taken
// back first, or it would go through under HALT.
func (c *change) hold(ctx workflow.Context) error {
	if c.record.Merging {
		return c.cancelMerge(ctx)
	}
	c.pause(ctx, state.Wait{For: state.ForResume, Why: "the project is halted"}, 0)
	return nil
}

// awaitUpgrade leaves alone a change in a stage that this binary does not know, whatever the orders say.
func (c *change) awaitUpgrade(ctx workflow.Context) {
	r := c.record
	r.OrdersSeen = c.Orders.Serial
	c.await(ctx, state.Wait{For: state.ForPerson, Why: fmt.Sprintf("a later release left it in the stage %q: upgrade ooda", r.Stage)}, 0)
}
