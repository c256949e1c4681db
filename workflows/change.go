package workflows

import (
	"fmt"
	"reflect"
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

// ChangeInput is a Change's whole resumable state.
type ChangeInput struct {
	Project      string           `json:"project"`
	Change       state.Change     `json:"change"`
	Orders       state.Orders     `json:"orders,omitzero"`
	Brief        activities.Brief `json:"brief,omitzero"` // until the first step has saved it
	HistoryLimit int              `json:"history_limit,omitempty"`
}

// Change takes one action to the default branch: write, test, gate, propose,
// follow up, approve, merge, deploy, check health, revert.
func Change(ctx workflow.Context, in ChangeInput) error {
	c := &change{ChangeInput: in, inbox: workflow.GetSignalChannel(ctx, signalOrders)}
	c.record = &c.Change
	return c.run(ctx)
}

type change struct {
	ChangeInput
	record   *state.Change
	inbox    workflow.ReceiveChannel
	reported state.Change // what the Project has
	failures int          // steps in a row that an outage has stopped
	polls    int          // looks in a row that found the proposal waiting for the same thing
	lastWait state.Wait
	posted   string // the question that the proposal's status comment names
}

func (c *change) run(ctx workflow.Context) error {
	for c.record.Open() {
		c.hear()
		if historyFull(ctx, c.HistoryLimit) {
			return workflow.NewContinueAsNewError(ctx, Change, c.ChangeInput)
		}
		c.obey()
		c.attempt(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if c.record.Open() {
			c.report(ctx)
		}
	}
	c.record.Turn, c.record.Approval, c.record.Wait = state.TurnRequest{}, state.Approval{}, state.Wait{}
	if r := c.record; r.Posted || r.Commit != "" && r.Reason != "" {
		c.announce(ctx)
	}
	if _, err := runLocal(ctx, act.Archive, c.input(ctx)); err != nil {
		workflow.GetLogger(ctx).Error("The change's record cannot be saved", "error", err)
	}
	c.report(ctx)
	return ctx.Err()
}

// attempt takes a step, and waits out its failure.
func (c *change) attempt(ctx workflow.Context) {
	r, before := c.record, *c.record
	err := c.step(ctx)
	if r.Cursor != before.Cursor || err == nil && r.Wait.For != state.ForTurn {
		c.failures = 0
	}
	if r.Stage != before.Stage {
		c.lastWait = state.Wait{}
	}
	switch kind, _ := activities.KindOf(err); {
	case err == nil:
	case kind == activities.KindFinal && r.Stage == state.Proposing && c.Orders.Stop != "":
		engine.End(r, c.Orders.Stop, c.Orders.Why) // the push that was to be seen through is not allowed
	default:
		c.pauseAfter(ctx, err)
	}
}

// step takes the step that the record's stage names.
func (c *change) step(ctx workflow.Context) error {
	if c.Orders.Hold {
		return c.hold(ctx)
	}
	if goOn, err := c.stillOurs(ctx); err != nil || !goOn {
		return err
	}
	switch c.record.Stage {
	case state.Starting:
		return c.begin(ctx)
	case state.Writing:
		return c.write(ctx)
	case state.Testing:
		return c.test(ctx, act.Test)
	case state.Proposing:
		return c.propose(ctx)
	case state.Following:
		return c.follow(ctx)
	case state.Retesting:
		return c.test(ctx, act.Retest)
	case state.Deploying:
		return c.deploy(ctx)
	case state.Verifying:
		return c.verify(ctx)
	case state.Reverting:
		return c.revert(ctx)
	default:
		return c.close(ctx)
	}
}

func (c *change) input(ctx workflow.Context) activities.Step {
	return activities.Step{Project: c.Project, Change: *c.record, Now: workflow.Now(ctx).UTC()}
}

// hear takes in the newest orders.
func (c *change) hear() {
	for orders := (state.Orders{}); c.inbox.ReceiveAsync(&orders); orders = (state.Orders{}) {
		if orders.Serial > c.Orders.Serial {
			c.Orders = orders
		}
	}
}

// obey acts on the orders: an answer to the open question, or word to stop.
func (c *change) obey() {
	c.record.Seen, c.record.Wait = c.Orders.Serial, state.Wait{}
	engine.Obey(c.record, c.Orders)
}

// report sends the record to the Project if it differs from the last one sent.
// The signal names no run, so it reaches the Project across continue-as-new.
func (c *change) report(ctx workflow.Context) {
	//workflowcheck:ignore the record holds no map
	if reflect.DeepEqual(c.reported, *c.record) {
		return
	}
	workflow.SetCurrentDetails(ctx, describeChange(c.Project, c.record))
	c.record.Seq++
	for workflow.SignalExternalWorkflow(ctx, ProjectID(c.Project), "", signalProgress, *c.record).Get(ctx, nil) != nil {
		if workflow.Sleep(ctx, recheck) != nil { // the Project was terminated, and will be started again from its snapshot
			return
		}
	}
	c.reported = *c.record
}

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
	c.await(ctx, state.Wait{For: state.ForTurn, Why: "it waits for its turn to write, and for money from the day's budget"}, 0)
	return false
}

// pause gives up the turn and its money, and waits for new orders or, if after is set, that long.
func (c *change) pause(ctx workflow.Context, wait state.Wait, after time.Duration) {
	r := c.record
	r.Turn = state.TurnRequest{}
	if r.Stage != state.Following && r.Approval.ID != "" && r.Approval.ID != c.posted && !c.Orders.Hold {
		c.posted = r.Approval.ID
		c.announce(ctx)
	}
	c.await(ctx, wait, after)
}

func (c *change) await(ctx workflow.Context, wait state.Wait, after time.Duration) {
	c.record.Wait = wait
	c.report(ctx)
	if c.hear(); c.Orders.Serial > c.record.Seen {
		return
	}
	ctx, cancel := workflow.WithCancel(ctx)
	defer cancel()
	wake := workflow.NewSelector(ctx)
	wake.AddReceive(c.inbox, func(workflow.ReceiveChannel, bool) { c.hear() })
	wake.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	if after > 0 {
		wake.AddFuture(workflow.NewTimer(ctx, after), func(workflow.Future) {})
	}
	wake.Select(ctx)
}

func doubled(delay time.Duration, times int, most time.Duration) time.Duration {
	return min(delay<<min(times, 10), most)
}

// pauseAfter waits out a failed step. No error ends a change: a halt, an outage
// or a missing key is not the action's fault.
func (c *change) pauseAfter(ctx workflow.Context, err error) {
	wait := state.Wait{For: state.ForRemote, Why: activities.Why(err)}
	kind, after := activities.KindOf(err)
	switch kind {
	case activities.KindHalted:
		wait.For, after = state.ForResume, afterHalt
	case activities.KindNoLeave:
		wait.For, after = state.ForWorker, recheck
	case activities.KindFinal:
		wait.For, after = state.ForPerson, afterRefusal
	default:
		if after > 0 { // the service's own delay holds, whatever wakes us
			c.sitOut(ctx, wait, workflow.Now(ctx).Add(after))
			return
		}
		after = doubled(afterOutage, c.failures, longestPause)
		c.failures++
	}
	c.pause(ctx, wait, after)
}

func (c *change) sitOut(ctx workflow.Context, wait state.Wait, until time.Time) {
	for now := workflow.Now(ctx); now.Before(until) && ctx.Err() == nil; now = workflow.Now(ctx) {
		c.record.Seen = c.Orders.Serial
		c.pause(ctx, wait, until.Sub(now))
	}
}

// hold waits for the project to resume. A merge left with the forge is taken
// back first, or it would go through under HALT.
func (c *change) hold(ctx workflow.Context) error {
	if c.record.Landing {
		return c.withdraw(ctx)
	}
	c.pause(ctx, state.Wait{For: state.ForResume, Why: "the project is halted"}, 0)
	return nil
}
