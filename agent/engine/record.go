package engine

import (
	"cmp"
	"time"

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
	case answer.Approved && kind == state.ApproveMerge:
		c.Consent = state.Consent{Head: c.Pushed.Head, Reasons: c.Reasons, Review: c.Consent.Review, Direct: true}
	case answer.Approved:
		c.Approved = push(c.Approved, answer.ID, keptApprovals)
	case kind == state.ApproveBudget:
		End(c, state.Abandoned, cmp.Or(answer.Reason, "its cap was not raised"))
	case kind == state.ApproveDeploy && c.Deploy.Attempt > 0: // its health was checked after the attempt that failed
		c.Deploy.Declined, c.Stage, c.Reason = true, state.Done, c.Deploy.Failure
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
	if c.Rounds++; c.Rounds == 1 {
		c.Opening = c.Cursor.Turn
	}
	c.Drops, c.Refusal = 0, state.Refusal{}
	c.Tries, c.Worked, c.Cursor.Since = 0, 0, c.Cursor.Turn
}

// End closes a change. A failed round of mending does not cost it its proposal:
// that stays as it was, for a person to judge.
func End(c *state.Change, outcome state.Outcome, why string) {
	why = plain.Line(why, detailBytes)
	c.Turn, c.Approval = state.TurnRequest{}, state.Approval{}
	mending := c.Pushed.Head != "" && c.Stage != state.Retesting && c.Stage != state.Following
	if mending && (outcome == state.Failed || outcome == state.Abandoned) {
		// A reply with no edit, as to a question, leaves the conversation fit for another round.
		if c.Stage != state.Testing || c.Work.Base != c.Pushed.Base || c.Work.Patch != c.Pushed.Patch {
			c.Rounds = MaxRounds
		}
		c.Unmended = plain.Line("A round of mending came to nothing: "+why, detailBytes)
		DropRound(c)
		return
	}
	c.Stage, c.Outcome, c.Reason = state.Closing, outcome, why
}

// DropRound gives up the work of a round, and goes back to following the proposal as it was pushed.
func DropRound(c *state.Change) {
	if c.Stage == state.Proposing { // the proof is of work that was never pushed
		c.Proof = state.Proof{Version: c.Pushed}
	}
	c.Work, c.Stage, c.Turn, c.Approval = c.Pushed, state.Following, state.TurnRequest{}, state.Approval{}
}

// Followed records what a look at the proposal has found, and goes to the stage that its move needs.
func Followed(c *state.Change, move Move, handed bool) {
	c.Reasons, c.Approval, c.Consent, c.Drops = move.Reasons, move.Approval, move.Consent, move.Drops
	c.Handed, c.Landing, c.Auto = handed, handed, c.Auto && move.Auto
	switch move.Kind {
	case MoveAnswer:
		c.Unmended, c.TriedCI = "", "" // a maintainer has spoken since
		NewRound(c)
		c.Stage = state.Writing
	case MoveMendCI:
		c.TriedCI = c.Pushed.Head
		NewRound(c)
		c.Stage = state.Writing
	case MoveRetest:
		c.Worked, c.Stage = 0, state.Retesting
	}
}

// BaselineLife is how long a probe of the endpoints may stand for their health before a merge.
const BaselineLife = time.Minute

// StaleBaseline reports whether a merge could be blamed for what has broken since the probe,
// as during a crash or an outage of the forge. With no endpoints, probed is zero.
func StaleBaseline(probed, now time.Time) bool {
	return !probed.IsZero() && now.Sub(probed) > BaselineLife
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
		last := c.Deploy
		c.Deploy = state.Deploy{Attempt: last.Attempt + 1, Failure: last.Failure, LastRun: max(last.Run, last.LastRun)}
		c.Stage = state.Deploying
	default:
		c.Stage, c.Reason = state.Done, cmp.Or(broken, c.Deploy.Failure)
	}
}
