package testrun

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

const (
	maxNameBytes = 240
	maxEvidence  = 6000
	maxError     = 1500
	errorLines   = 5 // of the output, for a failure that no report explains
	maxShown     = 8 // failures in the evidence; the rest are only counted
)

const noTestRan = "No test ran: the runner found none, or skipped them all. Add tests, or correct test_command."

// Options is what a Reader needs from outside. Each may be left out.
type Options struct {
	// Redact masks secrets, in the log and in the result.
	Redact func(string) string
	// Log receives the command's output, without colours.
	Log io.Writer
	// Declares reports whether the project's manifests name a module. Missing
	// one of those is the set-up's fault; missing any other is the code's.
	Declares func(module string) bool
	// Holds reports whether a file of the tree that matches a glob holds some words.
	Holds func(glob, words string) bool
	// PartialSandbox is the way to the full sandbox, on a host whose own may be what denies the tests something.
	PartialSandbox string
}

// Reader judges one run of a Script as it streams by. Its memory grows with the
// number of tests, not with their output. It is not safe for concurrent use.
type Reader struct {
	Options
	output  output
	reports reports
	tap     tap

	found    tally
	coverage []float64
	// goPackages are Go's figures of coverage. A printed total is weighted by statements, and replaces them.
	goPackages []float64
	runners    map[string]bool // that have reported
	stopped    bool
	status     int    // a runner's own, which a pipe may hide
	cut        string // the first report that could not be read whole
	// repeated is a failure in a report that was set aside as a copy of another.
	repeated   string
	junitNames nameCounts
	answers    map[[2]string]bool // of Declares and Holds
}

// NewReader returns a Reader for one run.
func NewReader(o Options) *Reader {
	if o.Redact == nil {
		o.Redact = func(text string) string { return text }
	}
	r := &Reader{Options: o, runners: map[string]bool{}, junitNames: nameCounts{}, answers: map[[2]string]bool{}}
	r.output, r.reports = newOutput(r), newReports(r)
	return r
}

// Output takes the script's standard error.
func (r *Reader) Output() io.Writer { return &r.output }

// Reports takes the script's standard output.
func (r *Reader) Reports() io.Writer { return &r.reports.lines }

// failure is a failed Test with what explains it, and what runs it again.
type failure struct {
	Test
	runner   string
	selector string // what the runner's filter calls the test
	pkg      string // in Go
	source   string // a glob of the test's own file
	text     string
	err      string // the failure's own error, without the source around it
	advice   string
}

// tally is the tests that one or more reports have given.
type tally struct {
	tests    map[string]Test
	failures []failure // the first maxSelected
}

// put keeps the worst outcome of a test that ran more than once.
func (t *tally) put(test Test) {
	if t.tests == nil {
		t.tests = map[string]Test{}
	}
	if old, seen := t.tests[test.Name]; !seen || old.Outcome == Skipped || test.Outcome == Failed && !old.fails() {
		t.tests[test.Name] = test
	}
}

func (t *tally) merge(other tally) {
	for _, test := range other.tests {
		t.put(test)
	}
	t.failures = append(t.failures, other.failures[:min(len(other.failures), maxSelected-len(t.failures))]...)
}

// add enters a test, whose texts are as the runner gave them.
func (r *Reader) add(to *tally, f failure) {
	f.Name, f.Covers = r.name(f.Name), r.clean(f.Covers)
	if f.Kind == Build {
		f.Name += buildSuffix
	}
	again := to.tests[f.Name].fails()
	to.put(f.Test)
	if again || !f.fails() || len(to.failures) == maxSelected {
		return
	}
	f.text, f.err = plain.BothEnds(strings.Trim(r.clean(f.text), "\n"), maxEvidence), strings.TrimSpace(r.clean(f.err))
	f.advice = r.environmentCause(strings.Split(f.err, "\n"), r.clean(f.source))
	to.failures = append(to.failures, f)
}

// clean makes a runner's text safe to keep, and the same in every checkout.
func (r *Reader) clean(text string) string {
	if text == "" {
		return ""
	}
	return r.reports.relative(r.Redact(Readable(text)))
}

func (r *Reader) name(raw string) string {
	name := plain.Line(r.clean(raw), math.MaxInt)
	if len(name) > maxNameBytes {
		name = fmt.Sprintf("%s%.4x", plain.Clip(name, maxNameBytes-8), sha256.Sum256([]byte(name)))
	}
	return name
}

