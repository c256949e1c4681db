package search

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/state"
)

const (
	// maxBlocked bounds the commits that are stepped over.
	maxBlocked = 32
	// maxReverts bounds those that are tried, the nearest to a culprit.
	maxReverts = 4
)

// span is a part of a line of commits. The test fails on the commit at bad, and does not at the older one at good.
type span struct {
	line      []string
	bad, good int
}

func (s span) blame(kind state.BlameKind, why string, args ...any) state.Blame {
	if s.good-s.bad > 1 {
		kind = state.Range
	}
	return state.Blame{Kind: kind, Commits: s.line[s.bad:s.good], Count: s.good - s.bad, Passes: s.line[s.good], Why: fmt.Sprintf(why, args...)}
}

// blame says where a broken test broke. With a step, that is as far as the trials so far can tell.
// A blame with no kind means that the test has passed nowhere.
func (t *test) blame() (blame state.Blame, step *Step, outage bool) {
	good := t.newest(t.line, Passed, Absent)
	if good <= 0 {
		return blame, nil, false
	}
	s, step := t.bisect(t.line, good)
	if step != nil && t.record.Failures > 0 {
		return t.sinceLastPass("the test is also flaky"), step, false
	} else if step != nil {
		return s.blame(state.Suspect, "no trial has told them apart"), step, false
	}
	if step := t.mendedSince(s.bad); step != nil {
		return t.sinceLastPass("it may have been mended and broken again"), step, false
	}
	merge := t.line[s.bad]
	if branch := t.branchOf(merge); len(branch) > 1 && s.good-s.bad == 1 && !t.FromCI {
		blame, step = t.blameInBranch(branch)
		if step != nil {
			if !slices.Contains(t.line, step.Commit) {
				step.Onto = t.line[s.good]
			}
			return s.blame(state.Suspect, "it failed, and its parent did not"), step, false
		}
		if blame.Merge = merge; blame.Kind == state.Culprit {
			return blame, nil, false
		}
	}
	return t.prove(s)
}

// mendedSince returns the next trial that could show a pass after the commit at bad, which would make the head's
// failure a newer one. It tries the reverts, and looks for where the error became the head's.
func (t *test) mendedSince(bad int) *Step {
	const why = "in case it was mended and broken again"
	reverts := slices.DeleteFunc(slices.Clone(t.line[:bad]), func(commit string) bool { return !slices.Contains(t.Reverts, commit) })
	for _, commit := range reverts[max(len(reverts)-maxReverts, 0):] {
		if _, step := t.outcomeOn(t.all, commit, why); step != nil {
			return step
		}
	}
	if t.Name == TimeLimit || t.failsAsOnHead(t.line[bad]) {
		return nil
	}
	for same, other := 0, bad; other-same > 1; {
		middle := (same + other) / 2
		if _, step := t.outcomeOn(t.all, t.line[middle], why); step != nil {
			return step
		}
		if t.failsAsOnHead(t.line[middle]) {
			same = middle
		} else {
			other = middle
		}
	}
	return nil
}

func (t *test) failsAsOnHead(commit string) bool {
	onHead := t.all.on(t.Head).with(Failed)
	return slices.ContainsFunc(t.all.on(commit).with(Failed), func(r run) bool {
		return slices.ContainsFunc(onHead, func(head run) bool { return head.Errors[t.Name] == r.Errors[t.Name] })
	})
}

// sinceLastPass is the range that holds whichever failures were chance.
func (t *test) sinceLastPass(why string) state.Blame {
	return span{t.line, 0, t.newest(t.line, Passed, Absent)}.blame(state.Suspect, "%s", why)
}

// blameInBranch finds nothing where the branch was sound until it met the default branch.
func (t *test) blameInBranch(branch []string) (blame state.Blame, step *Step) {
	const why = "in the merged branch"
	if tip, step := t.outcomeOn(t.all, branch[0], why); tip != Failed {
		return blame, step
	}
	good := t.newest(branch, Passed, Absent)
	if good < 0 {
		_, step = t.outcomeOn(t.all, branch[len(branch)-1], why)
		return blame, step
	}
	s, step := t.bisect(branch, good)
	if step == nil && s.good-s.bad == 1 {
		blame, step, _ = t.prove(s)
	}
	return blame, step
}

// bisect narrows a line down to the newest commit that does not fail, and the next that does. It steps over those that cannot run.
func (t *test) bisect(line []string, good int) (span, *Step) {
	s := span{line, t.oldestFailing(line[:good]), good}
	between := make([]int, 0, s.good-s.bad)
	for at := s.bad + 1; at < s.good; at++ {
		between = append(between, at)
	}
	distance := func(at int) int { return max(2*at-s.bad-s.good, s.bad+s.good-2*at) }
	slices.SortStableFunc(between, func(a, b int) int { return cmp.Compare(distance(a), distance(b)) })
	for _, at := range between[:min(len(between), maxBlocked)] {
		if _, step := t.outcomeOn(t.all, line[at], fmt.Sprintf("with %d commits left", s.good-s.bad)); step != nil {
			return s, step
		}
	}
	return s, nil
}
