package testrun

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// coverageTotal matches coverage.py, Istanbul and node:test, go tool cover, and tarpaulin.
	coverageTotal = regexp.MustCompile(`^(?:TOTAL[ \d]+ ([\d.]+)%|(?:[#ℹ] )?[Aa]ll files +\| +([\d.]+)|Statements +: ([\d.]+)%|total:\s+\(statements\)\s+([\d.]+)%|([\d.]+)% coverage, )`)
	compileError  = regexp.MustCompile(`^(\S+: (fatal )?error(:| TS\d)|\S+ - error TS\d| ?(Exception during run: )?(Syntax|Indentation)Error: |\[ERROR\] COMPILATION ERROR|go: errors parsing )`)
)

func (t *tally) cover(percent string) {
	if v, err := strconv.ParseFloat(percent, 64); err == nil && v <= 100 {
		t.coverage = append(t.coverage, v)
	}
}

func (t *tally) readCoverage(lines []string) {
	for _, line := range lines {
		if m := coverageTotal.FindStringSubmatch(line); m != nil {
			if m[4] != "" { // weighted by statements, which the mean of the packages is not
				t.coverage = nil
			}
			t.cover(strings.Join(m[1:], ""))
		}
	}
}

// readCompilers finds a build that failed before any runner started.
func (t *tally) readCompilers(lines []string) {
	at := slices.IndexFunc(lines, func(line string) bool { return compileError.MatchString(line) || goSource.MatchString(line) })
	if at >= 0 && t.passed+t.failed == 0 {
		t.unbuilt("the project", "", lines[max(0, at-10):min(at+60, len(lines))])
	}
}
