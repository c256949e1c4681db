package engine

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

func TestOnlyMergesAndRejectionsMoveConfidence(t *testing.T) {
	steps := map[state.Outcome]units.Confidence{state.Merged: 10, state.Rejected: -20}
	outcomes := []state.Outcome{state.Merged, state.Merged, state.Rejected, state.Superseded, state.Failed, state.Abandoned}
	seen := map[units.Confidence]bool{}
	for seed := range uint64(10) {
		random, r, want := rand.New(rand.NewPCG(seed, 0)), newRig(), units.Confidence(70)
		for _, title := range numbered(60) {
			r.win(backlog, found(title))
			action := r.ids(state.Pending)[0]
			r.say(action, true, "")
			id, outcome := r.work(action), outcomes[random.IntN(len(outcomes))]
			r.finish(id, outcome)
			r.finish(id, outcome)
			want = min(max(want+steps[outcome], 10), 100)
			seen[want] = true
			require.Equal(t, map[string]units.Confidence{backlog: want, health: 70, coverage: 70, state.Implementation: 70}, r.Confidences(), "seed %d", seed)
		}
	}
	assert.True(t, seen[10] && seen[100], "both clamps were met")
}

func TestAMergeCountsOnceWhileItsChangeGoesOn(t *testing.T) {
	r, ids := rigWithChanges(1)
	stale := r.Change(ids[0]).Change
	r.move(ids[0], func(c *state.Change) { c.Commit = "abc" })
	r.apply(state.Event{Progress: &stale})
	assert.True(t, r.say(ids[0], false, "").Refused)
	r.finish(ids[0], state.Merged)
	assert.EqualValues(t, 80, r.Domain(backlog).Confidence)
	assert.Equal(t, 1, r.Totals.Merged)
}

func TestUnderTheThresholdOnlyApprovedActionsRun(t *testing.T) {
	r := newRig()
	r.win(backlog, found(numbered(5)...))
	r.finish(r.work("a1"), state.Merged)
	r.finish(r.work("a2"), state.Rejected)
	assert.Empty(t, WhyBlocked(r.State, *r.Action("a3")), "0.7 + 0.1 - 0.2 is exactly the threshold")
	r.move(r.work("a3"), func(c *state.Change) { c.Stage, c.Outcome, c.Reason = state.Done, state.Rejected, "too clever" })
	assert.Contains(t, r.Domain(backlog).Rejections, "job 2: too clever")
	assert.Nil(t, r.Change(r.work("a4")))
	assert.Contains(t, strings.Join(StatusOf(r.State, r.now).Warnings, " "), "Confidence in backlog is 0.40")

	r.win(backlog, found(numbered(6)...))
	assert.Equal(t, []string{"a4", "a5", "a6"}, r.ids(state.Pending), "it still queues")
	r.say("a4", true, "")
	r.finish(r.work("a4"), state.Merged)
	assert.EqualValues(t, 50, r.Domain(backlog).Confidence)
}

func TestChangesACycleAndChangesOpenAreCapped(t *testing.T) {
	r := newRig()
	r.win(backlog, found(numbered(12)...))
	r.begin()
	r.request("a1")
	r.request("a2")
	r.end(state.Decision{})
	assert.Len(t, r.Changes, 1)
	workAll := func() int {
		for _, action := range r.ids(state.Pending) {
			r.work(action)
		}
		return len(r.OpenChanges())
	}
	assert.Equal(t, 3, workAll())
	r.configure(func(cfg *config.Config) { cfg.Safety.MaxOpenPRs = 100 })
	assert.Equal(t, maxOpenChanges, workAll())
}

func TestWhileTheBaseIsRedOnlyItsFixIsWorkedOnUnasked(t *testing.T) {
	r := newRig()
	r.win(backlog, found("A feature"))
	r.win(coverage, redTests("tests:1"))
	r.order("mine")
	assert.Nil(t, r.Change(r.work("a1")))
	assert.NotNil(t, r.Change(r.work("a2")))
	assert.NotNil(t, r.Change(r.work("a3")))
}

// edit runs a cycle in which the backlog's skill makes a diff, or with "" none, and returns its change.
func (r *rig) edit(diff string) *state.TrackedChange {
	reported, id := state.Reported{Domain: backlog, Writes: true}, r.changeID()
	if diff != "" {
		reported.Edit = &state.Edit{Change: id, Title: "Format", Source: EditSource + diff}
	}
	r.winWith(reported)
	return r.Change(id)
}

