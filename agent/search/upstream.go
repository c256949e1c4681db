package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// holder tries a failure on the head with some packages held at the versions of the last green run.
// The others resolve freely, as they would under a pin, so no trial asks for a mix that cannot be installed.
type holder struct {
	*test
	group  []state.Release // that may be guilty
	always []state.Release // held in every trial
	tried  runs            // this search's, on the head
}

// holderOf has no group unless packages have moved with no commit's doing, which is on the control as on the head.
func (t *test) holderOf(control string) holder {
	h := holder{test: t}
	for i, trial := range t.Trials {
		if outcome := trial.Outcomes[t.Name]; outcome != "" && trial.Search == t.ID && trial.Commit == t.Head {
			h.tried = append(h.tried, run{&t.Trials[i], outcome})
		}
	}
	onHead, onControl := t.now.on(t.Head), t.now.on(control)
	if held := h.tried.where(func(r run) bool { return len(r.Held) > 0 }); len(held) > 0 {
		h.group = held[0].Held // a release in mid-search does not start it again
	} else if len(onControl) > 0 {
		moved := onControl[len(onControl)-1].Moved
		h.group = slices.DeleteFunc(slices.Clone(onHead[len(onHead)-1].Moved), func(r state.Release) bool { return !slices.Contains(moved, r) })
	}
	if alone := h.holding(h.group).alone(); !t.alone || len(alone) > 0 && !alone.has(Passed) { // it needs the other tests
		h.test = new(*t)
		h.alone, h.tried = false, h.tried.where(func(r run) bool { return !r.Alone })
	}
	return h
}

func (h holder) holding(held []state.Release) runs {
	return h.tried.where(func(r run) bool { return sameSet(r.Held, slices.Concat(h.always, held)) })
}

func (h holder) hold(held []state.Release, why string) *Step {
	step := h.step(h.Head, why)
	step.Held = slices.Concat(h.always, held)
	return step
}

// againstOldVersions judges a failure that the control has too.
func (t *test) againstOldVersions(control string) (judgement, *Step) {
	const why = "with the versions of the last green run"
	h := t.holderOf(control)
	old := h.holding(h.group)
	switch {
	case len(h.group) == 0:
		return surroundings, nil
	case !old.has(Passed) && len(old.full()) < max(1, failuresNeeded(t.record, chanceBroken)):
		return undecided, &Step{Commit: t.Head, Held: h.group, Why: why}
	case !old.has(Passed):
		return surroundings, nil
	case h.alone && len(old.alone()) == 0:
		return undecided, h.hold(h.group, why)
	}
	// An outage that ended before the pass would explain the failures so far.
	pass := slices.IndexFunc(h.tried, func(r run) bool { return r.outcome == Passed })
	if !slices.ContainsFunc(h.tried[pass:], func(r run) bool { return len(r.Held) == 0 && r.outcome == Failed }) {
		return undecided, h.hold(nil, "to see it fail again")
	}
	return upstream, nil
}

// blameReleases names the releases that broke some tests, and returns the next trial.
func (c *Conclusion) blameReleases(tests []*test, limit string) (next *Step) {
	if len(tests) == 0 {
		return nil
	}
	add := func(h holder, names ...string) {
		blame, step, outage := h.blame()
		if next = cmp.Or(next, step); step != nil && limit != "" {
			blame.Why += "; " + limit
		}
		c.addReleases(blame, names)
		c.Interrupted = c.Interrupted || outage || len(c.Surroundings) > 0
	}
	for _, t := range tests {
		add(t.holderOf(t.Head), t.Name)
	}
	// A module that does not import hides its tests, which another release may have broken.
	rest := tests[0].holderOf(tests[0].Head).ofWholeSuite(c.ToPin())
	switch pinned := rest.holding(nil); {
	case next != nil, len(rest.group) == 0, pinned.has(Passed), !rest.holding(rest.group).has(Passed):
	case len(pinned) < leastFailures:
		next = rest.hold(nil, "in case the failures hid others")
	default:
		add(rest, pinned[0].failing()...)
	}
	return next
}

