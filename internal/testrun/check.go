package testrun

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

const checkPrefix = "check: "

// CheckRun is how one of check_commands did.
type CheckRun struct {
	Failure  // or only its Test, if it passed
	Evidence string
	Duration time.Duration
}

// Check judges, by its exit status alone, a command that has written to Output from the folder root.
func (r *Reader) Check(command, root string, exit Exit) CheckRun {
	r.output.flush()
	run := CheckRun{Failure: Failure{Test: Test{Name: r.name(checkPrefix + command), Outcome: Passed, Kind: Check}}}
	if exit.Code == 0 && !exit.TimedOut {
		return run
	}
	said := strings.ReplaceAll(r.output.evidence(), root+"/", "")
	said = cmp.Or(scriptBanner.ReplaceAllString(said, ""), said)
	run.Outcome, run.Alone = Failed, true
	run.Error = plain.BothEnds(cmp.Or(said, fmt.Sprintf("It ended with status %d, and printed nothing.", exit.Code)), maxError)
	if run.Advice = r.checkCause(strings.Split(said, "\n")); exit.TimedOut {
		run.Advice = "A check did not finish in time. Raise test_timeout_seconds, or correct check_commands."
		run.Error = run.Advice
	}
	run.Evidence = "FAIL " + run.Name + "\n" + cmp.Or(said, run.Error)
	return run
}

var (
	missingScript = regexp.MustCompile(`(?i)missing script:|no rule to make target|is not installed for the toolchain`)
	// scriptBanner is how npm and pnpm repeat a script before it runs, which would fill a short quote.
	scriptBanner = regexp.MustCompile(`\A\s*> .*\n> .*(\n\s*|\z)`)
)

func (r *Reader) checkCause(lines []string) string {
	const advice = "A check needs something that is missing (%s). Install it with setup_command, add its folder to sandbox.read_paths, or correct check_commands."
	const offline = "A check reaches for the network, which the sandbox closes (%s). Have setup_command install what it downloads, or set sandbox.network to true."
	lines = lines[max(0, len(lines)-40):]
	return cmp.Or(r.match(lines, "", symptom{missingProgram.sign, advice}, symptom{missingScript, advice}, symptom{noNetwork, offline}),
		strings.ReplaceAll(r.environmentCause(lines, ""), "test_command", "check_commands"))
}

// HasCheck reports whether the check of a command is among the failures.
func (all Failures) HasCheck(command string, redact func(string) string) bool {
	return all.has(NewReader(Options{Redact: redact}).name(checkPrefix + command))
}

// OnlyChecks reports whether there are failures, and none is a test's.
func (all Failures) OnlyChecks() bool {
	return len(all) > 0 && !slices.ContainsFunc(all, func(f Failure) bool { return f.Kind != Check })
}

// TakesChecks reports whether checks have a say. They have none where the tests could not be judged.
func (r Result) TakesChecks() bool { return r.Verdict != state.Unknown || r.NoTests() }

// WithCheck adds a check to a result. One that fails makes it red, and one that passes proves no test.
func (r Result) WithCheck(run CheckRun) Result {
	at, _ := slices.BinarySearchFunc(r.Tests, run.Test, inOrder)
	r.Tests, r.Duration = slices.Insert(slices.Clone(r.Tests), at, run.Test), max(r.Duration, run.Duration)
	if run.Outcome == Passed {
		return r
	}
	r.BeforeChecks, r.Verdict, r.Cause = r.testsVerdict(), state.Red, ""
	r.Counts.Green, r.Counts.FailedChecks = false, r.Counts.FailedChecks+1
	// What was there keeps its share of the room.
	share := max(maxEvidence/min(len(r.Failures)+1, maxShown), maxEvidence-len(r.Evidence)) - 2
	added := plain.BothEnds(run.Evidence, share)
	if r.Evidence != "" {
		added = plain.BothEnds(r.Evidence, maxEvidence-len(added)-2) + "\n\n" + added
	}
	r.Failures, r.Evidence = append(slices.Clone(r.Failures), run.Failure), added
	return r
}

// WithoutChecks returns what the tests alone gave, with the evidence as it is.
func (r Result) WithoutChecks() Result {
	if r.BeforeChecks == state.Unknown {
		r.Cause = noTestRan
	}
	r.Verdict, r.BeforeChecks = r.testsVerdict(), ""
	r.Counts.Green, r.Counts.FailedChecks = r.Verdict == state.Green, 0
	r.Tests = slices.DeleteFunc(slices.Clone(r.Tests), func(t Test) bool { return t.Kind == Check })
	r.Failures = r.Failures.Where(func(f Failure) bool { return f.Kind != Check })
	return r
}

func (r Result) testsVerdict() state.Verdict { return cmp.Or(r.BeforeChecks, r.Verdict) }

func (r Result) failedChecks() []string {
	return names(r.Tests, func(t Test) bool { return t.Kind == Check && t.fails() })
}

func (r Result) summaryWith(failedChecks []string) string {
	r = r.WithoutChecks()
	note := plain.Count(len(failedChecks), "check") + " failed"
	if r.Verdict == state.Unknown {
		return note
	}
	return r.Summary() + "; " + note
}