func TestADiffThatIsOpenOrRejectedIsNotProposedAgain(t *testing.T) {
	r := newRig(func(cfg *config.Config) { cfg.Confidence.RejectPenalty = 0 })
	first := r.edit("one").ID
	assert.Nil(t, r.edit("one"))
	r.finish(first, state.Rejected)
	r.edit("")
	assert.Nil(t, r.edit("one"))
	second := r.edit("two").ID
	r.edit("")
	assert.Equal(t, state.Superseded, r.Change(second).Orders.Stop)
}

func TestAWritingSkillRecoversFromLowConfidenceByApproval(t *testing.T) {
	r := newRig()
	r.finish(r.edit("one").ID, state.Rejected)
	assert.Nil(t, r.edit("two"))
	assert.Nil(t, r.edit("three"))
	require.Equal(t, []string{"a2"}, r.ids(state.Pending), "there is one thing to approve")
	r.win(health, state.Report{})

	r.say("a2", true, "")
	choice := r.choose()
	assert.Equal(t, backlog, choice.Domain, "its own skill makes the diff, not the model")
	assert.False(t, choice.Backlog)
	assert.Nil(t, r.Change(r.work("a2")))
	change := r.edit("three")
	require.NotNil(t, change)
	r.finish(change.ID, state.Merged)
	assert.EqualValues(t, 60, r.Domain(backlog).Confidence)
	assert.Equal(t, []string{"a2"}, r.ids(state.Completed))
}

func TestAnApprovedDiffLiftsItsDomainsIntervalForOneRun(t *testing.T) {
	r := newRig(func(cfg *config.Config) {
		domain := cfg.Domains[backlog]
		domain.MinInterval = 24
		cfg.Domains[backlog] = domain
	})
	r.finish(r.edit("one").ID, state.Rejected)
	require.NotEmpty(t, r.scoreOf(backlog).Gate)

	r.say("a1", true, "")
	require.Equal(t, backlog, r.turn(state.Skipped))
	assert.Empty(t, r.scoreOf(backlog).Gate, "an outage does not use the approval up")

	r.win(backlog, state.Report{Partial: true})
	require.Equal(t, []string{"a1"}, r.ids(state.Pending))
	assert.NotEmpty(t, r.scoreOf(backlog).Gate, "a skill that cannot make the diff does not run every cycle")
}

func TestAWaitingDiffIsWithdrawnWhenTheSkillMakesNone(t *testing.T) {
	r := newRig()
	r.win(coverage, redTests("tests:1"))
	r.edit("one")
	r.edit("")
	assert.Equal(t, []string{"a2"}, r.ids(state.Withdrawn))
}

func TestARestartHasOpenChangesStartedAgain(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.apply(state.Event{Launched: ids[0]})
	require.True(t, r.Change(ids[0]).Started)
	PrepareRestart(r.State, 0, r.now)
	assert.False(t, r.Change(ids[0]).Started)
}

func TestEachIncidentIsToldOnce(t *testing.T) {
	r, ids := rigWithChanges(3, everyMinute)
	r.move(ids[0], func(c *state.Change) { c.PushedAt, c.Reasons = r.now, []string{"It is large."} })
	for range 2 {
		r.move(ids[0], func(c *state.Change) { c.Approval.ID = "q" })
	}
	r.move(ids[1], func(c *state.Change) { c.PushedAt = r.now })
	r.finish(ids[1], state.Superseded)
	r.finish(ids[2], state.Failed)
	r.finish(r.work("a3"), state.Failed)
	both := judged("", state.Red)
	both.Alerts = append(both.Alerts, alerting(state.Critical, "a").Alerts...)
	r.win(coverage, both)
	r.win(coverage, both)
	r.win(coverage, state.Report{Verdict: state.Green, Alerts: alerting(state.Critical, "a").Alerts})
	assert.Equal(t, []string{
		"Approval needed: job 0", "Proposed: job 1", "No longer needed: job 1", "Abandoned: job 2",
		"Tests are red", "Critical alert in test_coverage", "Recovered: the tests are green",
	}, r.notices())
	assert.Contains(t, r.Outbox[0].Body, "cost $0.00")
}

func TestOnlyAnImportedDomainOutlivesItsPlaceInTheConfig(t *testing.T) {
	r := newRig()
	r.Domains = map[string]state.Domain{"old": {Confidence: 90}, "theirs": {Imported: true}, health: {Imported: true}}
	r.turn(state.Succeeded)
	assert.NotContains(t, r.Domains, "old")
	assert.Contains(t, r.Domains, "theirs")
	assert.False(t, r.Domain(health).Imported)
}
