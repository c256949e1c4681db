package testrun

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// maxSelected bounds a rerun's command line; with more failures the whole suite runs.
const maxSelected = 100

// Rerun returns the command that runs only the tests that failed, or "" if
// there is none: command must be a single call of their runner.
func (r Result) Rerun(command string) string {
	words := simpleCommand(command)
	if len(words) == 0 || len(r.failures) == 0 || len(r.failures) != len(r.Failing()) {
		return ""
	}
	var selectors, packages []string
	for _, f := range r.failures {
		if f.runner != r.failures[0].runner || f.selector == "" || strings.HasPrefix(f.selector, "-") || strings.ContainsFunc(f.selector, unprintable) {
			return ""
		}
		selectors, packages = append(selectors, f.selector), append(packages, f.pkg)
	}
	return strings.Join(narrow(r.failures[0].runner, words, sortedSet(selectors), sortedSet(packages)), " ")
}

// narrow adds a runner's filter to the words of a command, which are shell source.
func narrow(r string, words, tests, packages []string) []string {
	at := func(program string) int {
		return slices.IndexFunc(words, func(word string) bool { return path.Base(word) == program })
	}
	has := func(programs ...string) bool {
		return slices.ContainsFunc(programs, func(program string) bool { return at(program) >= 0 })
	}
	switch {
	case r == "go" && has("go") && has("test") && !has("-args"):
		if all := slices.Index(words, "./..."); all >= 0 && !strings.HasPrefix(packages[0], "-") {
			words = slices.Replace(words, all, all+1, quoted(packages...)...)
		}
		return append(words, quoted("-run=^"+anyOf(tests)+"$")...)
	case r == "pytest" && has("pytest"): // ids would only add to the paths that the command names
		return append(words, quoted("-k", strings.Join(tests, " or "))...)
	case r == "unittest" && has("unittest"):
		for _, test := range tests {
			words = append(words, "-k", plain.ShellQuote(test))
		}
		return words
	case r == "cargo" && has("cargo") && has("test") && !has("--"):
		return slices.Concat(words, []string{"--", "--exact"}, quoted(tests...))
	case r == "node:test" && has("node") && has("--test"):
		return slices.Insert(words, at("--test")+1, quoted("--test-name-pattern="+anyOf(tests)+"$")...)
	case (r == "jest" || r == "vitest" || r == "mocha") && has("npm", "pnpm", "yarn", "jest", "vitest", "mocha"):
		if has("npm") && !has("--") {
			words = append(words, "--")
		}
		flag := "--testNamePattern="
		if r == "mocha" {
			flag = "--grep="
		}
		return append(words, quoted(flag+anyOf(tests)+"$")...)
	}
	return nil
}

// simpleCommand returns the source of each word, or nil for anything more than one plain call.
func simpleCommand(command string) (words []string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || stmt.Negated || stmt.Background || len(stmt.Redirs) > 0 {
		return nil
	}
	for _, assign := range call.Assigns {
		words = append(words, command[assign.Pos().Offset():assign.End().Offset()])
	}
	for _, arg := range call.Args {
		words = append(words, command[arg.Pos().Offset():arg.End().Offset()])
	}
	return words
}

func anyOf(names []string) string {
	escaped := make([]string, len(names))
	for i, name := range names {
		escaped[i] = regexp.QuoteMeta(name)
	}
	return "(" + strings.Join(escaped, "|") + ")"
}

func unprintable(r rune) bool { return r == unicode.ReplacementChar || !unicode.IsPrint(r) }

func quoted(words ...string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = plain.ShellQuote(word)
	}
	return out
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// ConfirmedBy reports whether a rerun of only the failures saw each fail again.
// If not, only another full run can tell: a test that passes alone may be
// broken by the company it keeps.
func (r Result) ConfirmedBy(rerun Result) bool {
	again := byName(rerun.Tests)
	return !slices.ContainsFunc(r.Tests, func(t Test) bool { return t.fails() && !again[t.Name].fails() })
}

// Settle joins two full runs, of which the first was red. The second stands if
// each failure of the first failed again or passed in it, and those that passed are flaky.
func Settle(first, second Result) Result {
	c := Compare(first, second, nil)
	unsettled := len(c.LostFailures()) > 0 || slices.ContainsFunc(c.Unreached, Test.fails)
	if second.Verdict == state.Unknown || second.BuildFailed() || unsettled {
		return first
	}
	if second.Flaky = c.Mended; second.Verdict == state.Green {
		second.Evidence = first.Evidence
	}
	return second
}
