package workflows

import (
	"reflect"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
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
	saved    int          // the last report that is known to be in the snapshot
	failures int          // steps in a row that an outage has stopped
	polls    int          // looks in a row that found the proposal waiting for the same thing
	lastWait state.Wait
	posted   string // the question that the proposal's status comment names
}

func (c *change) run(ctx workflow.Context) error {
	for c.record.Open() {
		c.receiveOrders()
		if historyFull(ctx, c.HistoryLimit) {
			return workflow.NewContinueAsNewError(ctx, Change, c.ChangeInput)
		}
		if c.stepOf(c.record.Stage) == nil {
			c.awaitUpgrade(ctx)
		} else {
			c.applyOrders()
			c.attempt(ctx)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if c.record.Open() {
			c.report(ctx)
		}
	}
	c.record.Turn, c.record.Approval, c.record.Wait = state.TurnRequest{}, state.Approval{}, state.Wait{}
	if r := c.record; r.HasComment || r.Commit != "" && r.Reason != "" {
		c.updateComment(ctx)
	}
	if _, err := runLocal(ctx, act.SaveRecord, c.input(ctx)); err != nil {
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
	if goOn, err := c.mayKeepMending(ctx); err != nil || !goOn {
		return err
	}
	if engine.RevisionDue(c.record, c.Orders) {
		if told, err := c.revise(ctx); err != nil || told {
			return err
		}
	}
	return c.stepOf(c.record.Stage)(ctx)
}

// stepOf returns the step of a stage, or nil for a stage that only a later release knows.
func (c *change) stepOf(stage state.Stage) func(workflow.Context) error {
	switch stage {
	case state.Starting:
		return c.begin
	case state.Writing:
		return c.write
	case state.Testing:
		return func(ctx workflow.Context) error { return c.test(ctx, act.Test) }
	case state.Proposing:
		return c.propose
	case state.Following:
		return c.follow
	case state.Retesting:
		return func(ctx workflow.Context) error { return c.test(ctx, act.Retest) }
	case state.Deploying:
		return c.deploy
	case state.Verifying:
		return c.verify
	case state.Reverting:
		return c.revert
	case state.Closing:
		return c.close
	}
	return nil
}

func (c *change) input(ctx workflow.Context) activities.StepInput {
	return activities.StepInput{Project: c.Project, Change: *c.record, Now: workflow.Now(ctx).UTC()}
}

// receiveOrders takes in the newest orders.
func (c *change) receiveOrders() {
	for orders := (state.Orders{}); c.inbox.ReceiveAsync(&orders); orders = (state.Orders{}) {
		if orders.Serial > c.Orders.Serial {
			c.Orders = orders
		}
	}
}

// applyOrders acts on the orders: an answer to the open question, or word to stop.
func (c *change) applyOrders() {
	c.record.OrdersSeen, c.record.Wait = c.Orders.Serial, state.Wait{}
	engine.ApplyOrders(c.record, c.Orders)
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
		if workflow.Sleep(ctx, idlePoll) != nil { // the Project was terminated, and will be started again from its snapshot
			return
		}
	}
	c.reported = *c.record
}

// checkpoint comes before a write to the outside. It returns once the snapshot
// holds the record, so that a restart from there knows the write as its own.
func (c *change) checkpoint(ctx workflow.Context) error {
	if c.report(ctx); c.saved == c.record.Seq {
		return nil
	}
	_, err := runLocal(ctx, act.AwaitSaved, c.input(ctx))
	if err == nil {
		c.saved = c.record.Seq
	}
	return err
}
