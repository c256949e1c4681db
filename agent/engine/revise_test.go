package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
)

var proposedVersion = state.Version{Base: "base", Patch: "one.patch", Head: "head", Message: "one.json"}

func rigAskingToMerge() (*rig, *state.TrackedChange) {
	r, ids := rigWithChanges(1)
	r.move(ids[0], func(c *state.Change) {
		c.Stage, c.Work, c.Pushed, c.Subject = state.Following, proposedVersion, proposedVersion, "Add, not subtract"
		c.Approval = state.Approval{ID: "q", Kind: state.ApproveMerge}
	})
	return r, r.Change(ids[0])
}

func (r *rig) revise(id, text string) state.Note {
	r.apply(state.Event{Revise: &state.Answer{ID: id, By: "maya", Reason: text, Request: "mine"}})
	return r.lastNote()
}

func TestFeedbackGoesToTheJournalAndCostsNoConfidence(t *testing.T) {
	r, c := rigAskingToMerge()
	before, text := r.Domain(c.Action.Domain).Confidence, "Use cents.\n"+strings.Repeat("x", 4000)
	for _, id := range []string{c.ID, "q", c.Action.ID} {
		note := r.revise(id, text)
		assert.False(t, note.Refused, note.Text)
		assert.Equal(t, []string{id, "mine"}, []string{note.About, note.Request})
	}
	assert.Equal(t, state.Answer{ID: c.ID, By: "maya", Reason: text, At: r.now, Revision: 3}, r.Journal[len(r.Journal)-1].Answer.Answer)
	assert.Less(t, jsonSize(c), 1000)
	assert.Equal(t, before, r.Domain(c.Action.Domain).Confidence)
	assert.Equal(t, []string{c.ID}, r.SentBack())
	assert.True(t, r.say("q", true, "").Refused, "the head that was sent back takes no yes")
}

func TestWhatCannotBeRevisedSaysWhy(t *testing.T) {
	for why, given := range map[string]func(*state.Change){
		"no author":      func(c *state.Change) { c.Scripted = true },
		"being merged":   func(c *state.Change) { c.Merging = true },
		"already merged": func(c *state.Change) { c.Stage, c.Commit = state.Verifying, "abc" },
		"already failed": func(c *state.Change) { c.Stage, c.Outcome = state.Done, state.Failed },
	} {
		r, c := rigAskingToMerge()
		r.move(c.ID, given)
		note := r.revise(c.ID, "Again.")
		assert.True(t, note.Refused && note.Request == "mine", why)
		assert.Contains(t, note.Text, why)
	}
	r, c := rigAskingToMerge()
	assert.Contains(t, r.revise("", "Again.").Text, "no open change")
	assert.True(t, r.revise(c.ID, " ").Refused)
	assert.True(t, r.revise(c.ID, strings.Repeat("x", FeedbackBytes+1)).Refused)
	assert.Zero(t, c.Orders.Revisions)
}

func TestARevisionIsHeardInEachStageAndUsesNoRound(t *testing.T) {
	orders := state.Orders{Revisions: 2}
	for _, stage := range []state.Stage{state.Writing, state.Testing, state.Proposing, state.Following, state.Retesting} {
		for _, rounds := range []int{0, MaxRounds} {
			c := state.Change{
				Stage: stage, Pushed: proposedVersion, Rounds: rounds, Cursor: state.Cursor{Turn: 4, Calls: 2, Done: 1},
				Approval: state.Approval{ID: "q"}, Consent: state.Consent{Head: "head", Direct: true},
			}
			require.True(t, RevisionDue(&c, orders), stage)
			Revised(&c, orders.Revisions)
			assert.Equal(t, state.Writing, c.Stage)
			assert.Equal(t, state.Cursor{Turn: 4, Calls: 2, Done: 2, Since: 4}, c.Cursor)
			assert.Equal(t, MaxRounds-rounds, roundsAllowed(&c)-c.Rounds)
			assert.Empty(t, c.Approval.ID+c.Consent.Head)
			assert.False(t, RevisionDue(&c, orders))
		}
	}
	assert.False(t, RevisionDue(&state.Change{Stage: state.Starting}, orders))
	assert.False(t, RevisionDue(&state.Change{Stage: state.Proposing}, orders), "a push is seen through first")
}

func TestApproveTakesAChangesID(t *testing.T) {
	r, c := rigAskingToMerge()
	assert.Contains(t, r.notices(), "Approval needed: Add, not subtract")
	assert.Equal(t, "changes/"+c.ID+"/one.json", r.Outbox[len(r.Outbox)-1].Message)
	assert.True(t, r.say(c.Action.ID, true, "").Refused)
	note := r.say(c.ID, true, "")
	assert.False(t, note.Refused)
	assert.Equal(t, c.ID, note.About)
	assert.Equal(t, "q", c.Orders.Answer.ID)
	assert.True(t, r.say(c.ID, true, "").Refused, "it has no question left")
}

func TestGivingUpReachesAPersonOnceAndIsNotRetried(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.Outbox = nil
	r.move(ids[0], func(c *state.Change) {
		c.Cursor.Turn = 1
		GaveUp(c, "The test is wrong")
		Closed(c, c.Outcome, c.Reason)
	})
	action := r.Change(ids[0]).Action.ID
	assert.Equal(t, state.GivenUp, r.Action(action).Status)
	assert.Equal(t, 1, strings.Count(fmt.Sprint(r.Outbox), "The test is wrong"))
	assert.Contains(t, strings.Join(forYou(r.State, r.now), " "), "The test is wrong. `ooda show")

	r.say(action, true, "")
	assert.NotContains(t, strings.Join(forYou(r.State, r.now), " "), "The test is wrong")
	assert.Equal(t, ids[0], r.Change(r.work(action)).Action.LastChange)
}
