package testrun

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

var (
	goPackageEnd = regexp.MustCompile(`^(ok  |FAIL|\?   )\t(\S+)(?:\t| \[(build|setup) failed\]|$)`)
	goUntested   = regexp.MustCompile(`^\t\S+\t+coverage: `)
	goTestEnd    = regexp.MustCompile(`--- (PASS|FAIL|SKIP): (\S+) \(\d[\d.]*s\)$`)
	goTestTurn   = regexp.MustCompile(`^=== (RUN|CONT|NAME|PAUSE) +(\S*)`)
	goCoverage   = regexp.MustCompile(`coverage: ([\d.]+)% of statements`)
	goBuildHead  = regexp.MustCompile(`^# \[?[^\s\]]+\]?( \[\S+\])?$`)
	goBuildEnd   = regexp.MustCompile(`^(# |=== RUN|--- |ok  \t|FAIL|\?   \t|$)`)
	goSource     = regexp.MustCompile(`^\S+\.go:\d+:\d+: `)
	goCrash      = regexp.MustCompile(`^(panic: |fatal error: )`)
)

type goEvent struct{ Action, Package, Output string }

// goText replaces JSON events by their text, kept together by package as `go test -v` prints it.
func goText(output string) string {
	if !strings.Contains(output, `"Action":"`) {
		return output
	}
	var text strings.Builder
	var order []string
	held := map[string][]byte{}
	for line := range strings.Lines(output) {
		var e goEvent
		if !strings.HasPrefix(line, `{"`) || json.Unmarshal([]byte(line), &e) != nil || e.Action == "" {
			text.WriteString(line)
			continue
		}
		if _, known := held[e.Package]; !known {
			order = append(order, e.Package)
		}
		held[e.Package] = append(held[e.Package], e.Output...)
		if e.Package == "" || goPackageEnd.MatchString(strings.TrimSuffix(e.Output, "\n")) {
			text.Write(held[e.Package])
			held[e.Package] = nil
		}
	}
	for _, pkg := range order {
		text.Write(held[pkg])
	}
	return text.String()
}

// readGo reads each package, which is named only after its tests, and returns the lines of none.
func (t *tally) readGo(lines []string) (rest []string) {
	start, verbose, quiet := -1, false, false
	var own tally
	var buildErrors []string
	for i, line := range lines {
		if goBuildHead.MatchString(line) && len(buildErrors) < maxBlock {
			buildErrors = append(buildErrors, block(lines, i+1, goBuildEnd)...)
		}
		end := goPackageEnd.FindStringSubmatch(line)
		if end == nil {
			if start < 0 && (goTestTurn.MatchString(line) || goTestEnd.MatchString(line)) {
				start = i
			}
			if start < 0 && !goUntested.MatchString(line) {
				rest = append(rest, line)
			}
			continue
		}
		body := lines[max(0, i-maxBlock):i]
		if start >= 0 {
			body = lines[start:i]
		}
		switch ran := start >= 0 && goTestTurn.MatchString(body[0]); {
		case end[3] != "":
			own.failures = append(own.failures, failure{
				runner: goTest, name: end[2] + buildSuffix, unit: end[2] + ".", build: true, text: buildErrors,
			})
		case start >= 0 || end[1] == "FAIL":
			own.readGoPackage(end[2], end[1] == "FAIL", body, start >= 0)
			verbose = verbose || ran
			quiet = quiet || start >= 0 && !ran
		}
		if m := goCoverage.FindStringSubmatch(line); m != nil {
			t.cover(m[1])
		}
		start = -1
	}
	if start >= 0 {
		rest = append(rest, lines[start:]...)
	}
	t.failures = append(t.failures, own.failures...)
	t.failed += own.failed
	if verbose && !quiet { // without -v only failures are printed
		t.count(own.passed, 0, own.skipped)
	}
	return rest
}

// goPackage is the output of one package, sorted by test.
type goPackage struct {
	order   []string
	verdict map[string]string // empty for a test that never ended
	text    map[string][]string
	crash   []string
}

func splitGoPackage(body []string) goPackage {
	p := goPackage{verdict: map[string]string{}, text: map[string][]string{}}
	current := ""
	note := func(test, verdict string) {
		before, known := p.verdict[test]
		if !known && test != "" {
			p.order = append(p.order, test)
		}
		if current = test; before != "FAIL" { // under -count one failure is enough
			p.verdict[test] = verdict
		}
	}
	for i, line := range body {
		if m := goTestTurn.FindStringSubmatch(line); m != nil {
			note(m[2], p.verdict[m[2]])
		} else if m := goTestEnd.FindStringSubmatch(line); m != nil {
			note(m[2], m[1])
		} else if line != "FAIL" && line != "PASS" {
			p.text[current] = append(p.text[current], line)
		}
		if p.crash == nil && goCrash.MatchString(line) {
			p.crash = body[i:min(i+40, len(body))]
		}
	}
	return p
}

func (t *tally) readGoPackage(pkg string, red bool, body []string, hasTests bool) {
	var p goPackage
	if hasTests {
		p = splitGoPackage(body)
	}
	var failed []string
	parents := map[string]bool{}
	for _, test := range p.order {
		switch verdict := p.verdict[test]; {
		case verdict == "PASS":
			t.passed++
		case verdict == "SKIP":
			t.skipped++
		case red: // in a green package, a failure is only something that a test printed
			t.failed++
			failed = append(failed, test)
			for at := strings.LastIndex(test, "/"); at > 0; at = strings.LastIndex(test[:at], "/") {
				parents[test[:at]] = true
			}
		}
	}
	if red && len(failed) == 0 { // it died in init or TestMain
		t.failed++
		t.failures = append(t.failures, failure{name: pkg, text: body[max(0, len(body)-40):]})
	}
	for _, test := range slices.DeleteFunc(failed, func(test string) bool { return parents[test] }) {
		top, _, _ := strings.Cut(test, "/")
		text := p.text[test]
		if len(text) == 0 {
			text = p.crash
		}
		t.failures = append(t.failures, failure{runner: goTest, name: pkg + "." + test, selector: top, unit: pkg, text: text})
	}
}
