package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// releaseSearch tries a failure on the head with some packages held at the versions of the last green run.
// The others resolve freely, as they would under a pin, so no trial asks for a mix that cannot be installed.
type releaseSearch struct {
	*test
	group  []state.Release // that may be guilty
	always []state.Release // held in every trial
	tried  runs            // this search's, on the head
}

// releaseSearch has a group only if packages have moved on the control as on the head, which no commit can have caused.
func (t *test) releaseSearch(control string) releaseSearch {
	s := releaseSearch{test: t}
	for i, trial := range t.Trials {
		if outcome := trial.Outcomes[t.Name]; outcome != "" && trial.Search == t.ID && trial.Commit == t.Head {
			s.tried = append(s.tried, run{&t.Trials[i], outcome})
		}
	}
	onHead, onControl := t.now.on(t.Head), t.now.on(control)
	if held := s.tried.where(func(r run) bool { return len(r.Held) > 0 }); len(held) > 0 {
		s.group = held[0].Held // a release in mid-search does not start it again
	} else if len(onControl) > 0 {
		moved := onControl[len(onControl)-1].Moved
		s.group = slices.DeleteFunc(slices.Clone(onHead[len(onHead)-1].Moved), func(r state.Release) bool { return !slices.Contains(moved, r) })
	}
	if alone := s.holding(s.group).alone(); !t.alone || len(alone) > 0 && !alone.has(Passed) { // it needs the other tests
		s.test = new(*t)
		s.alone, s.tried = false, s.tried.where(func(r run) bool { return !r.Alone })
	}
	return s
}

func (s releaseSearch) holds(r run, held []state.Release) bool {
	return sameSet(r.Held, slices.Concat(s.always, held))
}

func (s releaseSearch) holding(held []state.Release) runs {
	return s.tried.where(func(r run) bool { return s.holds(r, held) })
}

func (s releaseSearch) hold(held []state.Release, why string) *Step {
	step := s.step(s.Head, why)
	step.Held = slices.Concat(s.always, held)
	return step
}

// againstOldVersions judges a failure that the control has too.
func (t *test) againstOldVersions(control string) (judgement, *Step) {
	const why = "with the versions of the last green run"
	s := t.releaseSearch(control)
	old := s.holding(s.group)
	switch {
	case len(s.group) == 0:
		return surroundings, nil
	case !old.has(Passed) && len(old.full()) < max(1, failuresNeeded(t.record, chanceBroken)):
		return undecided, &Step{Commit: t.Head, Held: s.group, Why: why}
	case !old.has(Passed):
		return surroundings, nil
	case s.alone && len(old.alone()) == 0:
		return undecided, s.hold(s.group, why)
	}
	// An outage that ended before the pass would explain the failures so far.
	pass := slices.IndexFunc(s.tried, func(r run) bool { return r.outcome == Passed })
	if !slices.ContainsFunc(s.tried[pass:], func(r run) bool { return len(r.Held) == 0 && r.outcome == Failed }) {
		return undecided, s.hold(nil, "to see it fail again")
	}
	return upstream, nil
}

// blameReleases names the releases that broke some tests, and returns the next trial.
func (c *Conclusion) blameReleases(tests []*test, limit string) (next *Step) {
	if len(tests) == 0 {
		return nil
	}
	add := func(s releaseSearch, names ...string) {
		blame, step, outage := s.blame()
		if next = cmp.Or(next, step); step != nil && limit != "" {
			blame.Why += "; " + limit
		}
		c.addReleases(blame, names)
		c.Interrupted = c.Interrupted || outage || len(c.Surroundings) > 0
	}
	for _, t := range tests {
		add(t.releaseSearch(t.Head), t.Name)
	}
	// A module that does not import hides its tests, which another release may have broken.
	rest := tests[0].releaseSearch(tests[0].Head).ofWholeSuite(c.ToPin())
	switch pinned := rest.holding(nil); {
	case next != nil, len(rest.group) == 0, pinned.has(Passed), !rest.holding(rest.group).has(Passed):
	case len(pinned) < leastFailures:
		next = rest.hold(nil, "in case the failures hid others")
	default:
		add(rest, pinned[0].failing()...)
	}
	return next
}

// ofWholeSuite returns the search for which only a green run passes.
func (s releaseSearch) ofWholeSuite(always []state.Release) releaseSearch {
	whole := releaseSearch{test: &test{Input: s.Input}, always: always}
	whole.group = slices.DeleteFunc(slices.Clone(s.group), func(r state.Release) bool { return slices.Contains(always, r) })
	for i, trial := range s.Trials {
		if trial.Search == s.ID && trial.Commit == s.Head && trial.full() {
			outcome := Failed
			if trial.Green {
				outcome = Passed
			}
			whole.tried = append(whole.tried, run{&s.Trials[i], outcome})
		}
	}
	return whole
}

