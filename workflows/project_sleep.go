package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

func (p *project) sleep(ctx workflow.Context) {
	wake := workflow.NewSelector(ctx)
	for _, in := range p.inboxes {
		wake.AddReceive(in.channel, func(workflow.ReceiveChannel, bool) { p.read(ctx, in) })
	}
	for _, c := range p.background {
		wake.AddFuture(c.future, func(workflow.Future) {})
	}
	if p.cycle != nil {
		wake.AddFuture(p.cycle.future, func(workflow.Future) {})
	}
	wake.AddFuture(p.timer.set(ctx, p.wakeAt(workflow.Now(ctx))), func(workflow.Future) {})
	wake.Select(ctx)
}

// wakeAt returns when there will be something to do that no signal announces.
func (p *project) wakeAt(now time.Time) time.Time {
	at := now.Truncate(idlePoll).Add(idlePoll)
	switch due := p.State.NextCycleAt(now); {
	case p.cycle != nil:
		at = p.cycle.deadline
	case p.State.Halt.Pending || engine.Stopped(&p.State) != "" || len(p.State.Rechecks) > 0:
	case due.After(now):
		at = due
	case p.folder.MayCycle:
		at = now
	}
	if due := engine.NextMessageAt(&p.State, now); due.After(now) && due.Before(at) {
		at = due
	}
	for _, c := range p.State.OpenChanges() {
		if midnight := state.Midnight(now); c.Wait.For == state.ForTurn && midnight.Before(at) {
			at = midnight
		}
	}
	return at
}

// wakeTimer is one durable timer, which is replaced only when its time changes.
type wakeTimer struct {
	at     time.Time
	future workflow.Future
	cancel workflow.CancelFunc
}

func (a *wakeTimer) set(ctx workflow.Context, at time.Time) workflow.Future {
	if a.future != nil && !a.future.IsReady() {
		if a.at.Equal(at) {
			return a.future
		}
		a.cancel()
	}
	ctx, a.cancel = workflow.WithCancel(ctx)
	a.at, a.future = at, workflow.NewTimer(ctx, at.Sub(workflow.Now(ctx)))
	return a.future
}
