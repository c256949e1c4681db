package engine

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

var culprit = state.Blame{Kind: state.Culprit, Commits: []string{"c0ffee0000000"}, Passes: "beef", Subject: "Tidy up", Author: "A developer", Why: "it failed"}

// fail runs a cycle that sees a failure on a new head, and whose chain asks for a change. It returns that change's id.
func (r *rig) fail(head string, noAuthor string) string {
	r.head = head
	r.begin()
	r.NoAuthor = noAuthor
	report := state.Report{Commit: head, Verdict: state.Unknown, Search: "search-" + head, Partial: true}
	r.apply(state.Event{Reported: &state.Reported{Domain: coverage, Skill: CheckTests, Report: report}})
	id := r.changeID()
	r.apply(state.Event{Requested: &state.ChangeRequest{Change: id, Skill: DevCycle, Domain: coverage}})
	r.apply(state.Event{Ended: &state.Decision{Choice: state.Choice{Domain: coverage}, Result: state.Succeeded, Runs: []state.Run{{Skill: CheckTests, Result: state.Succeeded}}}})
	return id
}

func (r *rig) searchSays(report state.Report, done bool) {
	report.Commit = r.Search.Commit
	r.apply(state.Event{Searched: &state.SearchProgress{ID: r.Search.ID, Done: done, Reported: &state.Reported{Domain: coverage, Skill: CheckTests, Report: TrimReport(report)}}})
}

func redSoFar() state.Report {
	report := redTests("tests:1")
	report.Findings, report.Partial, report.Breakage = nil, true, &state.Breakage{Tests: []string{"adds"}, Assertion: "got 1, want 2"}
	return report
}

func redWithCulprit(revert bool) state.Report {
	report := redTests("tests:1")
	report.Breakage = &state.Breakage{Tests: []string{"adds"}, Assertion: "got 1, want 2", Blames: []state.Blame{culprit}}
	if revert {
		report.Findings = append(report.Findings, sourced(state.Origin{Source: "revert:1", MendsTests: true, Reverts: culprit.Commits[0]}).Findings...)
	}
	return report
}

func (r *rig) wait(d time.Duration) {
	r.now = r.now.Add(d)
	r.apply(state.Event{})
}

func (r *rig) mendItself(id string) {
	r.move(id, func(c *state.Change) { c.PushedAt, c.Spent = r.now, 700 })
	r.move(id, func(c *state.Change) { c.AutoMerge = true })
	r.finish(id, state.Merged)
	r.head = "commit-" + id
	r.win(coverage, state.Report{Commit: r.head, Verdict: state.Green})
}

func (r *rig) journal(kind string) []state.Entry {
	return slices.DeleteFunc(slices.Clone(r.Journal), func(e state.Entry) bool { return !strings.HasPrefix(e.Key, kind+":") })
}

func onRed(policy string) func(*config.Config) {
	return func(cfg *config.Config) { cfg.OnRed = policy }
}

func TestAnIncidentThatMendsItselfTakesTwoMessages(t *testing.T) {
	r := newRig()
	id := r.fail("h1", "")
	assert.Equal(t, state.Unknown, MainOf(r.State).Verdict, "one failure is no verdict")
	r.searchSays(redSoFar(), false)
	r.wait(messageWait - time.Second)
	assert.True(t, r.Red() && len(r.Outbox)+len(r.Changes) == 0, "nothing is told or paid for before the search ends")

	r.searchSays(redWithCulprit(false), true)
	assert.Equal(t, culprit.Commits[0], MainOf(r.State).Culprit)
	assert.Regexp(t, `(?s)^Culprit: c0ffee0 "Tidy up" by A developer.*got 1, want 2.*git revert c0ffee`, r.Outbox[0].Body)
	require.NotNil(t, r.Change(id), "the cycle's request is granted now")
	r.mendItself(id)
	assert.Equal(t, []string{"Tests are red", "Recovered: the tests are green"}, r.notices())
	assert.Contains(t, r.Outbox[1].Body, "change "+id)

	require.Len(t, r.journal("incident"), 1)
	incident := r.journal("incident")[0].Incident
	assert.True(t, incident.End.After(incident.Start) && incident.Cost == 700 && incident.Blames[0].Kind == state.Culprit)
	assert.Len(t, r.journal("outcome"), 1)
}

