// Package testrun reads what test runners print: counts, coverage, the tests
// that fail and why, and whether the fault is the code's or the set-up's. It
// runs nothing.
package testrun

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// Limits of a Result.
const (
	maxNames     = 1000
	maxNameBytes = 240
	maxEvidence  = 6000
	maxLineBytes = 8000
	maxShown     = 8 // failures in the evidence; the rest are only counted
)

// Unnamed stands for the failures of a run that names none, in a Comparison
// and in Result.Flaky.
const Unnamed = "(the test command)"

// buildSuffix ends the name of a package or file that did not compile or load.
const buildSuffix = " [build failed]"

// Result is the verdict on one tree.
type Result struct {
	Counts state.Tests `json:"counts"`
	// Failing is sorted. It holds tests and whatever did not build, and may be
	// empty for a red run.
	Failing []string `json:"failing,omitempty"`
	// Flaky holds the tests that failed and then passed.
	Flaky []string `json:"flaky,omitempty"`
	// Incomplete marks a red run in which something failed that Failing does not name.
	Incomplete  bool `json:"incomplete,omitempty"`
	BuildFailed bool `json:"build_failed,omitempty"`
	// Unbuilt holds the prefixes of the tests that a build failure kept from
	// running. The empty prefix stands for all.
	Unbuilt []string `json:"unbuilt,omitempty"`
	// Setup, if set, says why the run tells nothing about the code, and which key to change.
	Setup    string        `json:"setup,omitempty"`
	Evidence string        `json:"evidence,omitempty"`
	Duration time.Duration `json:"duration"`       // of all runs, repeats included
	Once     time.Duration `json:"once,omitempty"` // of the first run alone
}

// Summary is the result in a few words.
func (r Result) Summary() string {
	c := r.Counts
	words := fmt.Sprintf("%d passed, %d failed, %d skipped", c.Passed, c.Failed, c.Skipped)
	switch {
	case r.Setup != "":
		return "the tests could not be judged"
	case r.BuildFailed && c.Passed+c.Failed == 0:
		return "the build fails"
	case r.BuildFailed:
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

// Run is one finished run of a test command.
type Run struct {
	Output   string // stdout and stderr together
	ExitCode int
	TimedOut bool
	Clipped  bool     // part of Output is lost, so its counts are not the whole
	JUnit    [][]byte // reports that the run wrote; they count when Output has no counts
	Dir      string   // the checkout, which is cut from paths so that names match between checkouts
	// Declares reports whether the project's manifests name a module. Missing
	// one of those is the set-up's fault; missing any other is the code's.
	Declares func(module string) bool
}

// Reading is the Result of a single run, with what it takes to rerun its failures.
type Reading struct {
	Result
	failures []failure
}

type runner int

const (
	otherRunner runner = iota
	goTest
	pytest
	unittest
	jest // and Vitest, which takes the same filter
	nodeTest
	mocha
	cargo
)

// failure is a test that failed, or a unit that did not build.
type failure struct {
	runner   runner
	name     string
	selector string // what the runner's filter calls the test
	unit     string // its Go package; for a build failure, the prefix of the tests that it hides
	build    bool
	text     []string
}

// tally is what the readers have found so far.
type tally struct {
	counted                 bool
	passed, failed, skipped int
	coverage                []float64
	failures                []failure
}

func (t *tally) count(passed, failed, skipped int) {
	t.counted = true
	t.passed += passed
	t.failed += failed
	t.skipped += skipped
}

func (t *tally) unbuilt(name, hides string, text []string) {
	t.failures = append(t.failures, failure{name: name + buildSuffix, unit: hides, build: true, text: text})
}

// Read judges a run. Several suites in one output add up. It is green only if
// the command exited with 0 and no runner reported a failure.
func Read(run Run) Reading {
	lines := cleanLines(run.Output, run.Dir)
	var t tally
	// These two take their lines away, since tests may print what looks like another runner.
	rest := t.readPytest(t.readGo(lines))
	for _, read := range []func([]string){
		t.readUnittest, t.readJest, t.readVitest, t.readNode, t.readMocha, t.readCargo, t.readCoverage,
	} {
		read(rest)
	}
	if !t.counted {
		t.readJUnit(rest, run.JUnit)
	}
	if run.ExitCode != 0 && len(t.failures) == 0 {
		t.readCompilers(rest)
	}
	if run.ExitCode == 0 && t.failed == 0 { // only chatter looked like a failure
		t.failures = slices.DeleteFunc(t.failures, func(f failure) bool { return !f.build || f.runner != goTest })
	}
	r := Reading{Result: t.result(run), failures: t.failures}
	if !r.Counts.Green {
		r.Evidence = evidence(t.failures, lines)
		r.Setup = t.trouble(run, lines)
	}
	return r
}

func (t *tally) result(run Run) Result {
	r := Result{Counts: state.Tests{
		Green:   run.ExitCode == 0 && !run.TimedOut && t.failed == 0 && len(t.failures) == 0,
		Counted: t.counted && !run.Clipped && !run.TimedOut,
		Passed:  t.passed, Failed: t.failed, Skipped: t.skipped,
		Coverage: mean(t.coverage),
	}}
	for i := range t.failures {
		f := &t.failures[i]
		f.name = plain.Line(f.name, maxNameBytes)
		r.Failing = append(r.Failing, f.name)
		if f.build {
			r.BuildFailed = true
			r.Unbuilt = append(r.Unbuilt, plain.Line(f.unit, maxNameBytes))
		}
	}
	r.Incomplete = !r.Counts.Green && (len(r.Failing) == 0 || len(r.Failing) > maxNames || run.Clipped || run.TimedOut)
	r.Failing, r.Unbuilt = sortedSet(r.Failing), sortedSet(r.Unbuilt)
	return r
}

// evidence shows each failure in an equal share of the room, or else the end of the output.
func evidence(failures []failure, lines []string) string {
	var shown []failure
	for _, f := range failures {
		// One compile error fails every package that depends on it.
		repeat := slices.ContainsFunc(shown, func(s failure) bool { return f.build && slices.Equal(s.text, f.text) })
		if len(f.text) > 0 && !repeat && len(shown) < maxShown {
			shown = append(shown, f)
		}
	}
	if len(shown) == 0 {
		return plain.Tail(strings.TrimSpace(strings.Join(lines, "\n")), maxEvidence)
	}
	var b strings.Builder
	for _, f := range shown {
		room := (maxEvidence-100)/len(shown) - len(f.name)
		text := strings.Trim(strings.Join(f.text, "\n"), "\n")
		if len(text) > room { // Python puts the cause last, the others first
			text = plain.Clip(text, room/2) + "\n" + plain.Tail(text, room/2)
		}
		fmt.Fprintf(&b, "FAIL %s\n%s\n\n", f.name, text)
	}
	if more := len(failures) - len(shown); more > 0 {
		fmt.Fprintf(&b, "(and %d more)", more)
	}
	return plain.Clip(strings.TrimSpace(b.String()), maxEvidence)
}

func mean(values []float64) *float64 {
	if len(values) == 0 {
		return nil
	}
	var total float64
	for _, v := range values {
		total += v
	}
	return new(math.Round(100*total/float64(len(values))) / 100)
}

func sortedSet(names []string) []string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return names[:min(len(names), maxNames)]
}