// ofWholeSuite returns the holder for which only a green run passes.
func (h holder) ofWholeSuite(always []state.Release) holder {
	whole := holder{test: &test{Input: h.Input}, always: always}
	whole.group = slices.DeleteFunc(slices.Clone(h.group), func(r state.Release) bool { return slices.Contains(always, r) })
	for i, trial := range h.Trials {
		if trial.Search == h.ID && trial.Commit == h.Head && trial.full() {
			whole.tried = append(whole.tried, run{&h.Trials[i], map[bool]Outcome{true: Passed, false: Failed}[trial.Green]})
		}
	}
	return whole
}

func (t *Trial) failing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Outcomes)), func(name string) bool { return t.Outcomes[name] != Failed })
}

// blame says which releases broke the test. With a step, that is as far as the trials so far can tell.
func (h holder) blame() (blame state.ReleaseBlame, step *Step, outage bool) {
	var tried []Holding[state.Release]
	for _, r := range h.tried {
		held := slices.DeleteFunc(slices.Clone(r.Held), func(p state.Release) bool { return slices.Contains(h.always, p) })
		dragged := slices.DeleteFunc(slices.Clone(h.group), func(p state.Release) bool {
			return p.To == "" || slices.Contains(held, p) || slices.Contains(r.Moved, p)
		})
		if len(held)+len(h.always) == len(r.Held) {
			tried = append(tried, Holding[state.Release]{Held: held, Passed: r.outcome == Passed, Dragged: dragged})
		}
	}
	guilty, next := Guilty(h.group, tried)
	blame = state.ReleaseBlame{Kind: state.Suspect, Releases: guilty, Count: len(guilty)}
	if next != nil {
		if blame.Why = "no trial has told them apart"; len(guilty) > 1 {
			blame.Kind = state.Range
		} else {
			blame.Why = "the test passes with the old version"
		}
		return blame, h.hold(next, "with "+plain.Count(len(guilty), "release")+" left"), false
	}
	return h.prove(blame)
}

// prove lets each guilty release in, and then holds them all, in turn. Only a failure that a pass follows counts.
func (h holder) prove(blame state.ReleaseBlame) (_ state.ReleaseBlame, step *Step, outage bool) {
	guilty := blame.Releases
	needed := max(leastPairs, failuresNeeded(h.holding(guilty).addTo(flakeNamed(h.Flaky, h.Name)), chanceCulprit))
	least, down := maxTrials, 0
	for _, release := range guilty {
		p := h.pairsOf(without(guilty, release), guilty)
		if least, down = min(least, p.count), p.down; step == nil && p.count < needed && p.open == nil {
			step = h.hold(without(guilty, release), fmt.Sprintf("for the proof, %d of %d", p.count+1, needed))
		}
	}
	switch {
	case down >= outageRuns:
		const why = "the old versions began to fail too, so the search goes on later"
		return state.ReleaseBlame{Kind: state.Range, Releases: h.group, Count: len(h.group), Why: why}, nil, true
	case least < needed:
		blame.Why = fmt.Sprintf("it has failed with the new version, and passed with the old, %d of the %d times that proof takes", least, needed)
		return blame, cmp.Or(step, h.hold(guilty, fmt.Sprintf("for the proof, %d of %d", least+1, needed))), false
	}
	blame.Kind = state.Culprit
	blame.Why = fmt.Sprintf("it failed with the new version and passed with the old, %d times each in turn", least)
	if moved := len(h.group) + len(h.always); moved > 1 && guilty[0].To != "" {
		blame.Why += fmt.Sprintf("; %d packages had moved", moved)
	}
	return blame, nil, false
}

func (h holder) pairsOf(bad, good []state.Release) (p pairs) {
	bad, good = slices.Concat(h.always, bad), slices.Concat(h.always, good)
	for _, r := range h.tried {
		switch {
		case sameSet(r.Held, bad) && r.outcome != Passed:
			p.open = r.Trial
		case !sameSet(r.Held, good):
		case r.outcome != Passed:
			p.down++
		case p.open != nil:
			p.count++
			fallthrough
		default:
			p.open, p.down = nil, 0
		}
	}
	return p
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
