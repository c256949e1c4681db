package engine

import (
	"cmp"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// Each function here takes the facts that one step of a Change has found into its record, and picks the trigger that they amount to.

// Begun records where a change starts from.
func Begun(c *state.Change, work state.Version, limit units.Money) {
	c.Work, c.Cap = work, limit
	if c.Scripted {
		advance(c, patchGiven)
	} else {
		advance(c, briefed)
	}
}

// AuthorSkill is the skill under whose cap and allowance a model works on a change.
func AuthorSkill(c *state.Change) string {
	if c.Adaptable {
		return DevCycle
	}
	return c.Skill
}

// Written records that the model has finished.
func Written(c *state.Change) { advance(c, written) }

// GaveUp ends a change, or a round, whose author has given up. Another try would meet the same obstacle.
func GaveUp(c *state.Change, reason string) { End(c, state.Abandoned, authorGaveUp+reason) }

const authorGaveUp = "the author gave up: "

// TestResult is what came of testing a change's work, on its own base or on a newer one. With no reason set, it passed.
type TestResult struct {
	Proof   state.TestEvidence `json:"proof,omitzero"`
	Rebased state.Version      `json:"rebased,omitzero"` // the work on the newer base
	Patch   string             `json:"patch,omitempty"`  // that replaces the work's, once the tests' own output is left out
	Ask     state.Approval     `json:"ask,omitzero"`     // the tests wait for this answer
	Took    time.Duration      `json:"took_ns,omitempty"`

	Failure  string `json:"failure,omitempty"`  // what is wrong with the work, which another edit may mend
	Fatal    string `json:"fatal,omitempty"`    // what no edit can mend, such as a secret in the diff
	Obsolete string `json:"obsolete,omitempty"` // why the change is no longer needed

	Unchanged       bool `json:"unchanged,omitempty"`        // the model has had this very result, and has left the work as it was
	Untested        bool `json:"untested,omitempty"`         // it was only rebased, since the proposal itself must be updated
	ProposalChanged bool `json:"proposal_changed,omitempty"` // someone merged, closed or pushed to it first
}

// NeedsEdit reports whether a result sends the work back to the model.
func NeedsEdit(c *state.Change, r TestResult) bool {
	switch {
	case r.Fatal != "" || r.Obsolete != "" || r.Ask.ID != "" || r.Unchanged:
		return false
	case c.Stage == state.Retesting:
		return r.Failure != "" && canMend(c)
	}
	return (r.Failure != "" || r.Proof.StillRed && c.Action.MendsTests) && c.Editable() && c.Tries+1 < MaxRounds
}

// Tested records a test result that asks nothing.
func Tested(c *state.Change, r TestResult) {
	if c.Stage == state.Testing {
		c.Work = cmp.Or(r.Rebased, c.Work)
	}
	c.Work.Patch = cmp.Or(r.Patch, c.Work.Patch)
	switch {
	case r.ProposalChanged:
		c.Turn = state.TurnRequest{}
		advance(c, roundDropped)
	case r.Obsolete != "":
		End(c, state.Superseded, r.Obsolete)
	case NeedsEdit(c, r) && c.Stage == state.Retesting:
		newRound(c)
		c.Work = r.Rebased
		advance(c, testsFailed)
	case NeedsEdit(c, r):
		c.Tries, c.Tried = c.Tries+1, c.Work.Patch
		advance(c, testsFailed)
	case r.Fatal != "" || r.Failure != "":
		End(c, state.Failed, cmp.Or(r.Fatal, r.Failure))
	case r.Untested:
		newRound(c)
		c.Work = r.Rebased
		advance(c, rebased)
	default:
		c.Proof, c.Turn, c.Tried = r.Proof, state.TurnRequest{}, ""
		advance(c, testsPassed)
	}
}

// Pushed records that the work is in the proposal, as the commit head.
func Pushed(c *state.Change, head string, now time.Time) {
	c.Work.Head = head
	c.Pushed, c.PushedAt, c.CheckWait, c.Approval = c.Work, now, state.CheckWait{}, state.Approval{}
	advance(c, pushed)
}

// Followed records what a poll of the proposal has found, and the move that follows from it.
func Followed(c *state.Change, move Move, handed bool) {
	c.Reasons, c.Approval, c.Consent, c.MergeDrops = move.Reasons, move.Approval, move.Consent, move.Drops
	c.CheckWait = move.CheckWait
	c.MergeQueued, c.Merging, c.AutoMerge = handed, handed, c.AutoMerge && move.Auto
	switch move.Kind {
	case MoveAnswer:
		answerFeedback(c)
	case MoveMendCI:
		c.TriedCI = c.Pushed.Head
		newRound(c)
		advance(c, fixNeeded)
	case MoveRetest:
		c.Worked = 0
		advance(c, baseMoved)
	}
}

// answerFeedback has the author go on from a maintainer's words. Any call that it had yet to make is dropped.
func answerFeedback(c *state.Change) {
	c.Unresolved, c.TriedCI, c.Cursor.Done = "", "", c.Cursor.Calls
	newRound(c)
	advance(c, feedbackGiven)
}

// newRound starts a round of mending.
func newRound(c *state.Change) {
	c.Rounds++
	c.MergeDrops, c.Refusal = 0, state.Refusal{}
	c.Tries, c.Tried, c.Worked, c.Cursor.Since = 0, "", 0, c.Cursor.Turn
}

// Mending reports whether a change is writing or testing a new version of an open proposal.
func Mending(c *state.Change) bool {
	return c.Pushed.Head != "" && (c.Stage == state.Writing || c.Stage == state.Testing)
}

// AsProposed reports whether a change's work, its message included, is what has been pushed.
func AsProposed(c *state.Change) bool {
	return c.Work.Base == c.Pushed.Base && c.Work.Patch == c.Pushed.Patch && c.Work.Message == c.Pushed.Message
}

// DropRound gives up the work of a round, and goes back to following the proposal as it was pushed.
func DropRound(c *state.Change) {
	if c.Stage == state.Proposing { // the proof is of work that was never pushed
		c.Proof = state.TestEvidence{Version: c.Pushed}
	}
	c.Work, c.Turn, c.Approval = c.Pushed, state.TurnRequest{}, state.Approval{}
	advance(c, roundDropped)
}

// End gives a change up. A failed round of mending does not cost it its proposal:
// that stays as it was, for a person to judge.
func End(c *state.Change, outcome state.Outcome, why string) {
	why = plain.Line(why, DetailBytes)
	c.Turn, c.Approval = state.TurnRequest{}, state.Approval{}
	inRound := Mending(c) || c.Pushed.Head != "" && c.Stage == state.Proposing
	if inRound && (outcome == state.Failed || outcome == state.Abandoned) {
		// A reply with no edit, as to a question, leaves the conversation fit for another round.
		if c.Stage != state.Testing || !AsProposed(c) {
			c.Rounds = max(c.Rounds, roundsAllowed(c))
		}
		c.Unresolved = plain.Line("A round of mending came to nothing: "+why, DetailBytes)
		DropRound(c)
		return
	}
	c.Outcome, c.Reason = outcome, why
	advance(c, givenUp)
}

// Closed records that a change has ended unmerged, and has no open proposal.
func Closed(c *state.Change, outcome state.Outcome, why string) {
	c.Outcome, c.Reason = outcome, why
	advance(c, closed)
}

// Merged records that a change is on the default branch.
func Merged(c *state.Change, commit string, now time.Time) {
	c.MergedAt = now
	c.AutoMerge = c.AutoMerge && c.Merging // otherwise a person merged it
	c.Commit, c.Outcome, c.Reason = commit, state.Merged, ""
	c.Approval, c.Turn, c.Merging, c.MergeQueued = state.Approval{}, state.TurnRequest{}, false, false
	advance(c, merged)
}

// Deployed records that a change's deploy is over, or that it has none.
func Deployed(c *state.Change) { advance(c, deployed) }

// Verified records the health check after a merge. Only a merge that no person approved raises the alarm.
func Verified(c *state.Change, found Health) {
	broken := plain.Line(found.Broken, DetailBytes/2)
	c.Doubt = plain.Line(found.Doubt, TitleBytes)
	switch {
	case broken != "" && c.AutoMerge:
		c.Alarm = broken
		advance(c, healthBroken)
	case c.Deploy.Failure != "" && !c.Deploy.Declined:
		last := c.Deploy
		c.Deploy = state.Deploy{Attempt: last.Attempt + 1, Failure: last.Failure, LastRun: max(last.Run, last.LastRun)}
		advance(c, deployFailed)
	default:
		c.Reason = cmp.Or(broken, c.Deploy.Failure)
		advance(c, healthChecked)
	}
}

// Reverted records what came of reverting. The change ends even if that failed, so that the Project halts and a person looks.
func Reverted(c *state.Change, undone state.RevertResult) {
	c.Doubt = cmp.Or(c.Doubt, plain.Line(undone.Doubt, TitleBytes))
	if c.Reason = undone.Summary; undone.Landed {
		c.Outcome = state.Reverted
	}
	advance(c, revertTried)
}