func (t *Trial) failing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Outcomes)), func(name string) bool { return t.Outcomes[name] != Failed })
}

// blame says which releases broke the test. With a step, that is as far as the trials so far can tell.
func (s releaseSearch) blame() (blame state.ReleaseBlame, step *Step, outage bool) {
	var tried []Holding[state.Release]
	for _, r := range s.tried {
		held := slices.DeleteFunc(slices.Clone(r.Held), func(p state.Release) bool { return slices.Contains(s.always, p) })
		dragged := slices.DeleteFunc(slices.Clone(s.group), func(p state.Release) bool {
			return p.To == "" || slices.Contains(held, p) || slices.Contains(r.Moved, p)
		})
		if len(held)+len(s.always) == len(r.Held) {
			tried = append(tried, Holding[state.Release]{Held: held, Passed: r.outcome == Passed, Dragged: dragged})
		}
	}
	guilty, next := Guilty(s.group, tried)
	blame = state.ReleaseBlame{Kind: state.Suspect, Releases: guilty, Count: len(guilty)}
	if next != nil {
		if blame.Why = "no trial has told them apart"; len(guilty) > 1 {
			blame.Kind = state.Range
		} else {
			blame.Why = "the test passes with the old version"
		}
		return blame, s.hold(next, "with "+plain.Count(len(guilty), "release")+" left"), false
	}
	return s.prove(blame)
}

// prove lets each guilty release in, and then holds them all, in turn. Only a failure that a pass follows counts.
func (s releaseSearch) prove(blame state.ReleaseBlame) (_ state.ReleaseBlame, step *Step, outage bool) {
	guilty := blame.Releases
	needed := max(leastPairs, failuresNeeded(s.holding(guilty).addTo(flakeNamed(s.Flaky, s.Name)), chanceCulprit))
	least, down := maxTrials, 0
	for _, release := range guilty {
		p := s.tried.pairs(s.ID,
			func(r run) bool { return s.holds(r, without(guilty, release)) && r.outcome != Passed },
			func(r run) bool { return s.holds(r, guilty) })
		if least, down = min(least, p.count), p.down; step == nil && p.count < needed && p.open == nil {
			step = s.hold(without(guilty, release), fmt.Sprintf("for the proof, %d of %d", p.count+1, needed))
		}
	}
	switch {
	case down >= outageRuns:
		const why = "the old versions began to fail too, so the search goes on later"
		return state.ReleaseBlame{Kind: state.Range, Releases: s.group, Count: len(s.group), Why: why}, nil, true
	case least < needed:
		blame.Why = fmt.Sprintf("it has failed with the new version, and passed with the old, %d of the %d times that proof takes", least, needed)
		return blame, cmp.Or(step, s.hold(guilty, fmt.Sprintf("for the proof, %d of %d", least+1, needed))), false
	}
	blame.Kind = state.Culprit
	blame.Why = fmt.Sprintf("it failed with the new version and passed with the old, %d times each in turn", least)
	if moved := len(s.group) + len(s.always); moved > 1 && guilty[0].To != "" {
		blame.Why += fmt.Sprintf("; %d packages had moved", moved)
	}
	return blame, nil, false
}

// addReleases keeps one blame for the tests that the same releases broke, with the best proof of any.
func (c *Conclusion) addReleases(b state.ReleaseBlame, tests []string) {
	at := slices.IndexFunc(c.Releases, func(other state.ReleaseBlame) bool { return sameSet(other.Releases, b.Releases) })
	if at < 0 {
		at, c.Releases = len(c.Releases), append(c.Releases, b)
	} else if b.Tests = c.Releases[at].Tests; b.Kind == state.Culprit {
		c.Releases[at] = b
	}
	c.Releases[at].Tests = append(c.Releases[at].Tests, tests...)
}

// ToPin returns the releases that are named one by one.
func (c Conclusion) ToPin() (releases []state.Release) {
	for _, b := range c.Releases {
		for _, r := range b.Releases {
			if b.Kind != state.Range && !slices.Contains(releases, r) {
				releases = append(releases, r)
			}
		}
	}
	return releases
}

// ByRelease reports whether a release, and no commit, has broken a test.
func (c Conclusion) ByRelease(test string) bool {
	return slices.ContainsFunc(c.Releases, func(b state.ReleaseBlame) bool { return slices.Contains(b.Tests, test) })
}
