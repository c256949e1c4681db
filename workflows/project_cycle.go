package workflows

import (
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// cancelGrace is how long a cancelled cycle may keep the next one waiting.
const cancelGrace = time.Minute

// runningCycle is a Cycle raced against the lock timer.
type runningCycle struct {
	future   workflow.ChildWorkflowFuture
	cancel   workflow.CancelFunc
	deadline time.Time
	overrun  state.Result // set once the lock timer has fired
	why      string
}

// advanceCycle takes in a finished cycle, cancels an overdue one, or starts one that is due.
func (p *project) advanceCycle(ctx workflow.Context) {
	now := workflow.Now(ctx)
	switch c := p.cycle; {
	case c == nil:
		if engine.Stopped(&p.State) == "" && len(p.State.Rechecks) == 0 && p.folder.MayCycle && !p.State.NextCycleAt(now).After(now) && !p.unread() {
			p.startCycle(ctx)
		}
	case c.future.IsReady():
		p.collectCycle(ctx)
	case now.Before(c.deadline):
	case c.overrun != "":
		p.endCycle(ctx, c.overrun, c.why)
	case now.Before(p.State.Running.StartedAt.Add(p.State.Policy.LockTimeout + p.folder.Waited)): // waiting for a command slot is no work
		c.deadline = p.State.Running.StartedAt.Add(p.State.Policy.LockTimeout + p.folder.Waited + time.Second)
	default:
		c.cancel()
		limit := p.State.Policy.LockTimeout
		c.deadline, c.overrun = now.Add(cancelGrace), state.TimedOut
		c.why = fmt.Sprintf("it was cancelled after %s (safety.lock_timeout_minutes)", engine.FormatDuration(limit))
		if p.folder.Awake < limit { // the time passed while the machine slept or the worker was down
			c.overrun, c.why = state.Interrupted, "the worker was away until the cycle's time had run out"
		}
	}
}

func (p *project) startCycle(ctx workflow.Context) {
	p.apply(ctx, state.Event{Began: true})
	running := p.State.Running
	grant, _ := engine.Granted(&p.State, engine.CycleGrant(running.Number))
	ctx, cancel := workflow.WithCancel(workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            CycleID(p.State.Project, running.Number),
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
		WorkflowTaskTimeout:   TaskTimeout,
		WaitForCancellation:   true,
		Memo:                  Memo(),
	}))
	in := CycleInput{
		CycleRef: activities.CycleRef{Project: p.State.Project, Number: running.Number, StartedAt: running.StartedAt},
		State:    p.State.ForScoring(), Grant: grant,
	}
	p.cycle = &runningCycle{
		future: workflow.ExecuteChildWorkflow(ctx, Cycle, in), cancel: cancel,
		deadline: running.StartedAt.Add(p.State.Policy.LockTimeout),
	}
}

func (p *project) collectCycle(ctx workflow.Context) {
	c := p.cycle
	var result CycleResult
	if err := c.future.Get(ctx, &result); err != nil {
		if c.overrun == "" {
			c.overrun, c.why = state.Interrupted, "its workflow ended early: "+activities.Message(err)
		}
		p.endCycle(ctx, c.overrun, c.why)
		return
	}
	p.receive(ctx) // a change's last report must be in before the cycle may call it lost
	// If a crash has this workflow task run again, it may find more signals, but the journal keeps
	// the cycle's first record. So what they teach is left to the next cycle's.
	saved := min(p.savedNotes, len(p.State.Learned))
	later := slices.Clone(p.State.Learned[saved:])
	p.State.Learned = p.State.Learned[:saved]
	for _, e := range result.Events {
		if e.Ended != nil && e.Ended.Result == state.Interrupted && c.overrun != "" {
			e.Ended.Result, e.Ended.Reason = c.overrun, c.why
		}
		p.apply(ctx, e)
	}
	p.State.Learned, p.cycle = append(p.State.Learned, later...), nil
	p.readFolder(ctx) // the worker's permission was for the cycle that has just ended
}

// endCycle records a cycle that left no account of itself.
func (p *project) endCycle(ctx workflow.Context, result state.Result, why string) {
	p.apply(ctx, state.Event{Ended: &state.Decision{Result: result, Reason: why, Cost: engine.CostUnknown}})
	p.cycle = nil
	p.readFolder(ctx)
}