// nameCounts numbers the tests of one report that share a name.
type nameCounts map[string]int

func (n nameCounts) distinct(name string) string {
	if n[name]++; n[name] > 1 {
		return fmt.Sprintf("%s #%d", name, n[name])
	}
	return name
}

func (r *Reader) markCut(what string) { r.cut = cmp.Or(r.cut, what) }

// Exit is how the script ended.
type Exit struct {
	Code     int
	TimedOut bool
}

// Result gives the verdict, once the script has ended and any JUnit reports have been read.
func (r *Reader) Result(exit Exit) Result {
	r.output.flush()
	r.reports.flush()
	r.tap.finish(r, exit.Code)
	failed := exit.Code != 0 || r.status != 0 || r.repeated != ""
	named := len(r.found.failures) > 0
	result := Result{Verdict: state.Unknown, Stopped: r.stopped || r.cut != ""}
	var outside *Failure // a failure that no report names
	switch {
	case exit.TimedOut:
		result.Cause = "The tests did not finish in time. Raise test_timeout_seconds, or narrow test_command."
		outside = &Failure{Test: Test{Name: search.TimeLimit, Outcome: Failed, Kind: Suite}, Error: result.Cause}
	case named:
		result.Verdict = state.Red
	case !r.reports.done:
		result.Cause = "The runners' reports were lost: test_command ended its own shell, or emptied or filled the temporary folder."
	case failed:
		if result.Cause = r.whyNoTests(exit.Code); result.Cause == "" {
			result.Verdict = state.Red
			outside = &Failure{Test: r.unnamedFailure(), Advice: r.commandCause(exit.Code), Error: r.outputError()}
			r.found.put(outside.Test)
		}
	case r.cut != "" || r.stopped:
		result.Cause = fmt.Sprintf("The test command passes, but %s. Correct the test that ends the run, or test_command.", cmp.Or(r.cut, "a runner ended before its last test"))
	case (len(r.runners) > 0 || len(r.found.tests) > 0) && !r.anyRan():
		result.Cause = noTestRan
	default:
		result.Verdict = state.Green
	}
	result.Tests = slices.SortedFunc(maps.Values(r.found.tests), inOrder)
	for _, f := range r.found.failures {
		result.Failures = append(result.Failures, Failure{
			Test: f.Test, Error: plain.BothEnds(cmp.Or(f.err, f.text), maxError), Output: f.text,
			Advice: f.advice, Runner: f.runner, Selector: f.selector, Package: f.pkg,
		})
	}
	if outside != nil {
		result.Failures = append(result.Failures, *outside)
	}
	result.Counts = count(result.Tests)
	if !r.output.goTotal {
		r.coverage = append(r.coverage, r.goPackages...)
	}
	result.Counts.Green, result.Counts.Coverage = result.Verdict == state.Green, mean(r.coverage)
	if !result.Counts.Green {
		result.Evidence = cmp.Or(Result{Tests: result.Tests, Failures: result.Failures}.Explain(maxEvidence, nil), r.repeated, r.reports.relative(r.output.evidence()))
	}
	return result
}

func (r *Reader) anyRan() bool {
	for _, t := range r.found.tests {
		if t.ran() {
			return true
		}
	}
	return false
}

// outputError is the part of the output that best explains a failure with no name.
func (r *Reader) outputError() string {
	if first := strings.TrimSpace(string(r.output.firstError)); first != "" {
		return plain.Clip(r.reports.relative(first), maxError)
	}
	lines := strings.Split(r.reports.relative(r.output.tail()), "\n")
	return plain.Tail(cmp.Or(r.repeated, strings.Join(lines[max(len(lines)-errorLines, 0):], "\n")), maxError)
}

func (r *Reader) unnamedFailure() Test {
	if r.output.compileError && !r.anyRan() {
		return Test{Name: "the project" + buildSuffix, Outcome: Failed, Kind: Build}
	}
	return Test{Name: Unnamed, Outcome: Failed, Kind: Suite}
}

func count(tests []Test) (c state.Tests) {
	for _, t := range tests {
		switch {
		case t.Kind == Build || t.Name == Unnamed:
			continue
		case t.Outcome == Passed:
			c.Passed++
		case t.Outcome == Failed:
			c.Failed++
		default:
			c.Skipped++
		}
		c.Counted = true
	}
	return c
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
