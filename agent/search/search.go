package search

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
)

const (
	// leastTrials run whatever the budget: the head, the control, and the head again.
	leastTrials = 3
	maxTrials   = 400
	// maxFullRuns bounds the wait for a run in which no flaky test fails.
	maxFullRuns = 20
)

// Conclusion is what the trials say of the head. Each failure is in one of its lists.
type Conclusion struct {
	Verdict      state.Verdict        `json:"verdict"`
	Broken       []string             `json:"broken,omitempty"`
	Flaky        []string             `json:"flaky,omitempty"`        // they passed on the head too
	Surroundings []string             `json:"surroundings,omitempty"` // they fail on the control too
	Unproven     []string             `json:"unproven,omitempty"`     // they have never passed here, and the surroundings may be at fault
	Undecided    []string             `json:"undecided,omitempty"`
	Blames       []state.Blame        `json:"blames,omitempty"`
	Releases     []state.ReleaseBlame `json:"releases,omitempty"`
	// Interrupted is set when an outage may have cut the search short, so that it is worth trying again.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Next returns the conclusion so far, and the next trial, or nil at the end.
// The verdict comes first, and then the culprits.
func Next(in Input) (c Conclusion, next *Step) {
	line := in.mainline()
	var toBlame, byRelease []*test
	for _, f := range in.Failures {
		t := in.testOf(f, line)
		judgement, step := t.judge()
		c.add(judgement, f.Name)
		if next = cmp.Or(next, step); judgement == broken {
			toBlame = append(toBlame, t)
		} else if judgement == upstream {
			byRelease = append(byRelease, t)
		}
	}
	limit := in.limitReached()
	var blameStep *Step
	for _, t := range toBlame {
		t.broken = c.Broken
		blame, step, outage := t.blame()
		if blameStep = cmp.Or(blameStep, step); step != nil && limit != "" {
			blame.Why += "; " + limit
		}
		c.addBlame(blame, t.Name)
		// With no pass at all, only a later try can tell an outage from a test that never passes.
		firstTry := blame.Kind == "" && len(line) > 1 && len(t.now) == len(t.all) && !in.FromCI
		c.Interrupted = c.Interrupted || outage || firstTry || len(c.Surroundings) > 0
	}
	blameStep = cmp.Or(blameStep, c.blameReleases(byRelease, limit))
	switch c.Verdict = state.Unknown; {
	case len(c.Broken) > 0:
		c.Verdict = state.Red
	case in.headWasGreen():
		return Conclusion{Verdict: state.Green, Flaky: c.Flaky}, nil
	case len(c.Flaky) == len(in.Failures):
		next = in.untilGreen()
	}
	if limit != "" {
		return c, nil
	}
	return c, cmp.Or(next, blameStep)
}

// Repeat is Next for one tree with no control, such as a change. It returns the
// failures that have also passed, and the next trial until the others are known to be real.
func Repeat(in Input) (passed []string, next *Step) {
	for _, f := range in.Failures {
		if t := in.testOf(f, nil); t.now.on(in.Head).has(Passed) {
			passed = append(passed, f.Name)
		} else {
			next = cmp.Or(next, t.repeat(""))
		}
	}
	switch {
	case len(in.Trials) >= maxTrials:
		next = nil
	case len(passed) == len(in.Failures):
		next = in.untilGreen()
	}
	return passed, next
}

// untilGreen asks for whole runs, since only one that passes shows that no failure hides behind a flaky one.
func (in *Input) untilGreen() *Step {
	if in.headWasGreen() || len(in.fullRunsOfHead()) >= maxFullRuns {
		return nil
	}
	return &Step{Commit: in.Head, Why: "for a run in which no flaky test fails"}
}

func (in *Input) fullRunsOfHead() []Trial {
	return slices.DeleteFunc(slices.Clone(in.Trials), func(t Trial) bool { return t.Search != in.ID || !t.IsRerunOf(in.Head) })
}

func (in *Input) headWasGreen() bool {
	return slices.ContainsFunc(in.fullRunsOfHead(), func(t Trial) bool { return t.Green })
}

// limitReached says which limit ends the search, or returns "".
func (in *Input) limitReached() string {
	count, took := 0, time.Duration(0)
	for _, t := range in.Trials {
		if t.Search == in.ID {
			count, took = count+1, took+t.Took
		}
	}
	switch {
	case count >= maxTrials:
		return fmt.Sprintf("the search ended after %d trials", count)
	case count >= leastTrials && took >= in.Budget:
		return "the search ended at search.max_minutes"
	}
	return ""
}

func (c *Conclusion) add(j judgement, name string) {
	list := [...]*[]string{undecided: &c.Undecided, flaky: &c.Flaky, broken: &c.Broken, upstream: &c.Broken, surroundings: &c.Surroundings, unproven: &c.Unproven}[j]
	*list = append(*list, name)
}

// addBlame keeps one blame for each commit or range, with the best proof of any of its tests.
func (c *Conclusion) addBlame(b state.Blame, test string) {
	if b.Kind == "" {
		return
	}
	rank := func(b state.Blame) int {
		return slices.Index([]state.BlameKind{state.Culprit, state.Suspect, state.Range}, b.Kind)
	}
	at := slices.IndexFunc(c.Blames, func(other state.Blame) bool { return slices.Equal(other.Commits, b.Commits) })
	if at < 0 {
		at, c.Blames = len(c.Blames), append(c.Blames, b)
	} else if rank(b) < rank(c.Blames[at]) {
		b.Tests = c.Blames[at].Tests
		c.Blames[at] = b
	}
	c.Blames[at].Tests = append(c.Blames[at].Tests, test)
	slices.SortStableFunc(c.Blames, func(a, b state.Blame) int { return rank(a) - rank(b) })
}
