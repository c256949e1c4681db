package engine

import (
	"cmp"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// keptApprovals covers every question that one head can raise, and a few of the heads before.
const keptApprovals = 6

// Obey changes a change's record as its orders say.
func Obey(c *state.Change, orders state.Orders) {
	if answer := orders.Answer; c.Approval.ID != "" && answer.ID == c.Approval.ID {
		answered(c, answer)
	}
	// A push whose reply was lost is seen through first, so that there is a proposal to close.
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
	case answer.Approved:
		c.Approved = push(c.Approved, answer.ID, keptApprovals)
	case kind == state.ApproveBudget:
		End(c, state.Abandoned, cmp.Or(answer.Reason, "its cap was not raised"))
	case kind == state.ApproveDeploy:
		c.Deploy.Declined, c.Stage = true, state.Verifying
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

// NewRound starts a round of mending on a proposal.
func NewRound(c *state.Change) {
	c.Rounds++
	c.Tries, c.Worked, c.Cursor.Since = 0, 0, c.Cursor.Turn
}

// End closes a change. A failed round of mending does not cost it its proposal:
// that stays as it was, for a person to judge.
func End(c *state.Change, outcome state.Outcome, why string) {
	why = plain.Line(why, detailBytes)
	c.Turn, c.Approval = state.TurnRequest{}, state.Approval{}
	mending := c.Pushed.Head != "" && c.Stage != state.Retesting && c.Stage != state.Following
	if mending && (outcome == state.Failed || outcome == state.Abandoned) {
		c.Work, c.Rounds, c.Stage = c.Pushed, MaxRounds, state.Following
		c.Unmended = plain.Line("a round of mending came to nothing: "+why, detailBytes/2)
		return
	}
	c.Stage, c.Outcome, c.Reason = state.Closing, outcome, why
}

// Landed records that a change is on the default branch.
func Landed(c *state.Change, commit string) {
	c.Auto = c.Auto && c.Landing // otherwise a person merged it
	c.Commit, c.Stage, c.Outcome, c.Reason = commit, state.Deploying, state.Merged, ""
	c.Approval, c.Turn, c.Landing, c.Handed = state.Approval{}, state.TurnRequest{}, false, false
}

// Verified moves on from the health check after a merge. Only a merge that no
// person approved raises the alarm.
func Verified(c *state.Change, broken string) {
	broken = plain.Line(broken, detailBytes/2)
	switch {
	case broken != "" && c.Auto:
		c.Alarm, c.Stage = broken, state.Reverting
	case c.Deploy.Failure != "" && !c.Deploy.Declined:
		c.Deploy, c.Stage = state.Deploy{Attempt: c.Deploy.Attempt + 1, Failure: c.Deploy.Failure}, state.Deploying
	default:
		c.Stage, c.Reason = state.Done, cmp.Or(broken, c.Deploy.Failure)
	}
}
