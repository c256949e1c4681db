package testrun

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

var (
	jestSummary = regexp.MustCompile(`^Tests: +(.*\d+ total)$`)
	jestFile    = regexp.MustCompile(`^ ?FAIL +(.+?)(?: \([\d.]+ m?s.*\))?$`)
	jestFailure = regexp.MustCompile(`^  ● (.+)$`)
	jestTextEnd = regexp.MustCompile(`^(  ● | ?(PASS|FAIL) |Test Suites:|Summary of all|-+\|)`)

	vitestSummary = regexp.MustCompile(`^ +Tests  (\d+ [a-z].*) \(\d+\)$`)
	vitestFailure = regexp.MustCompile(`^ FAIL  (.+?)(?: > (.+)| \[ .+ \])$`)
	vitestTextEnd = regexp.MustCompile(`^(⎯| Test Files )`)

	nodeFigure  = regexp.MustCompile(`^[#ℹ] (pass|fail|cancelled|skipped|todo) +(\d+)$`)
	nodeFile    = regexp.MustCompile(`^\S+\.[cm]?[jt]s$`)
	tapSubtest  = regexp.MustCompile(`^( *)# Subtest: (.*)$`)
	tapFailure  = regexp.MustCompile(`^( *)not ok \d+(?: -)? (.+)$`)
	tapTextEnd  = regexp.MustCompile(`^ *(\.\.\.$|(not )?ok \d|# Subtest|1\.\.\d)`)
	specFailure = regexp.MustCompile(`^✖ (.+?)(?: \([\d.]+ms\))?$`)
	specTextEnd = regexp.MustCompile(`^\S`)

	mochaFigure  = regexp.MustCompile(`^  (\d+) (passing \(\w+\)|failing|pending)$`)
	mochaFailure = regexp.MustCompile(`^  \d+\) (.+)$`)
	mochaTextEnd = regexp.MustCompile(`^(  \d+\) |\S)`)
)

func (t *tally) readJest(lines []string) {
	file, recap := "", false
	for i, line := range lines {
		recap = recap || line == "Summary of all failing tests"
		if m := jestSummary.FindStringSubmatch(line); m != nil {
			t.count(sum(m[1], "passed"), sum(m[1], "failed"), sum(m[1], "skipped", "todo"))
			file, recap = "", false
		}
		if m := jestFile.FindStringSubmatch(line); m != nil {
			file = m[1]
		}
		m := jestFailure.FindStringSubmatch(line)
		if m == nil || file == "" || recap || m[1] == "Console" {
			continue
		}
		if text := block(lines, i+1, jestTextEnd); m[1] == "Test suite failed to run" {
			t.unbuilt(file, file+" >", text)
		} else {
			t.jsFailure(jest, slices.Concat([]string{file}, strings.Split(m[1], " › ")), text)
		}
	}
}

func (t *tally) jsFailure(r runner, path, text []string) {
	t.failures = append(t.failures, failure{runner: r, name: strings.Join(path, " > "), selector: path[len(path)-1], text: text})
}

func (t *tally) readVitest(lines []string) {
	for i, line := range lines {
		if m := vitestSummary.FindStringSubmatch(line); m != nil {
			t.count(sum(m[1], "passed", "expected"), sum(m[1], "failed"), sum(m[1], "skipped", "todo"))
		}
		m := vitestFailure.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		if text := block(lines, i+1, vitestTextEnd); m[2] == "" {
			t.unbuilt(m[1], m[1]+" >", text)
		} else {
			t.jsFailure(jest, slices.Concat([]string{m[1]}, strings.Split(m[2], " > ")), text)
		}
	}
}

// readNode reads node:test's two reporters, and so most other TAP.
func (t *tally) readNode(lines []string) {
	var suites []string
	recap := false
	for i, line := range lines {
		if m := nodeFigure.FindStringSubmatch(line); m != nil {
			figure := m[2] + " " + m[1]
			t.count(sum(figure, "pass"), sum(figure, "fail", "cancelled"), sum(figure, "skipped", "todo"))
		} else if m := tapSubtest.FindStringSubmatch(line); m != nil {
			suites = append(suites[:min(len(m[1])/4, len(suites))], m[2])
		} else if m := tapFailure.FindStringSubmatch(line); m != nil && !strings.Contains(m[2], " # TODO") {
			path := slices.Concat(suites[:min(len(m[1])/4, len(suites))], []string{strings.ReplaceAll(m[2], `\#`, "#")})
			t.nodeFailure(path, block(lines, i+1, tapTextEnd), lines[:i])
		} else if line == "✖ failing tests:" {
			recap = true
		} else if m := specFailure.FindStringSubmatch(line); m != nil && recap && strings.HasPrefix(lines[i-1], "test at ") {
			t.nodeFailure(m[1:], block(lines, i+1, specTextEnd), lines[:i])
		}
	}
}

func (t *tally) nodeFailure(path, text, before []string) {
	says := func(words string) bool {
		return slices.ContainsFunc(text, func(line string) bool { return strings.Contains(line, words) })
	}
	switch {
	case says("failureType: 'subtestsFailed'"): // its subtests are named already
	case len(path) == 1 && nodeFile.MatchString(path[0]) && says("'test failed'"):
		// The file died while loading, and said why before its verdict.
		t.unbuilt(path[0], "", before[max(0, len(before)-60):])
	default:
		t.jsFailure(nodeTest, path, text)
	}
}

func (t *tally) readMocha(lines []string) {
	expected := 0
	for i, line := range lines {
		if mochaFigure.MatchString(line) {
			expected = sum(line, "failing")
			t.count(sum(line, "passing"), expected, sum(line, "pending"))
		}
		m := mochaFailure.FindStringSubmatch(line)
		if m == nil || expected == 0 {
			continue
		}
		expected--
		// The title takes a line for each suite, and ends with a colon.
		path, text := m[1:], block(lines, i+1, mochaTextEnd)
		for len(text) > 0 && !strings.HasSuffix(path[len(path)-1], ":") {
			path, text = append(path, strings.TrimSpace(text[0])), text[1:]
		}
		last := &path[len(path)-1]
		*last = cmp.Or(strings.TrimSuffix(*last, ":"), *last)
		t.jsFailure(mocha, path, text)
	}
}
