package search

import (
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
)

const (
	// leastFailures is how often a test must fail on the head to count.
	leastFailures = 2
	// A test that never passes is run up to mostRepeats times, and at least leastRepeats, within repeatTime.
	leastRepeats = 3
	mostRepeats  = 10
	repeatTime   = time.Minute
	// recentCommits bounds the blame for what may be the surroundings' doing. Nobody
	// leaves a real break for long, so an old one more likely fails only here.
	recentCommits = 8
	// lookBackShare is the part of the budget that may go to finding a commit that passes.
	lookBackShare = 4
	// A run that may hang is ended at hangFactor times the longest that passed, plus hangMargin.
	hangFactor = 4
	hangMargin = 10 * time.Second
)

// judgement is what one failure of the head's means.
type judgement int

const (
	undecided    judgement = iota
	flaky                  // it has passed on the head too
	broken                 // the code is at fault
	upstream               // a release of a package is
	surroundings           // it fails on the control too
	unproven               // it has never passed here, and may well be the surroundings' doing
)

// test is one failure, with the runs that bear on it.
type test struct {
	*Input
	Failure
	line  []string // the default branch, from the head back
	alone bool     // it behaves alone as it does among the others
	all   runs
	now   runs // those of this search

	outcomes map[string]Outcome // of all, by commit
	record   state.Flake        // what chance has done to it, this search included
	broken   []string           // all the failures that are judged so
}

func (in *Input) testOf(f Failure, line []string) *test {
	t := &test{Input: in, Failure: f, line: line}
	// What kept a test from running may be over, and CI may have been run again.
	all := runsOf(in.Trials, f.Name).where(func(r run) bool { return r.Search == in.ID || r.outcome != Blocked && !in.FromCI })
	t.alone = f.Alone && !differsAlone(all, in.Head)
	longest := all.longestPass()
	t.all = all.where(func(r run) bool {
		return (t.alone || !r.Alone) && (r.Limit == 0 || r.Limit >= 2*longest || r.outcome == Passed)
	})
	t.now, t.outcomes = t.all.where(func(r run) bool { return r.Search == in.ID }), t.all.outcomes()
	t.record = all.where(func(r run) bool { return r.Search == in.ID }).byChance().addTo(flakeNamed(in.Flaky, f.Name))
	return t
}

// differsAlone reports whether a test needs the others in order to fail, or in order to pass.
func differsAlone(all runs, head string) bool {
	if onHead := all.alone().on(head); len(onHead.with(Failed)) < len(onHead) {
		return true
	}
	alone := all.alone().outcomes()
	for commit, outcome := range all.full().outcomes() {
		if outcome == Passed && alone[commit] == Failed || outcome == Failed && alone[commit] == Passed && len(all.on(commit).full()) > leastRepeats {
			return true
		}
	}
	return false
}

// step asks for the cheapest trial that tells of the test.
func (t *test) step(commit, why string) *Step {
	s := &Step{Commit: commit, Alone: t.alone, Why: why}
	if longest := t.all.longestPass(); t.Name == TimeLimit && longest > 0 && hangFactor*longest+hangMargin < t.Timeout {
		s.Limit = hangFactor*longest + hangMargin
	}
	return s
}

// outcomeOn returns how the test does on a commit in some runs, or the trial that will tell.
func (t *test) outcomeOn(among runs, commit, why string) (Outcome, *Step) {
	on := among.on(commit)
	switch outcome := on.outcomes()[commit]; {
	case outcome == "":
		return "", t.step(commit, why)
	case outcome == Blocked && len(on.alone()) == len(on) && !t.all.has(Passed):
		// A runner may refuse a filter that names what the commit does not have yet.
		return "", &Step{Commit: commit, Why: why}
	default:
		return outcome, nil
	}
}

// repeat returns the next trial on the head, until the test has failed there more often than chance explains.
func (t *test) repeat(control string) *Step {
	head := t.now.on(t.Head)
	failures := len(head.with(Failed))
	needed := max(leastFailures, failuresNeeded(t.record, chanceBroken)-t.earlierFailures())
	switch controls := t.now.on(control); {
	case len(head)-failures >= leastRepeats: // something keeps it from running
	case failures >= leastFailures && control != t.Head && controls.has(Passed) && needed-failures > max(t.record.Runs, len(controls)):
		return t.step(control, "to learn how often it fails by chance") // which shortens the streak
	case failures < needed, t.alone && len(head.alone()) == 0:
		return t.step(t.Head, "to see it fail again")
	}
	return nil
}

