package engine

import (
	"cmp"

	"github.com/ooda/ooda/agent/state"
)

// keptApprovals covers every question that one head can raise, and a few of the heads before.
const keptApprovals = 6

// ApplyOrders changes a change's record as its orders say.
func ApplyOrders(c *state.Change, orders state.Orders) {
	if answer := orders.Answer; c.Approval.ID != "" && answer.ID == c.Approval.ID {
		answered(c, answer)
	}
	// A push whose reply was lost is finished first, so that there is a proposal to close.
	pushing := c.Stage == state.Proposing && c.Approval.ID == ""
	if orders.Stop != "" && c.Commit == "" && c.Stage != state.Closing && !pushing {
		End(c, orders.Stop, orders.Why)
	}
}

func answered(c *state.Change, answer state.Answer) {
	kind := c.Approval.Kind
	c.Approval = state.Approval{}
	switch {
	case kind == state.ApproveTool: // the tool's step reads the answer, and a refusal goes back to the model
	case answer.Approved && kind == state.ApproveBudget:
		c.Extra += BudgetStep(c.Cap, c.Need)
	case answer.Approved && kind == state.ApproveMerge:
		c.Consent = state.Consent{Head: c.Pushed.Head, Reasons: c.Reasons, Review: c.Consent.Review, Direct: true, By: answerer(answer.By)}
	case answer.Approved:
		c.Approved = push(c.Approved, answer.ID, keptApprovals)
	case kind == state.ApproveBudget:
		End(c, state.Abandoned, cmp.Or(answer.Reason, "its cap was not raised"))
	case kind == state.ApproveDeploy && c.Deploy.Attempt > 0: // its health was checked after the attempt that failed
		c.Deploy.Declined, c.Reason = true, c.Deploy.Failure
		advance(c, redeployDeclined)
	case kind == state.ApproveDeploy:
		c.Deploy.Declined = true
		advance(c, deployed)
	default:
		End(c, state.Rejected, answer.Reason)
	}
}

// AskForTurn asks for the writer's turn, and if paid, for what is left of the change's cap.
func AskForTurn(c *state.Change, id string, paid bool) state.TurnRequest {
	request := state.TurnRequest{ID: id, Paid: paid, From: c.Spent}
	if paid {
		request.Want = max(c.Cap+c.Extra-c.Spent, 0)
		if c.Need <= request.Want {
			request.Least = c.Need
		}
	}
	return request
}
