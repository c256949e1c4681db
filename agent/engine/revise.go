package engine

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// FeedbackBytes bounds one comment on a change, whether it comes by the forge or by `revise`.
const FeedbackBytes = 4 << 10

// RevisionRefusal returns why a text cannot be feedback, or "".
func RevisionRefusal(text string) string {
	if size := len(strings.TrimSpace(plain.Text(text))); size == 0 || size > FeedbackBytes {
		return fmt.Sprintf("say what should change, in 1 to %d bytes", FeedbackBytes)
	}
	return ""
}

// revise sends a change back to its author. The text goes to the journal, and the orders only count it.
func (p update) revise(a state.Answer) {
	defer p.replyTo(a.Request)
	c := state.Find(p.Changes, func(c state.TrackedChange) bool { return c.Named(a.ID) })
	if refusal := cmp.Or(whyNotRevisable(cmp.Or(c, p.Change(a.ID)), a.ID), RevisionRefusal(a.Reason)); refusal != "" {
		p.refuse(a.ID, "%s", refusal)
		return
	}
	c.Orders.Revisions++
	c.Orders.Serial++
	p.markMoved(c)
	by := answerer(a.By)
	text := strings.TrimSpace(plain.Text(a.Reason))
	p.recordAnswer(state.Answer{ID: c.ID, By: by, Reason: text, At: p.now, Revision: c.Orders.Revisions}, c.ID, c.StartedAt)
	p.note(a.ID, "sent change %s back to its author", c.ID)
}

func whyNotRevisable(c *state.TrackedChange, id string) string {
	switch {
	case c == nil:
		return fmt.Sprintf("%q is no open change: `ooda status` lists them", id)
	case !c.Open() || c.Commit != "" || c.Orders.Stop != "" || c.Stage == state.Closing:
		return fmt.Sprintf("change %s is already %s: `ooda task` asks for a new one", c.ID, cmp.Or(c.Outcome, c.Orders.Stop, state.Merged))
	case !c.Editable():
		return fmt.Sprintf("change %s is a revert or a skill's own edit, so it has no author to go back to: approve or reject it", c.ID)
	case c.Merging && !c.MergeQueued:
		return fmt.Sprintf("change %s is being merged: look again with `ooda show %[1]s`", c.ID)
	}
	return ""
}

// RevisionDue reports whether a change is to go back to its author before its next step.
// Its brief comes first, and so does a push that may have happened.
func RevisionDue(c *state.Change, orders state.Orders) bool {
	switch c.Stage {
	case state.Writing, state.Testing, state.Following, state.Retesting:
		return orders.Revisions > c.Revised
	case state.Proposing:
		return orders.Revisions > c.Revised && c.Approval.ID != ""
	}
	return false
}

// Revised records that the author has been told the feedback up to a revision. No yes or open question outlives that.
func Revised(c *state.Change, revision int) {
	if c.Stage == state.Proposing { // the proof is of work that may never be pushed
		c.Proof = state.TestEvidence{Version: c.Pushed}
	}
	c.Rounds += revision - c.Revised - 1 // answerFeedback adds one more, so that Rounds gains as much as roundsAllowed
	c.Revised, c.Approval, c.Consent = revision, state.Approval{}, state.Consent{}
	answerFeedback(c)
}
