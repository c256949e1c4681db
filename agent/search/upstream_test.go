package search_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

func brokenBy(name string, packages ...string) *behaviour {
	b := sound(name)
	b.by = packages
	return b
}

// afterReleases is a world in which eight packages have moved.
func afterReleases(tests ...*behaviour) *world {
	w := newWorld(8, tests...)
	w.moved = strings.Fields("p q r s t u v w")
	return w
}

func claims(c search.Conclusion) (all []string) {
	for _, b := range c.Releases {
		all = append(all, b.Claim())
	}
	return all
}

func TestWhichReleaseASearchNames(t *testing.T) {
	const one = "s 1 to 2 broke a"
	for name, c := range map[string]struct {
		edit    func(w *world, a *behaviour)
		verdict state.Verdict
		claims  []string
		blames  []string
	}{
		"under new commits":       {func(*world, *behaviour) {}, state.Red, []string{one}, nil},
		"on the green commit":     {func(w *world, _ *behaviour) { w.green = id(8) }, state.Red, []string{one}, nil},
		"it needs the others":     {func(_ *world, a *behaviour) { a.needy = 0 }, state.Red, []string{one}, nil},
		"the only one that moved": {func(w *world, _ *behaviour) { w.moved = []string{"s"} }, state.Red, []string{one}, nil},
		"either of two":           {func(_ *world, a *behaviour) { a.by = []string{"q", "v"} }, state.Red, []string{"q 1 to 2 and v 1 to 2 broke a"}, nil},
		"one for two tests":       {func(w *world, _ *behaviour) { w.tests = append(w.tests, brokenBy("b", "s")) }, state.Red, []string{one + ", b"}, nil},
		"one for each test":       {func(w *world, _ *behaviour) { w.tests = append(w.tests, brokenBy("b", "w")) }, state.Red, []string{one, "w 1 to 2 broke b"}, nil},
		"one behind another": {func(w *world, a *behaviour) {
			w.tests = append(w.tests, brokenBy("b", "p"))
			w.tests[1].behind = a
		}, state.Red, []string{one, "p 1 to 2 broke b"}, nil},
		"beside a commit's break":   {func(w *world, _ *behaviour) { w.tests = append(w.tests, brokenAt("b", 3)) }, state.Red, []string{one}, []string{"culprit c002..c003"}},
		"a commit's, as they move":  {func(_ *world, a *behaviour) { a.by, a.breaks = nil, 3 }, state.Red, nil, []string{"culprit c002..c003"}},
		"the old versions fail too": {func(_ *world, a *behaviour) { a.breaks = 0 }, state.Unknown, nil, nil},
		"an outage that ends":       {func(w *world, a *behaviour) { a.by, w.up = nil, 51*time.Second }, state.Green, nil, nil},
		"no time for the proof":     {func(w *world, _ *behaviour) { w.budget = 78 * time.Second }, state.Red, []string{"s 1 to 2 probably broke a"}, nil},
	} {
		a := brokenBy("a", "s")
		w := afterReleases(a)
		c.edit(w, a)
		got, _ := w.search()
		assert.Equal(t, c.verdict, got.Verdict, name)
		assert.Equal(t, c.claims, claims(got), name)
		assert.Equal(t, c.blames, blames(got), name)
		assert.Less(t, len(w.trials), 60, name)
		if c.verdict != state.Green {
			assert.Empty(t, w.flaky, "%s: a pass with old versions is no sign of chance", name)
		}
	}
}

func TestAGuiltyReleaseFailsAndItsOldVersionPassesFiveTimesInTurn(t *testing.T) {
	w := afterReleases(brokenBy("a", "s"))
	c, _ := w.search()
	var turns []search.Outcome
	for _, trial := range w.trials {
		if trial.Commit == id(8) && (len(trial.Held) == 0 || slices.Equal(trial.Held, c.ToPin())) {
			turns = append(turns, trial.Outcomes["a"])
		}
	}
	assert.Equal(t, slices.Repeat([]search.Outcome{search.Failed, search.Passed}, 5), slices.Compact(turns))
}

func TestReleasesThatWereNotToldApartAreNotPinned(t *testing.T) {
	w := afterReleases(brokenBy("a", "s"))
	w.budget = 73 * time.Second
	c, _ := w.search()
	require.Len(t, c.Releases, 1)
	assert.Equal(t, state.Range, c.Releases[0].Kind)
	assert.Contains(t, c.Releases[0].Why, "search.max_minutes")
	assert.Empty(t, c.ToPin())
}

func TestAFlakyTestConvictsNoRelease(t *testing.T) {
	a := sound("a")
	a.rate = 0.7
	w := afterReleases(a)
	for range 500 {
		w.trials, w.flaky = nil, nil
		c, _ := w.search()
		require.Empty(t, c.ToPin())
	}
}
