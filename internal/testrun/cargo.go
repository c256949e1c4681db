package testrun

import (
	"regexp"
	"slices"
	"strings"
)

var (
	cargoSummary = regexp.MustCompile(`^test result: (?:ok|FAILED)\. (.*)$`)
	cargoFailure = regexp.MustCompile(`^(?:test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\.|(\S+) ---) FAILED$`)
	cargoHeading = regexp.MustCompile(`^---- (.+) stdout ----$`)
	cargoTextEnd = regexp.MustCompile(`^(---- .+ ----|failures:|stack backtrace:)$`)
	cargoUnbuilt = regexp.MustCompile("^error: could not compile `([^`]+)`")
	cargoDocLine = regexp.MustCompile(` \(line \d+\)$`)
	rustError    = regexp.MustCompile(`^error(\[E\d+\])?: `)
)

func (t *tally) readCargo(lines []string) {
	open := map[string]int{} // failures whose output is still to come
	firstError := slices.IndexFunc(lines, rustError.MatchString)
	for i, line := range lines {
		if m := cargoSummary.FindStringSubmatch(line); m != nil {
			t.count(sum(m[1], "passed"), sum(m[1], "failed"), sum(m[1], "ignored"))
		} else if m := cargoFailure.FindStringSubmatch(line); m != nil {
			test := m[1] + m[2]
			open[test] = len(t.failures)
			// A doc test keeps its name when an edit moves it.
			f := failure{runner: cargo, name: cargoDocLine.ReplaceAllString(test, "")}
			if !strings.Contains(test, " ") {
				f.selector = test
			}
			t.failures = append(t.failures, f)
		} else if m := cargoHeading.FindStringSubmatch(line); m != nil {
			if at, ok := open[m[1]]; ok {
				t.failures[at].text = block(lines, i+1, cargoTextEnd)
			}
		} else if m := cargoUnbuilt.FindStringSubmatch(line); m != nil {
			t.unbuilt(m[1], "", block(lines, firstError, cargoUnbuilt))
		}
	}
}
