package testrun

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
)

// Comparison is what became of each test between a base and a head. Its lists are sorted.
type Comparison struct {
	NewFailures []string
	// StillFailing failed on the base too, or the base never reached them.
	StillFailing []string
	// Mended failed on the base, and ran and passed on the head.
	Mended []string
	// Lost ran before, and are skipped or gone on the head. Each has its earlier outcome.
	Lost []Test
	// Unreached ran before, and a failure of the head may have kept them from running.
	Unreached []Test
}

// Compare judges head against base. Where the base did not reach all of its
// tests, earlier says which ran before that.
func Compare(base, head Result, earlier []Test) Comparison {
	before, after := byName(base.Tests), byName(head.Tests)
	ranOnHead := names(head.Tests, Test.ran)
	// passes also holds for a build or suite that no longer fails, once tests of it run.
	passes := func(t Test) bool {
		now, listed := after[t.Name]
		return now.Outcome == Passed || !t.isTest() && !listed &&
			(hasPrefixed(ranOnHead, t.Covers) || t.Covers == "" && head.testsVerdict() == state.Green)
	}

	known := slices.Clone(base.Tests)
	for _, t := range earlier {
		// A passing test that both sides lack was removed before the base, if the base ran to its end.
		if before[t.Name].Name == "" && base.testsVerdict() != state.Green && (base.partial() || t.fails() || after[t.Name].Name != "") {
			known = append(known, t)
		}
	}
	slices.SortFunc(known, inOrder)
	failedBefore := names(known, func(t Test) bool { return t.Outcome == Failed })

	var c Comparison
	c.Mended = names(base.Tests, func(t Test) bool { return t.fails() && passes(t) })
	gotPast := slices.ContainsFunc(c.Mended, func(name string) bool { return before[name].Kind != Check }) // a check hides no test
	absent := names(base.Tests, func(t Test) bool { return t.ran() && after[t.Name].Name == "" })
	for _, t := range head.Tests {
		_, listed := before[t.Name]
		_, old := slices.BinarySearch(failedBefore, t.Name)
		// What the base does not list lay behind a failure of the base's, but only if the head got past one.
		revealed := !listed && gotPast && (t.isTest() || !hasPrefixed(absent, t.Covers))
		if t.fails() && (old || revealed) {
			c.StillFailing = append(c.StillFailing, t.Name)
		} else if t.fails() {
			c.NewFailures = append(c.NewFailures, t.Name)
		}
	}

	hides := head.partial() || slices.ContainsFunc(c.NewFailures, func(name string) bool { return after[name].Kind != Check })
	for _, t := range known {
		switch now := after[t.Name]; {
		case t.Outcome == Skipped, now.Outcome == Failed, passes(t):
		case now.Outcome == Skipped || !hides:
			c.Lost = append(c.Lost, t)
		default:
			c.Unreached = append(c.Unreached, t)
		}
	}
	return c
}

// LostFailures names the lost tests that were failing.
func (c Comparison) LostFailures() []string { return names(c.Lost, Test.fails) }

// LostNames names all the lost tests, those that were failing first.
func (c Comparison) LostNames() []string {
	return append(c.LostFailures(), names(c.Lost, func(t Test) bool { return !t.fails() })...)
}

func inOrder(a, b Test) int { return strings.Compare(a.Name, b.Name) }

func hasPrefixed(sorted []string, prefix string) bool {
	at, _ := slices.BinarySearch(sorted, prefix)
	return at < len(sorted) && strings.HasPrefix(sorted[at], prefix)
}

// Causes counts failures, and all that did not build as one, since a single
// compile error fails everything that depends on it.
func Causes(failures []string) int {
	tests := slices.DeleteFunc(slices.Clone(failures), func(name string) bool { return strings.HasSuffix(name, buildSuffix) })
	return min(len(failures), len(tests)+1)
}