func TestTheFirstMessageWaitsFiveMinutesAtMost(t *testing.T) {
	r := newRig()
	id := r.fail("h1", "")
	r.searchSays(redSoFar(), false)
	r.wait(messageWait)
	r.wait(messageWait)
	assert.Contains(t, r.Outbox[0].Body, "The search for the culprit goes on")
	r.searchSays(redWithCulprit(false), true)
	r.mendItself(id)
	assert.Equal(t, []string{"Tests are red", "Culprit found", "Recovered: the tests are green"}, r.notices())
}

func TestMoreCommitsOnARedBranchBringNoMessage(t *testing.T) {
	r := newRig(atLevel(1))
	for _, head := range []string{"h1", "h2", "h3"} {
		r.fail(head, "")
		r.searchSays(redSoFar(), false)
		r.wait(time.Minute)
		r.searchSays(redWithCulprit(false), true)
	}
	assert.Equal(t, []string{"Tests are red"}, r.notices())
	assert.Empty(t, r.Changes)
}

func TestAnAmendedCulpritIsToldAgain(t *testing.T) {
	r := newRig(atLevel(1))
	for _, commit := range []string{"c0ffee0000000", "decaf00000000"} {
		report := redWithCulprit(false)
		report.Breakage.Blames[0].Commits = []string{commit}
		r.fail(commit, "")
		r.searchSays(report, true)
	}
	assert.Equal(t, []string{"Tests are red", "Culprit found"}, r.notices())
}

func TestAHeadThatMovedDuringTheSearchIsNotCalledRed(t *testing.T) {
	r := newRig(atLevel(1))
	r.fail("h1", "")
	report := redWithCulprit(false)
	report.Commit = "h1"
	r.apply(state.Event{Searched: &state.SearchProgress{ID: r.Search.ID, Done: true, Head: "h2", Reported: &state.Reported{Domain: coverage, Skill: CheckTests, Report: report}}})
	assert.Equal(t, state.Unknown, MainOf(r.State).Verdict)
	assert.Contains(t, fmt.Sprint(r.Outbox), "has moved on to h2")
}

func TestARevertWithNothingToUndoIsNeitherQueuedAgainNorAdvised(t *testing.T) {
	r := newRig(onRed(config.OnRedRevert))
	id := r.fail("h1", "")
	r.searchSays(redWithCulprit(true), true)
	r.finish(id, state.Superseded)
	report := redWithCulprit(true)
	report.Commit = "h1"
	r.win(coverage, report)
	assert.False(t, slices.ContainsFunc(r.Actions, func(a state.Action) bool { return a.Open() && a.Reverts != "" }))
	assert.Empty(t, RevertCommands(state.Status{Level: config.Autonomous, Incident: r.Incident, Actions: r.Actions}))
}

func TestAFailureThatProvesFlakyLeavesNoTrace(t *testing.T) {
	r := newRig()
	r.fail("h1", "")
	r.searchSays(redSoFar(), false)
	r.searchSays(state.Report{Verdict: state.Green, Flaky: []state.Flake{{Name: "adds", Runs: 9, Failures: 4, LastFailed: r.now}}}, true)
	r.wait(time.Hour)
	assert.True(t, !r.Red() && r.Incident == nil && len(r.Outbox)+len(r.Changes)+len(r.journal("incident")) == 0)
	assert.Len(t, StatusOf(r.State, r.now).Flaky, 1)
	assert.Empty(t, StatusOf(r.State, r.now.AddDate(0, 0, 31)).Flaky)
}

