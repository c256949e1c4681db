package testrun

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	pytestStart   = regexp.MustCompile(`^=+ test session starts =+$`)
	pytestSummary = regexp.MustCompile(`^(?:=+ )?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in [\d.]+ ?s(?:econds)?(?: \([\d:]+\))?(?: =+)?$`)
	pytestHeading = regexp.MustCompile(`^_+ (?:ERROR (?:collecting|at \w+ of) )?(.*[^_ ].*) _+$`)
	pytestTextEnd = regexp.MustCompile(`^(_+ .*[^_ ].* _+|=+ .+ =+)$`)
	pytestVerdict = regexp.MustCompile(`^(FAILED|ERROR|SUBFAIL(?:ED)?(?:\(.*?\)|\[.*?\])*) ([^\[]+?(?:\[.*?\])?)(?: - .*)?$`)
	pytestNoStart = regexp.MustCompile(`^ImportError while loading conftest '(.+)'`)

	unittestRan     = regexp.MustCompile(`^Ran (\d+) tests? in [\d.]+s$`)
	unittestVerdict = regexp.MustCompile(`^(OK|FAILED|NO TESTS RAN)\b`)
	unittestFigure  = regexp.MustCompile(`([a-z][a-z ]*)=(\d+)`)
	unittestFailure = regexp.MustCompile(`^(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)`)
	unittestTextEnd = regexp.MustCompile(`^(={70}|Ran \d+ tests? in .*)$`)
)

// readPytest reads each session, and returns the lines of none. A session
// within a session is a test's captured output.
func (t *tally) readPytest(lines []string) (rest []string) {
	from, depth := 0, 0
	for i, line := range lines {
		if m := pytestNoStart.FindStringSubmatch(line); m != nil && depth == 0 {
			t.unbuilt(m[1], "", block(lines, i, pytestTextEnd))
		}
		if pytestStart.MatchString(line) {
			if depth++; depth == 1 {
				rest, from = append(rest, lines[from:i]...), i
			}
		}
		m := pytestSummary.FindStringSubmatch(line)
		if m == nil || sum(m[1], "passed", "failed", "error", "errors", "skipped", "xfailed", "xpassed") == 0 && depth == 0 {
			continue
		}
		if depth > 1 {
			depth--
			continue
		}
		failed := sum(m[1], "failed", "error", "errors")
		t.count(sum(m[1], "passed", "xpassed"), failed, sum(m[1], "skipped", "xfailed"))
		if failed > 0 {
			t.readPytestFailures(lines[from:i])
		}
		if depth == 1 { // under -q the session's start is unknown, so its lines stay
			t.readCoverage(lines[from:i])
		} else {
			rest = append(rest, lines[from:i]...)
		}
		from, depth = i+1, 0
	}
	return append(rest, lines[from:]...)
}

func (t *tally) readPytestFailures(session []string) {
	texts := map[string][]string{}
	summary, before := len(session), len(t.failures)
	for i, line := range session {
		if m := pytestHeading.FindStringSubmatch(line); m != nil && !strings.HasPrefix(m[1], "coverage: ") {
			texts[m[1]] = block(session, i+1, pytestTextEnd)
		}
		if strings.Contains(line, "= short test summary info =") {
			summary = i
		}
	}
	for _, line := range session[summary:] {
		m := pytestVerdict.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		file, test, isTest := strings.Cut(m[2], "::")
		if !isTest { // a collection error stops the whole session
			t.unbuilt(file, "", slices.Concat(texts[file], []string{line}))
			continue
		}
		text := slices.Concat(texts[strings.Replace(test, "::", ".", 1)], []string{line})
		t.failures = append(t.failures, failure{runner: pytest, name: m[2], selector: m[2], text: text})
	}
	if len(t.failures) > before {
		return
	}
	// The command's own -r left failures out of the summary, so only their headings name them.
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasSuffix(name, ".py") {
			t.unbuilt(name, "", texts[name])
		} else {
			t.failures = append(t.failures, failure{runner: pytest, name: name, selector: name, text: texts[name]})
		}
	}
}

func (t *tally) readUnittest(lines []string) {
	for i, line := range lines {
		if m := unittestFailure.FindStringSubmatch(line); m != nil {
			t.readUnittestFailure(m[1], m[2], block(lines, i+2, unittestTextEnd))
		}
		ran := unittestRan.FindStringSubmatch(line)
		if ran == nil {
			continue
		}
		after := lines[i+1 : min(i+4, len(lines))]
		at := slices.IndexFunc(after, unittestVerdict.MatchString)
		if at < 0 {
			continue
		}
		failed, skipped := 0, 0
		for _, m := range unittestFigure.FindAllStringSubmatch(after[at], -1) {
			if m[1] == "skipped" || m[1] == "expected failures" {
				skipped += number(m[2])
			} else {
				failed += number(m[2])
			}
		}
		t.count(max(0, number(ran[1])-failed-skipped), failed, skipped)
	}
}

func (t *tally) readUnittestFailure(method, id string, text []string) {
	if strings.HasPrefix(id, "unittest.loader.") {
		t.unbuilt(method, method+".", text)
		return
	}
	if !strings.HasSuffix(id, "."+method) { // before Python 3.11 the id is the class's
		id += "." + method
	}
	t.failures = append(t.failures, failure{runner: unittest, name: id, selector: id, text: text})
}
