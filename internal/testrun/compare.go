package testrun

import (
	"slices"
	"strings"
)

// Comparison is what a change did to the tests. A red head always has an entry
// in NewFailures or StillFailing, and a red base with a green head one in
// Mended; where there are no names, that entry is Unnamed.
type Comparison struct {
	NewFailures  []string `json:"new_failures,omitempty"`
	Mended       []string `json:"mended,omitempty"`
	StillFailing []string `json:"still_failing,omitempty"`
	// FewerTests is set when fewer tests ran on the head: some were dropped or skipped.
	FewerTests bool `json:"fewer_tests,omitempty"`
}

// Compare judges head against base. A test that either side could not run
// proves nothing: it is neither new nor mended.
func Compare(base, head Result) Comparison {
	c := Comparison{FewerTests: fewer(base, head)}
	for _, name := range base.Failures() {
		if head.Counts.Green || !slices.Contains(head.Failing, name) && !head.hides(name) && name != Unnamed {
			c.Mended = append(c.Mended, name)
		}
	}
	for _, name := range head.Failures() {
		if failedBefore(name, base, head) {
			c.StillFailing = append(c.StillFailing, name)
		} else {
			c.NewFailures = append(c.NewFailures, name)
		}
	}
	return c
}

func failedBefore(name string, base, head Result) bool {
	switch {
	case base.Counts.Green || head.Setup != "" && base.Setup == "":
		return false
	case slices.Contains(base.Failing, name):
		return true
	case name == Unnamed: // what follows a mended suite, such as a linter, may fail in turn
		return !base.Counts.Counted || head.Counts.Counted && head.Counts.Failed <= base.Counts.Failed
	}
	return base.hides(name)
}

// Failures is Failing, or Unnamed for a red run that names nothing.
func (r Result) Failures() []string {
	if !r.Counts.Green && len(r.Failing) == 0 {
		return []string{Unnamed}
	}
	return r.Failing
}

// hides reports whether a test may be failing although the run does not name it.
func (r Result) hides(name string) bool {
	if r.Counts.Green {
		return false
	}
	// With every test passed, what is left unnamed is no test.
	allPassed := r.Counts.Counted && r.Counts.Passed > 0 && r.Counts.Failed == 0
	if r.Setup != "" || (r.Incomplete || len(r.Failing) == 0) && !allPassed {
		return true
	}
	return r.BuildFailed && (len(r.Unbuilt) == 0 ||
		slices.ContainsFunc(r.Unbuilt, func(prefix string) bool { return strings.HasPrefix(name, prefix) }))
}

func fewer(base, head Result) bool {
	b, h := base.Counts, head.Counts
	ranBefore := b.Passed + b.Failed
	if base.BuildFailed { // some runners count the unit that did not load as a failed test
		ranBefore = b.Passed
	}
	return b.Counted && (h.Counted || h.Green) && !head.BuildFailed && h.Passed+h.Failed < ranBefore
}

// Causes counts failures, and all that did not build as one, since a single
// compile error fails everything that depends on it.
func Causes(failures []string) int {
	tests := slices.DeleteFunc(slices.Clone(failures), func(name string) bool { return strings.HasSuffix(name, buildSuffix) })
	return min(len(failures), len(tests)+1)
}
