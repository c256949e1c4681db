package search_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

func blames(c search.Conclusion) (all []string) {
	for _, b := range c.Blames {
		all = append(all, fmt.Sprint(b.Kind, " ", b.Passes, "..", b.Commits[0]))
	}
	return all
}

// count returns how many trials on a commit gave a test an outcome.
func (w *world) count(commit int, test string, outcome search.Outcome) (n int) {
	for _, trial := range w.trials {
		if trial.Commit == id(commit) && trial.Outcomes[test] == outcome {
			n++
		}
	}
	return n
}

func TestWhatASearchConcludes(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(w *world, b *behaviour)
		verdict state.Verdict
		blames  []string
	}{
		"a plain break":           {func(*world, *behaviour) {}, state.Red, []string{"culprit c039..c040"}},
		"with no control":         {func(w *world, _ *behaviour) { w.green = "" }, state.Red, []string{"culprit c039..c040"}},
		"only among the others":   {func(_ *world, b *behaviour) { b.company = true }, state.Red, []string{"culprit c039..c040"}},
		"it needs the others":     {func(_ *world, b *behaviour) { b.needy = 10 }, state.Red, []string{"culprit c039..c040"}},
		"added failing":           {func(_ *world, b *behaviour) { b.added = 40 }, state.Red, []string{"culprit c039..c040"}},
		"added failing long ago":  {func(w *world, b *behaviour) { w.green, b.added = "", 40 }, state.Red, []string{"suspect c039..c040"}},
		"beside a broken build":   {func(w *world, _ *behaviour) { w.unbuilt[39], w.unbuilt[40] = true, true }, state.Red, []string{"range c038..c041"}},
		"it fails on the control": {func(_ *world, b *behaviour) { b.breaks = 0 }, state.Unknown, nil},
		"it has never passed":     {func(w *world, b *behaviour) { w.green, b.breaks = "", 0 }, state.Red, nil},
		"never, and with a sign":  {func(w *world, b *behaviour) { w.green, b.sign = "", true }, state.Unknown, nil},
		"a sign, but it passed":   {func(_ *world, b *behaviour) { b.sign = true }, state.Red, []string{"culprit c039..c040"}},
		"the same commit passed":  {func(w *world, _ *behaviour) { w.green = id(64) }, state.Unknown, nil},
		"an outage that ends":     {func(w *world, b *behaviour) { b.breaks, w.up = never, 22*time.Second }, state.Green, nil},
		"no time to bisect":       {func(w *world, _ *behaviour) { w.budget = 0 }, state.Red, []string{"range c000..c064"}},
		"no time for the proof":   {func(w *world, _ *behaviour) { w.budget = 31 * time.Second }, state.Red, []string{"suspect c039..c040"}},
	} {
		b := brokenAt("a", 40)
		w := newWorld(64, b)
		c.edit(w, b)
		got, _ := w.search()
		assert.Equal(t, c.verdict, got.Verdict, name)
		assert.Equal(t, c.blames, blames(got), name)
	}
}

func TestTheControlRunsBetweenTwoFailuresOfTheHead(t *testing.T) {
	w := newWorld(64, brokenAt("a", 40))
	w.search()
	assert.Equal(t, []string{id(64), id(0), id(64)}, []string{w.trials[0].Commit, w.trials[1].Commit, w.trials[2].Commit})
	assert.True(t, w.trials[1].Alone && w.trials[2].Alone)
}

func TestACulpritFailsFiveTimesAndItsParentPassesAsOften(t *testing.T) {
	w := newWorld(64, brokenAt("a", 40))
	w.search()
	assert.GreaterOrEqual(t, min(w.count(40, "a", search.Failed), w.count(39, "a", search.Passed)), 5)
	whole := 0
	for _, trial := range w.trials[1:] {
		if !trial.Alone {
			whole++
		}
	}
	assert.Equal(t, 2, whole, "the whole suite runs once on each")
}

func TestAKnownFlakeNeedsALongerStreak(t *testing.T) {
	w := newWorld(64, brokenAt("a", 40))
	w.flaky = []state.Flake{{Name: "a", Runs: 1000, Failures: 500}}
	c, _ := w.search()
	require.Equal(t, []string{"culprit c039..c040"}, blames(c))
	assert.GreaterOrEqual(t, w.count(64, "a", search.Failed), 11, "0.526 to that power is under 1 in 1,000")
	assert.GreaterOrEqual(t, w.count(40, "a", search.Failed), 15, "and to that, under 1 in 10,000")
}

func TestASlowSuiteBuildsItsStreakOverSeveralSearches(t *testing.T) {
	w := newWorld(64, brokenAt("a", 40))
	w.flaky, w.noFilter, w.whole = []state.Flake{{Name: "a", Runs: 1000, Failures: 500}}, true, 12*time.Minute
	var verdicts []state.Verdict
	for range 3 {
		c, _ := w.search()
		verdicts = append(verdicts, c.Verdict)
	}
	assert.Equal(t, []state.Verdict{state.Unknown, state.Unknown, state.Red}, verdicts, "it needs 11 failures, and an hour has 4")
}

func TestAPassInAnEarlierSearchStands(t *testing.T) {
	w := newWorld(64, brokenAt("a", 40))
	w.trials = []search.Trial{{Step: search.Step{Commit: id(40)}, Search: "earlier", Outcomes: map[string]search.Outcome{"a": search.Passed}}}
	c, _ := w.search()
	for _, b := range c.Blames {
		assert.NotContains(t, b.Commits, id(40))
	}
	assert.True(t, c.Interrupted, "it fails now where it has passed, so nothing is proved")
}

func TestAHangIsBisectedUnderAShorterLimit(t *testing.T) {
	in := search.Input{
		Head: "c", Green: "a", Parents: map[string][]string{"c": {"b"}, "b": {"a"}}, Failures: []search.Failure{{Name: search.TimeLimit}},
		Timeout: 300 * time.Second, Budget: time.Hour,
	}
	run := func(passTakes time.Duration) (c search.Conclusion, whole int) {
		in.Trials = nil
		for step := (&search.Step{Commit: "c"}); step != nil; c, step = search.Next(in) {
			trial := search.Trial{Step: *step, Outcomes: map[string]search.Outcome{search.TimeLimit: search.Failed}}
			if step.Commit == "a" {
				trial.Outcomes[search.TimeLimit], trial.Ran = search.Passed, passTakes
			} else if step.Limit == 0 {
				whole++
			}
			in.Trials = append(in.Trials, trial)
		}
		return c, whole
	}
	c, whole := run(5 * time.Second)
	assert.Equal(t, []string{"culprit a..b"}, blames(c))
	assert.Equal(t, 2, whole, "the head and the culprit each get the whole time once")
	c, _ = run(200 * time.Second)
	assert.Equal(t, state.Unknown, c.Verdict, "a suite that has grown slow is nobody's fault")
}

func TestTheFixOfAFlakeMustOutlastItsOldRate(t *testing.T) {
	assert.Equal(t, 90, search.PassesNeeded(state.Flake{Runs: 100, Failures: 5}))
	assert.Equal(t, 20, search.PassesNeeded(state.Flake{Runs: 2, Failures: 1}))
}
