package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

func judged(commit string, verdict state.Verdict) state.Report {
	report := state.Report{}
	switch verdict {
	case state.Red:
		report = redTests("tests:a")
	case state.Unknown:
		report.Partial, report.Cause = true, "setup_command failed"
		report.Alerts = []state.Alert{{Severity: state.Warning, Type: "test_setup"}}
	}
	report.Commit, report.Verdict = commit, verdict
	return report
}

func (r *rig) test(commit string, verdict state.Verdict) {
	r.head = commit
	r.win(coverage, judged(commit, verdict))
}

func (r *rig) main() state.Main { return StatusOf(r.State, r.now).Main }

func TestAVerdictHoldsOnlyForTheCommitThatWasTested(t *testing.T) {
	r := newRig()
	assert.Equal(t, state.Main{Verdict: state.Unknown, Suspects: []string{}, Cause: "It has not been tested yet."}, r.main())

	r.test("one", state.Green)
	assert.Equal(t, state.Main{Commit: "one", Verdict: state.Green, Suspects: []string{}}, r.main())
	assert.Equal(t, state.Green, r.Log[0].Main.Verdict)

	r.head = "two"
	r.win(health, state.Report{})
	assert.Equal(t, "unknown at two. It has not been tested since it moved from one, which was green.", r.main().String())
}

func TestAMergeDuringACycleOutranksTheCyclesVerdict(t *testing.T) {
	r := newRig()
	r.order("work")
	change := r.work(r.ids(state.Pending)[0])
	r.head = "before"
	r.apply(state.Event{Began: true})
	r.now = r.now.Add(time.Second)
	r.finish(change, state.Merged)
	r.apply(state.Event{Oriented: new(Orient(r.State, r.cfg, r.survey()))})
	r.apply(state.Event{Reported: &state.Reported{Domain: coverage, Skill: CheckTests, Report: judged("before", state.Green)}})

	assert.Equal(t, "commit-"+change, r.main().Commit)
	assert.Equal(t, state.Unknown, r.main().Verdict)
}

func TestAnUnknownVerdictNamesItsCause(t *testing.T) {
	t.Run("no cycle runs the tests", func(t *testing.T) {
		r := newRig(atLevel(0))
		r.head = "one"
		r.win(health, state.Report{})
		assert.Contains(t, r.main().Cause, "level 0 leaves it out")
	})
	for name, d := range map[string]state.Decision{
		"the cycle timed out": {Choice: state.Choice{Skill: CheckTests}, Result: state.TimedOut, Reason: "the reason"},
		"an outage":           {Result: state.Skipped, Runs: []state.Run{{Skill: CheckTests, Result: state.Skipped, Summary: "the reason"}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig()
			r.test("one", state.Green)
			r.head = "two"
			r.begin()
			r.end(d)
			assert.Equal(t, "unknown at two. The tests did not run to their end: the reason", r.main().String())
		})
	}
}

func TestAStateWithNoVerdictHasItsHeadTestedFirst(t *testing.T) {
	r := newRig()
	r.test("one", state.Green)
	r.Branch = state.Branch{}

	assert.Equal(t, state.Unknown, r.main().Verdict)
	assert.InDelta(t, float64(config.Default().Scoring.HoursIfNeverRun), r.scoreOf(coverage).Hours, 0)
}

func TestOnlyGreenIsARecovery(t *testing.T) {
	r := newRig()
	r.test("one", state.Red)
	r.test("two", state.Unknown)
	r.test("three", state.Unknown)
	r.win(coverage, state.Report{Commit: "three", Verdict: state.Unknown, Cause: "only flaky tests fail"})
	assert.Equal(t, []string{"Tests are red", "Tests could not be judged"}, r.notices())
	assert.Equal(t, "The default branch is unknown at two. setup_command failed. Run `ooda recheck` once that is mended.", r.Outbox[1].Body)

	r.test("four", state.Green)
	r.test("five", state.Green)
	assert.Equal(t, []string{"Recovered: the tests are green"}, r.notices()[2:])
}

func TestARecoveryInACloneThatDiffersFromOriginSaysSo(t *testing.T) {
	r := newRig()
	r.test("one", state.Red)
	o := r.survey()
	o.Head, o.Drift = "two", "It is 1 commit ahead."
	r.apply(state.Event{Oriented: new(Orient(r.State, r.cfg, o))})
	r.apply(state.Event{Reported: &state.Reported{Domain: coverage, Skill: CheckTests, Report: state.Report{Commit: "two", Verdict: state.Green}}})
	assert.Equal(t, "Recovered: the tests are green, in this clone only", r.notices()[1])
	assert.Contains(t, r.Outbox[1].Body, o.Drift)
	assert.Contains(t, StatusOf(r.State, time.Time{}).Warnings, o.Drift)
}

func TestAFailingTestThatGoesIsNoRecovery(t *testing.T) {
	r := newRig()
	r.test("one", state.Red)
	gone := state.Alert{Severity: state.Warning, Type: state.AlertTestsGone, Detail: "TestA went"}
	r.win(coverage, state.Report{Commit: "two", Verdict: state.Green, Alerts: []state.Alert{gone}})
	r.test("three", state.Green)
	assert.Equal(t, []string{"Tests are red", "Failing tests no longer run"}, r.notices())
}

func TestRecheck(t *testing.T) {
	request := func(r *rig, id string) { r.apply(state.Event{Recheck: &id}) }

	t.Run("waits for the cycle, queues the fix and starts no change", func(t *testing.T) {
		r := newRig()
		r.begin()
		request(r, "a")
		request(r, "a")
		_, due := RecheckDue(r.State)
		assert.False(t, due)
		r.end(state.Decision{Result: state.Idle})
		serial, due := RecheckDue(r.State)
		require.True(t, due)

		request(r, "later")
		reported := state.Reported{Domain: coverage, Skill: CheckTests, Report: judged("one", state.Red)}
		r.apply(state.Event{Rechecked: &state.Rechecked{Serial: serial, StartedAt: r.now, Head: "one", Reported: &reported}})

		assert.Equal(t, state.Red, r.main().Verdict)
		assert.Len(t, r.Notes, 1)
		assert.Equal(t, "a", r.lastNote().About)
		assert.Len(t, r.Rechecks, 1, "a request made during the run gets a run of its own")
		assert.Len(t, r.ids(state.Pending), 1)
		assert.Empty(t, r.Changes)
		assert.Equal(t, 1, r.CycleCount)
	})
	t.Run("that cannot run leaves no green behind", func(t *testing.T) {
		r := newRig()
		r.test("one", state.Green)
		request(r, "a")
		r.apply(state.Event{Rechecked: &state.Rechecked{Serial: r.Serial, Failure: "no network"}})
		assert.Equal(t, "unknown at one. The tests could not be run: no network", r.main().String())
	})
	t.Run("is refused while halted", func(t *testing.T) {
		r := newRig()
		r.apply(state.Event{Halt: new("stop")})
		request(r, "a")
		assert.True(t, r.lastNote().Refused)
		assert.Empty(t, r.Rechecks)
	})
}
