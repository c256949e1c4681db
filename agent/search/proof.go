package search

import (
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
)

const (
	// leastPairs is how often a culprit must fail, and its parent then pass.
	leastPairs = 5
	// spareTime is for more failures of a culprit, where they are quick, in case the test is flaky and has not shown it.
	spareTime = 10 * time.Second
)

// prove runs the two ends of a span in turn. Only a failure that a pass follows
// counts, so that an outage, in which both fail, proves nothing.
func (t *test) prove(s span) (blame state.Blame, step *Step, outage bool) {
	bad, good := s.line[s.bad], s.line[s.good]
	switch {
	case t.FromCI && s.good-s.bad > 1:
		return s.blame(state.Range, "CI has no result for the test on the commits between"), nil, false
	case t.FromCI:
		return s.blame(state.Suspect, "CI failed on it and passed on its parent, once each"), nil, false
	case t.outcomes[good] == Absent:
		return t.proveAdded(s)
	}
	p := t.all.pairs(t.ID,
		func(r run) bool { return r.Commit == bad && r.outcome == Failed },
		func(r run) bool { return r.Commit == good })
	older := t.now.where(func(r run) bool { return slices.Contains(s.line[s.good:], r.Commit) })
	record := older.addTo(flakeNamed(t.Flaky, t.Name))
	needed := max(leastPairs, failuresNeeded(record, chanceCulprit))
	why := fmt.Sprintf("for the proof, %d of %d", min(p.count+1, needed), needed)
	blame = s.blame(state.Suspect, "it has failed, and the commit before it passed, %d of the %d times that proof takes", p.count, needed)
	if record.Failures > 0 && 3*p.count < needed {
		blame = t.sinceLastPass("the test is also flaky")
	}
	// Runs of the whole command, with its whole time, show that the commit broke the test and did not
	// merely make it need the others, or more time. They come last, so that a wrong guess costs little.
	failures, wholeBefore := t.all.on(bad), t.all.on(good).full()
	badInFull := t.Name != Setup && p.count >= needed-1 && p.full < fullRunsNeeded(record)
	goodInFull := t.Name != Setup && p.count >= needed-1 && t.alone && len(wholeBefore.with(Failed)) == len(wholeBefore)
	switch {
	case p.down >= outageRuns:
		return t.sinceLastPass("a commit that had passed began to fail, so the search goes on later"), nil, true
	case goodInFull && (p.open != nil || !badInFull):
		return blame, &Step{Commit: good, Why: why}, false
	case p.open != nil && (p.count < needed || badInFull):
		return blame, t.step(good, why), false
	case badInFull:
		return blame, &Step{Commit: bad, Why: why}, false
	case p.count < needed:
		return blame, t.step(bad, why), false
	case len(failures) < mostRepeats && failures.took() < spareTime:
		return blame, t.step(bad, "to rule out chance"), false
	case s.good-s.bad > 1:
		return s.blame(state.Range, "the test cannot run on the commits between"), nil, false
	}
	return s.blame(state.Culprit, "it failed and its parent passed, %d times each in turn", p.count), nil, false
}

// pairs is how often a failure was followed by a pass of its control.
type pairs struct {
	count, full int    // full is those in which the whole command failed
	open        *Trial // a failure that waits for its pass
	down        int    // how often the control has failed in this search since it last passed
}

// pairs counts the runs that show the failure and are followed, in the same search, by a control that passes.
func (r runs) pairs(search string, showsFailure, isControl func(run) bool) (p pairs) {
	for _, one := range r {
		switch {
		case showsFailure(one):
			p.open = one.Trial
		case isControl(one) && one.outcome == Passed:
			if p.open != nil && p.open.Search == one.Search {
				if p.count++; p.open.full() {
					p.full++
				}
			}
			p.open, p.down = nil, 0
		case isControl(one) && one.Search == search:
			p.down++
		}
	}
	return p
}

// proveAdded is prove for a test that the older end lacks. It has never passed, so the other
// tests are its control: they must pass on that end first, and then beside it.
func (t *test) proveAdded(s span) (blame state.Blame, step *Step, outage bool) {
	const why = "for the proof that it was added failing"
	bad, good := s.line[s.bad], s.line[s.good]
	blame = s.blame(state.Suspect, "the test fails on it, and was not there before")
	sound := slices.IndexFunc(t.all, func(r run) bool { return r.Commit == good && t.failsOnlyBroken(r) })
	if tries := len(t.now.on(good).full()); sound < 0 && tries < leastRepeats {
		return blame, &Step{Commit: good, Why: why}, false
	} else if sound < 0 {
		firstTry := len(t.all.on(good).full()) == tries
		return t.sinceLastPass("other tests fail before the test was added, so it may only have been renamed"), nil, firstTry
	}
	after := t.all[sound:].on(bad)
	failures, beside := after.with(Failed), after.where(t.failsOnlyBroken)
	switch {
	case len(failures) < max(leastPairs, failuresNeeded(t.record, chanceCulprit)) || !tooManyForChance(failures):
		return blame, t.step(bad, why), false
	case len(after.full())-len(beside) >= outageRuns:
		return t.sinceLastPass("other tests began to fail, so the search goes on later"), nil, true
	case len(beside) < max(leastRepeats, fullRunsNeeded(t.record)):
		return blame, &Step{Commit: bad, Why: why}, false
	case !slices.Contains(t.line, t.Green) && s.bad >= recentCommits:
		return s.blame(state.Suspect, "it added the test, which has never passed here"), nil, false
	}
	return s.blame(state.Culprit, "the test was added failing: it failed %d times, and was not there before", len(failures)), nil, false
}

// failsOnlyBroken reports whether a run was of all the tests, and all that failed in it is known to be the code's fault.
func (t *test) failsOnlyBroken(r run) bool {
	for name, outcome := range r.Outcomes {
		if outcome == Failed && !slices.Contains(t.broken, name) {
			return false
		}
	}
	return r.full()
}