func TestASearchEndsWhenTheHeadIsGreenOrMoves(t *testing.T) {
	r := newRig()
	r.fail("h1", "")
	r.fail("h2", "")
	r.apply(state.Event{Searched: &state.SearchProgress{ID: "search-h1", Done: true}})
	assert.Equal(t, "h2", r.Search.Commit, "what the old search says is ignored")
	r.win(coverage, state.Report{Commit: "h3", Verdict: state.Green})
	assert.Nil(t, r.Search)
}

func TestASearchThatStopsIsToldOnceAndTriedAgain(t *testing.T) {
	for outage, want := range map[bool][]string{true: nil, false: {"Tests could not be judged"}} {
		r := newRig()
		for range 2 {
			r.fail("h1", "")
			r.apply(state.Event{Searched: &state.SearchProgress{ID: r.Search.ID, Done: true, Failure: "no disk", Outage: outage}})
		}
		assert.Equal(t, want, r.notices())
		assert.Contains(t, MainOf(r.State).Cause, "no disk")
		assert.Zero(t, r.Failures, "it counts toward no breaker")
		assert.Empty(t, r.Domain(coverage).Commit, "the head counts as untested")
	}
}

func TestTheHaltForQuietWaitsForASearch(t *testing.T) {
	r := newRig(func(cfg *config.Config) { cfg.Saturation.AutoHalt, cfg.Saturation.HaltThreshold = true, 1 })
	r.fail("h1", "")
	assert.False(t, r.Halt.On())
	r.searchSays(state.Report{Verdict: state.Green}, true)
	assert.True(t, r.Halt.On())
}

func TestOnRedOrdersTheFixAndTheRevert(t *testing.T) {
	const fix, revert = "a1", "a2"
	for name, c := range map[string]struct{ onRed, noAuthor, first, next string }{
		"the fix, then the revert": {config.OnRedFixThenRevert, "", fix, revert},
		"no author":                {config.OnRedFixThenRevert, "no model is set", revert, ""},
		"the revert, then the fix": {config.OnRedRevert, "", revert, fix},
		"never a revert":           {config.OnRedFix, "", fix, ""},
	} {
		r := newRig(onRed(c.onRed), func(cfg *config.Config) { cfg.Confidence.RejectPenalty = 0 })
		id := r.fail("h1", c.noAuthor)
		r.searchSays(redWithCulprit(true), true)
		change := r.Change(id)
		assert.Equal(t, c.first, change.Action.ID, name)
		assert.Equal(t, c.first == revert, change.Scripted, name)
		assert.Empty(t, workable(r.State, r.now), "%s: the other waits", name)

		r.finish(id, state.Rejected)
		next := ""
		if work := workable(r.State, r.now); len(work) > 0 {
			next = work[0].ID
		}
		assert.Equal(t, c.next, next, name)
	}
}

func TestAHeadWhoseCIIsRunningIsLookedAtAgainFirst(t *testing.T) {
	r := newRig()
	r.head = "h1"
	r.win(health, state.Report{})
	r.win(backlog, state.Report{})
	pending := state.Report{Commit: "h1", Pending: "h1", Verdict: state.Unknown, Partial: true}
	r.win(coverage, pending)
	assert.Equal(t, coverage, r.choose().Domain)
	r.win(coverage, pending)
	assert.Equal(t, health, r.choose().Domain, "a CI that never ends does not take every cycle")
}

func TestAnswersAndSpendAreRecordedWithTheirKeys(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.askTurn(ids[0], 500, 1)
	r.spend(ids[0], 300)
	r.apply(state.Event{Answer: &state.Answer{ID: ids[0], By: "first", Reason: "no"}})
	r.apply(state.Event{Answer: &state.Answer{ID: ids[0], By: "second"}})
	require.Len(t, r.journal("answer"), 1, "one that is refused is no answer")
	assert.Equal(t, []string{ids[0], "first"}, []string{r.journal("answer")[0].Answer.Change, r.journal("answer")[0].Answer.By})
	require.Len(t, r.journal("spend"), 1)
	assert.Equal(t, r.Totals.Spent, r.journal("spend")[0].Spend.Amount)
}
