package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

func (c *change) begin(ctx workflow.Context) error {
	begun, err := run(ctx, act.Begin, activities.BeginInput{StepInput: c.input(ctx), Brief: c.Brief})
	if err != nil {
		return err
	}
	c.Brief = activities.Brief{}
	switch {
	case begun.Fatal != "":
		engine.End(c.record, state.Failed, begun.Fatal)
	case begun.Obsolete != "":
		engine.End(c.record, state.Superseded, begun.Obsolete)
	default:
		c.record.Adaptable = begun.Adaptable
		engine.Begun(c.record, begun.Work, begun.Cap)
	}
	return nil
}

// revise tells the author what maintainers have sent the change back with.
func (c *change) revise(ctx workflow.Context) (told bool, err error) {
	in := activities.ReviseInput{StepInput: c.input(ctx), Revisions: c.Orders.Revisions}
	revised, err := run(ctx, act.Revise, in)
	if revised.Told {
		c.record.Cursor = revised.Cursor
		engine.Revised(c.record, in.Revisions)
	}
	return revised.Told, err
}

// write lets the model work until it is done or needs something.
func (c *change) write(ctx workflow.Context) error {
	if !c.holdsTurn(ctx, true) {
		return nil
	}
	r := c.record
	conv := activities.ConversationOf(c.input(ctx), c.Orders)
	progress, err := runConversation(ctx, &conv, func() bool {
		c.receiveOrders()
		return c.Orders.Serial > r.OrdersSeen || r.Approval.ID != "" || historyFull(ctx, c.HistoryLimit)
	})
	r.Cursor, r.Work, r.Worked, r.Spent = conv.Cursor, conv.Work, conv.Worked, conversationCost(ctx, conv)
	if err != nil {
		return err
	}
	r.Need, r.Approval = progress.Need, state.Approval{}
	if progress.Need > 0 {
		r.Cap = progress.Cap
	}
	switch {
	case progress.Ask.ID != "":
		return c.ask(ctx, progress.Ask)
	case progress.Need > 0:
		r.Turn = state.TurnRequest{} // the grant is used up: ask for a new one
	case progress.ByAuthor:
		engine.GaveUp(r, progress.GiveUp)
	case progress.GiveUp != "":
		engine.End(r, state.Failed, progress.GiveUp)
	case progress.Finished:
		engine.Written(r)
	}
	return nil
}

// test judges the work, on its own base or on a newer one.
func (c *change) test(ctx workflow.Context, step activities.Func[activities.StepInput, engine.TestResult]) error {
	if !c.holdsTurn(ctx, false) {
		return nil
	}
	r := c.record
	tested, err := run(ctx, step, c.input(ctx))
	if err != nil {
		return err
	}
	r.Worked, r.Approval = r.Worked+tested.Took, state.Approval{}
	if tested.Ask.ID != "" {
		return c.ask(ctx, tested.Ask)
	}
	engine.Tested(r, tested)
	return nil
}

func (c *change) propose(ctx workflow.Context) error {
	r := c.record
	if err := c.checkpoint(ctx); err != nil {
		return err
	}
	proposed, err := run(ctx, act.Propose, c.input(ctx))
	if err != nil {
		return err
	}
	if r.Approval = proposed.Ask; proposed.Ask.ID != "" {
		return c.ask(ctx, proposed.Ask)
	}
	if proposed.Refusal != "" {
		engine.End(r, state.Failed, proposed.Refusal)
		return nil
	}
	r.Forge, r.Target, r.Number, r.URL = proposed.Forge, proposed.Target, proposed.Number, proposed.URL
	r.Reasons, r.Subject = proposed.Reasons, proposed.Subject
	engine.Pushed(r, proposed.Head, workflow.Now(ctx).UTC())
	return nil
}

// ask parks the change on a question. There is no deadline. If a proposal is
// out, it is still watched, since merging or closing it settles the matter.
func (c *change) ask(ctx workflow.Context, question state.Approval) error {
	r := c.record
	r.Approval = question
	var after time.Duration
	for {
		if r.Pushed.Head != "" && r.Commit == "" {
			seen, err := run(ctx, act.CheckProposal, c.input(ctx))
			if err != nil || c.applyProposalEnd(ctx, seen) {
				return err
			}
			after = idlePoll
		}
		c.pause(ctx, state.Wait{For: state.ForPerson, Why: question.Summary}, after)
		if c.Orders.Serial > r.OrdersSeen || ctx.Err() != nil || historyFull(ctx, c.HistoryLimit) {
			return nil
		}
	}
}