// earlierFailures counts the streak that earlier searches began, since one search of a slow suite has few trials.
// One in which the test passed nowhere may have met an outage.
func (t *test) earlierFailures() int {
	sincePass := t.line[:max(t.newest(t.line, Passed), 0)]
	sound := map[string]bool{}
	for _, r := range t.all.with(Passed) {
		sound[r.Search] = r.Search != t.ID
	}
	return len(t.all.with(Failed).where(func(r run) bool { return sound[r.Search] && slices.Contains(sincePass, r.Commit) }))
}

// needsControl reports whether only a control that passes can show the failure to be the code's.
func (t *test) needsControl() bool { return t.Environmental || t.Name == Setup || t.Name == TimeLimit }

// tooManyForChance reports whether failures are too many for a flaky test that nobody knows of yet.
func tooManyForChance(failures runs) bool {
	return len(failures) >= mostRepeats || len(failures) >= leastRepeats && failures.took() >= repeatTime
}

// judge holds the failure against a control. With a step, the judgement is that of the trials so far.
func (t *test) judge() (judgement, *Step) {
	switch {
	case t.FromCI:
		return broken, t.lookBack()
	case t.now.on(t.Head).has(Passed):
		return flaky, nil
	case t.Name == Setup && t.Environmental: // a registry refuses us, which no commit can mend
		return unproven, nil
	}
	control, step := t.control()
	if step == nil {
		step = t.repeat(control)
	}
	switch {
	case step != nil:
		return undecided, step
	case len(t.now.on(t.Head).with(Failed)) < leastFailures:
		return undecided, nil
	case control != "":
		return t.against(control)
	case t.needsControl():
		if step := t.lookBack(); step != nil {
			return undecided, step
		}
		return unproven, nil
	}
	return broken, t.lookBack()
}

// control returns the commit that should pass, once this search has run it, or "" if there is none.
func (t *test) control() (string, *Step) {
	if t.all.on(t.Head).has(Passed) {
		return t.Head, nil
	}
	candidates := []string{t.Green}
	if at := t.newest(t.line, Passed); at > 0 {
		candidates = append(candidates, t.line[at])
	}
	for _, commit := range candidates {
		if !slices.Contains(t.line, commit) {
			continue
		}
		if outcome, step := t.outcomeOn(t.now, commit, "as the control"); step != nil || outcome == Passed || outcome == Failed {
			return commit, step
		}
	}
	return "", nil
}

func (t *test) against(control string) (judgement, *Step) {
	if !t.now.on(control).has(Passed) {
		if step := t.confirmFailing(t.now, control, "as the control, again"); step != nil {
			return undecided, step
		}
		return t.againstOldVersions(control)
	}
	// An outage that ended before the pass would explain the failures so far.
	firstPass := slices.IndexFunc(t.now, func(r run) bool { return r.outcome == Passed })
	switch {
	case t.Name == TimeLimit && 2*t.all.longestPass() > t.Timeout: // the tests have only grown slow
		return unproven, nil
	case !t.now[firstPass:].on(t.Head).has(Failed):
		return undecided, t.step(t.Head, "to see it fail again")
	}
	return broken, nil
}

// confirmFailing returns the next trial that could yet show a commit to pass.
func (t *test) confirmFailing(among runs, commit, why string) *Step {
	switch {
	case len(t.now.on(commit)) == 0, !t.needsControl() && !tooManyForChance(t.all.on(commit)):
		return t.step(commit, why)
	case len(among.on(commit).full()) == 0 && t.Name != Setup:
		return &Step{Commit: commit, Why: why}
	}
	return nil
}

// lookBack goes back through history in growing steps, for a commit on which the test does not fail.
func (t *test) lookBack() *Step {
	const why = "to find a commit that passes"
	if t.newest(t.line, Passed, Absent) > 0 {
		return nil
	}
	last, oldest := len(t.line)-1, t.oldestFailing(t.line)
	if t.Environmental {
		last = min(last, recentCommits)
	}
	for back := 1; back < 2*last && t.now.took() < t.Budget/lookBackShare; back *= 2 {
		if at := min(back, last); at > oldest {
			if _, step := t.outcomeOn(t.all, t.line[at], why); step != nil {
				return step
			}
		}
	}
	if t.FromCI || t.needsControl() {
		return nil
	}
	return t.confirmFailing(t.all, t.line[oldest], why)
}

// newest returns the index of a line's newest commit that has one of some outcomes, or -1.
func (t *test) newest(line []string, wanted ...Outcome) int {
	return slices.IndexFunc(line, func(commit string) bool { return slices.Contains(wanted, t.outcomes[commit]) })
}

// oldestFailing returns the index of a line's oldest commit that has only failed, or 0.
func (t *test) oldestFailing(line []string) int {
	for at, commit := range slices.Backward(line) {
		if t.outcomes[commit] == Failed {
			return at
		}
	}
	return 0
}
