package testrun

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
)

// symptom is a sign that the surroundings failed, not the code. It words the advice,
// and decides only for a test that has never passed here: any other has a control.
type symptom struct {
	sign   *regexp.Regexp
	advice string // %s is the line that showed it
}

var (
	// These two count only where no test was named: a test may well check for such words.
	missingProgram = symptom{
		regexp.MustCompile(`^(\S*sh|make(\[\d+\])?|\S*env): .*(: (command )?not found|: Permission denied)$|^(\S*sh|\S*env|make(\[\d+\])?): (line \d+: )?[^*]+: No such file or directory$|\S*python[\d.]*: No module named |^error: (no such command|Failed to spawn)|^error: rustup could not|ERR_PNPM_\w+ +Command ".*" not found`),
		"The test command needs a program that is missing (%s). Install it with setup_command, add its folder to sandbox.read_paths, or correct test_command.",
	}
	noTests = symptom{
		regexp.MustCompile(`(?i)no test specified|missing script:|no rule to make target .(test|check).\.|^no tests? (files )?found|matched no packages|does not contain main module|unrecognized arguments: --`),
		"The test command runs no tests (%s). Correct test_command, or install what it needs with setup_command.",
	}

	denied = regexp.MustCompile(`(?i)permission denied|operation not permitted|\b(EACCES|EPERM)\b`)

	sandboxSymptoms = []symptom{
		{
			regexp.MustCompile(`^mise ERROR Failed to install |^(py|rb|nod|go)env: version .* is not installed`),
			"A pinned version is not installed (%s). Install it yourself with that version manager, then run `ooda recheck`.",
		},
		{
			regexp.MustCompile(`module lookup disabled|^go: .*(dial tcp|toolchain not available)|\.(zip|mod|info)": dial tcp|you're using offline mode|Cannot access .* in offline mode|No cached .* for offline mode|^error: failed to (get|download) `),
			"The tests tried to download a dependency, and have no network (%s). Fetch it in setup_command.",
		},
		{
			noNetwork,
			"The tests reach for the network, which the sandbox closes (%s). Set sandbox.network to true, or leave those tests out of test_command.",
		},
		{
			regexp.MustCompile(`(?i)ECONNREFUSED|connection refused|docker\.sock|cannot connect to the docker daemon`),
			"The tests need a service outside the sandbox (%s). Start it and list its port in sandbox.forward_ports, or set test_source to \"forge\".",
		},
		{
			regexp.MustCompile(`(?i)read-only file system|\bEROFS\b|` + denied.String()),
			"The tests use something that the sandbox closes (%s). Add it to sandbox.read_paths if they only read it; otherwise change test_command or sandbox.mode.",
		},
		{
			regexp.MustCompile(`(?i)no space left on device|\bENOSPC\b`),
			"The disk is full (%s). Free some space; test_command runs again by itself.",
		},
	}
	missingModule = regexp.MustCompile(`No module named '(\w+)'|Cannot find (?:module|package) ['"]((?:@[\w.-]+/)?\w[\w.-]*)['"]`)
	// assertion matches a line that quotes an error rather than suffers it: a comparison, or source code.
	assertion = regexp.MustCompile(`(?i)assert|\bexpect|\bwant|\braises?\b|\bthrow\b|^[ >]+\d+ \||^>`)
)

// whyNoTests explains a run that failed only because it had no test to run, or returns "".
func (r *Reader) whyNoTests(exitCode int) string {
	switch python := exitCode == 5 && (r.runners["pytest"] || r.runners["unittest"]) && r.status == 0; { // its runners have a status for it
	case python && r.anyRan():
		return "One of the suites has no tests. Add some, or correct test_command."
	case python, len(r.runners) > 0 && !r.anyRan() && slices.ContainsFunc(r.lastLines(), foundNone.MatchString):
		return noTestRan
	}
	return ""
}

func (r *Reader) lastLines() []string {
	end := strings.Split(r.reports.relative(r.output.tail()), "\n")
	return end[max(0, len(end)-40):]
}

// commandCause looks for a sign of the surroundings in a run that failed and named no failure.
func (r *Reader) commandCause(exitCode int) string {
	end := r.lastLines()
	// A shell script may survive a missing program and then fail for a reason of its own.
	said := slices.DeleteFunc(slices.Clone(end), func(line string) bool { return line == "" })
	if exitCode == 1 && !slices.ContainsFunc(said, wrapperFailed.MatchString) {
		said = said[max(0, len(said)-1):]
	}
	if found := r.match(said, "", missingProgram); found != "" {
		return found
	}
	if found := r.match(end, "", noTests); found != "" && !r.anyRan() {
		return found
	}
	return r.environmentCause(end, "")
}

// foundNone matches Jest's, Vitest's and Mocha's words for it, which share their status with any other error.
var foundNone = regexp.MustCompile(`(?i)no tests? (files )?found`)

// wrapperFailed matches a tool that passes on a missing program under a status of its own.
var wrapperFailed = regexp.MustCompile(`ELIFECYCLE|ERR_PNPM|^npm (error|ERR!)|exit code 127|^error: rustup`)

// environmentCause looks for a sign of the surroundings in a failure's own error.
func (r *Reader) environmentCause(text []string, source string) string {
	for _, line := range text {
		m := missingModule.FindStringSubmatch(line)
		if m != nil && !assertion.MatchString(line) && r.declares(m[1]+m[2]) {
			return fmt.Sprintf("The tests need %s, which the project declares but is not installed. Install it in setup_command.", plain.Line(m[1]+m[2], 80))
		}
	}
	if r.PartialSandbox != "" {
		advice := "This host has only part of the sandbox, which may be what denies the tests. " + strings.ReplaceAll(r.PartialSandbox, "%", "%%") + " (%s)"
		if found := r.match(text, source, symptom{denied, advice}); found != "" {
			return found
		}
	}
	return r.match(text, source, sandboxSymptoms...)
}

func (r *Reader) declares(module string) bool {
	return r.Declares != nil && r.ask([2]string{module}, func() bool { return r.Declares(module) })
}

func (r *Reader) holds(source, sign string) bool {
	return source != "" && r.Holds != nil && r.ask([2]string{source, sign}, func() bool { return r.Holds(source, sign) })
}

// ask searches the tree once for each question, since thousands of failures may share it.
func (r *Reader) ask(question [2]string, search func() bool) bool {
	if _, asked := r.answers[question]; !asked {
		r.answers[question] = search()
	}
	return r.answers[question]
}

// match passes over a sign that the test's source spells out: such an error is the test's own.
func (r *Reader) match(lines []string, source string, symptoms ...symptom) string {
	for _, s := range symptoms {
		for _, line := range lines {
			sign := s.sign.FindString(line)
			if sign != "" && !assertion.MatchString(line) && !r.holds(source, sign) {
				return fmt.Sprintf(s.advice, plain.Line(strings.TrimSpace(line), 160))
			}
		}
	}
	return ""
}

var noNetwork = regexp.MustCompile(`(?i)network is unreachable|failure in name resolution|could not resolve host|\b(EAI_AGAIN|ENETUNREACH)\b|getaddrinfo ENOTFOUND|dial tcp: lookup |name or service not known|nodename nor servname`)
