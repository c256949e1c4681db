// Package testrun judges a run of a test command. Script makes each runner
// write a report, a Reader turns the reports and the output into a Result, and
// Compare sets two results side by side, test by test. It runs nothing.
package testrun

import (
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
)

// Unnamed is the name of the failure of a run that names none.
const Unnamed = "(the test command)"

// buildSuffix ends the name of a package or file that did not compile or load.
const buildSuffix = " [build failed]"

// Outcome is how a test ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped"
)

// Kind marks a failure that is not a test's own. It is empty for a plain test.
type Kind string

// The kinds. Build and Suite are listed only while they fail.
const (
	Parent Kind = "parent" // a test that fails only through its subtests
	Build  Kind = "build"  // a package or file that did not compile or load
	Suite  Kind = "suite"  // a failure outside any test, such as a fixture's or the command's
	Check  Kind = "check"  // one of check_commands
)

// Test is one test of a run.
type Test struct {
	// Name is its identity: its package or file, and its name with no line number.
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Kind    Kind    `json:"kind,omitempty"`
	// Covers is the prefix of the tests that a Build or Suite failure may keep from running. Empty is any.
	Covers string `json:"covers,omitempty"`
}

func (t Test) isTest() bool { return t.Kind != Build && t.Kind != Suite }

func (t Test) ran() bool { return t.isTest() && t.Kind != Check && t.Outcome != Skipped }

func (t Test) fails() bool { return t.Outcome == Failed && t.Kind != Parent }

// Result is what one run says of one tree. It can be large, so it stays out of Temporal's history.
type Result struct {
	// Verdict is empty in a result that an earlier release stored, which proves nothing.
	Verdict state.Verdict `json:"verdict"`
	// BeforeChecks is the verdict of the tests alone, if a check has failed.
	BeforeChecks state.Verdict `json:"before_checks,omitempty"`
	// Cause says why the verdict is unknown, and which key to change.
	Cause  string      `json:"cause,omitempty"`
	Counts state.Tests `json:"counts"`
	Tests  []Test      `json:"tests,omitempty"` // sorted by name
	// Stopped is set when a runner ended before its last test: a panic, -x, --bail.
	Stopped bool `json:"stopped,omitempty"`
	// Flaky names the tests that failed and then passed.
	Flaky []string `json:"flaky,omitempty"`
	// Rewritten names the watched files that the tests wrote to.
	Rewritten []string      `json:"rewritten,omitempty"`
	Evidence  string        `json:"evidence,omitempty"`
	Duration  time.Duration `json:"duration"` // of its longest command, since each has the time limit to itself
	// Failures are the first few, in detail. A failed setup or a timeout is one too, though alone it leaves the verdict unknown.
	Failures Failures `json:"failures,omitempty"`
	// Versions are those that setup resolved, where no lockfile has decided them.
	Versions deps.Versions `json:"versions,omitempty"`
}

// Unknown is the result of a run that could not be made or judged.
func Unknown(cause string) Result { return Result{Verdict: state.Unknown, Cause: cause} }

// Failing names what failed, in order. A red result has at least one name, if only Unnamed.
func (r Result) Failing() []string { return names(r.Tests, Test.fails) }

// BuildFailed reports whether something did not compile or load.
func (r Result) BuildFailed() bool {
	return slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Kind == Build })
}

// NoTests reports whether the verdict is unknown only because there was no test to run.
func (r Result) NoTests() bool { return r.Cause == noTestRan }

// partial reports whether the tree may have tests that the run did not reach.
func (r Result) partial() bool {
	return r.testsVerdict() == state.Unknown || r.Stopped || slices.ContainsFunc(r.Tests, func(t Test) bool { return !t.isTest() })
}

// Summary is the result in a few words.
func (r Result) Summary() string {
	if checks := r.failedChecks(); len(checks) > 0 {
		return r.summaryWith(checks)
	}
	c := r.Counts
	words := fmt.Sprintf("%d passed, %d failed, %d skipped", c.Passed, c.Failed, c.Skipped)
	switch {
	case r.Failures.has(search.Setup):
		return "setup fails"
	case r.Failures.has(search.TimeLimit):
		return "the tests do not finish"
	case r.Verdict == state.Unknown:
		return "the tests could not be judged"
	case r.BuildFailed() && c.Passed+c.Failed == 0:
		return "the build fails"
	case r.BuildFailed():
		words += ", and part of the build fails"
	case !c.Counted && c.Green:
		words = "the test command passes"
	case !c.Counted:
		words = "the test command fails"
	case !c.Green && c.Failed == 0:
		words += ", but the test command fails"
	}
	if c.Coverage != nil {
		words += fmt.Sprintf(", %.1f%% covered", *c.Coverage)
	}
	if len(r.Flaky) > 0 {
		words += fmt.Sprintf(", %d flaky", len(r.Flaky))
	}
	return words
}

func names(tests []Test, keep func(Test) bool) (kept []string) {
	for _, t := range tests {
		if keep(t) {
			kept = append(kept, t.Name)
		}
	}
	return kept
}

func byName(tests []Test) map[string]Test {
	index := make(map[string]Test, len(tests))
	for _, t := range tests {
		index[t.Name] = t
	}
	return index
}
