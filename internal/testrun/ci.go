package testrun

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

var (
	// ciFailure matches the line that names a failure in pytest, unittest, Vitest, TAP and Cargo.
	ciFailure = regexp.MustCompile(`^(?:FAILED (\S+::.+?)(?: - .*)?|(?:FAIL|ERROR): \S+ \(([\w.]+)\)| FAIL  (.+ > .+)|not ok \d+(?: -)? ([^#]+)|test (\S+) \.\.\. FAILED)$`)
	// Go names a test's package after it, and Jest its file before it.
	ciGoTest    = regexp.MustCompile(`^--- FAIL: (\S+) \(`)
	ciGoPackage = regexp.MustCompile(`^FAIL\t(\S+)\t`)
	ciJestFile  = regexp.MustCompile(`^ ?FAIL +(\S+\.[cm]?[jt]sx?)\b`)
	ciJestTest  = regexp.MustCompile(`^  ● (.+)$`)
)

// PassedInCI is the result of a green CI run.
func PassedInCI() Result { return Result{Verdict: state.Green, Counts: state.Tests{Green: true}} }

// FailedInCI is the result of a red CI run, of which we have only the ends of its failed jobs' logs.
// Where those name no test, the jobs' names stand in. They never show that a test passed, so each is a Suite.
func FailedInCI(log string, failedJobs []string) Result {
	var found tally
	fail := func(name string) { found.put(Test{Name: plain.Line(name, maxNameBytes), Outcome: Failed, Kind: Suite}) }
	var goTests []string
	var jestFile string
	log = Readable(log)
	for line := range strings.SplitSeq(log, "\n") {
		line = strings.TrimRight(line[len(logPrefix.FindString(line)):], " ")
		if m := ciFailure.FindStringSubmatch(line); m != nil {
			fail(strings.Join(m[1:], ""))
		} else if m := ciGoTest.FindStringSubmatch(line); m != nil {
			goTests = append(goTests, m[1])
		} else if m := ciGoPackage.FindStringSubmatch(line); m != nil {
			for _, test := range goTests {
				fail(m[1] + "." + test)
			}
			goTests = nil
		} else if m := ciJestFile.FindStringSubmatch(line); m != nil {
			jestFile = m[1]
		} else if m := ciJestTest.FindStringSubmatch(line); m != nil && jestFile != "" && m[1] != "Console" {
			fail(jestFile + " > " + strings.ReplaceAll(m[1], " › ", " > "))
		}
	}
	if len(found.tests) == 0 {
		for _, job := range failedJobs {
			fail("CI job " + job)
		}
	}
	if len(found.tests) == 0 {
		fail(Unnamed)
	}
	result := Result{Verdict: state.Red, Tests: slices.SortedFunc(maps.Values(found.tests), inOrder), Evidence: plain.Tail(strings.TrimSpace(log), maxEvidence)}
	for _, test := range result.Tests[:min(len(result.Tests), maxSelected)] {
		result.Failures = append(result.Failures, Failure{Test: test})
	}
	return result
}
