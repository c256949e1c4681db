package testrun

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxSelected bounds a rerun's command line; with more failures the whole suite runs.
const maxSelected = 100

// Script wraps a test command so that its runners print counts and names,
// also from behind make or a script. Unlike -v and -json, -test.v means nothing
// to the other go commands that the tests may run.
func Script(command string) string {
	return `export GOFLAGS="${GOFLAGS:+$GOFLAGS }-test.v" PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }-rfE"; ` + command
}

// Rerun returns the command that runs only the tests that failed, or "" if
// there is none: command must be a single call of their runner.
func (r Reading) Rerun(command string) string {
	words := simpleCommand(command)
	if len(words) == 0 || r.Incomplete || len(r.failures) == 0 || len(r.failures) > maxSelected {
		return ""
	}
	var selectors, units []string
	for _, f := range r.failures {
		if f.runner != r.failures[0].runner || f.selector == "" || strings.HasPrefix(f.selector, "-") {
			return ""
		}
		selectors, units = append(selectors, f.selector), append(units, f.unit)
	}
	return strings.Join(narrow(r.failures[0].runner, words, sortedSet(selectors), sortedSet(units)), " ")
}

// narrow adds a runner's filter to the words of a command, which are shell source.
func narrow(r runner, words, tests, packages []string) []string {
	at := func(program string) int {
		return slices.IndexFunc(words, func(word string) bool { return path.Base(word) == program })
	}
	has := func(programs ...string) bool {
		return slices.ContainsFunc(programs, func(program string) bool { return at(program) >= 0 })
	}
	switch {
	case r == goTest && has("go") && has("test") && !has("-args"):
		if all := slices.Index(words, "./..."); all >= 0 && !strings.HasPrefix(packages[0], "-") {
			words = slices.Replace(words, all, all+1, quoted(packages...)...)
		}
		return append(words, quoted("-run=^"+anyOf(tests)+"$")...)
	case r == pytest && has("pytest"): // ids would only add to the paths that the command names
		return append(words, "--last-failed")
	case r == unittest && has("unittest"):
		return append(words[:at("unittest")+1], quoted(tests...)...)
	case r == cargo && has("cargo") && has("test") && !has("--"):
		return slices.Concat(words, []string{"--", "--exact"}, quoted(tests...))
	case r == nodeTest && has("node") && has("--test"):
		return slices.Insert(words, at("--test")+1, quoted("--test-name-pattern="+anyOf(tests)+"$")...)
	case (r == jest || r == mocha) && has("npm", "pnpm", "yarn", "jest", "vitest", "mocha"):
		if has("npm") && !has("--") {
			words = append(words, "--")
		}
		flag := "--testNamePattern="
		if r == mocha {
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

func quoted(words ...string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return out
}

// ConfirmedBy reports whether a rerun of only the failures saw each fail again.
// If not, only another full run can tell: a test that passes alone may be
// broken by the company it keeps.
func (r Reading) ConfirmedBy(rerun Reading) bool {
	return len(r.Failing) > 0 && len(without(r.Failing, rerun.Failing)) == 0
}

// Settle joins two full runs, of which the first was red. The second stands,
// and what failed only in the first is flaky.
func Settle(first, second Result) Result {
	if second.Setup != "" || second.BuildFailed || second.Incomplete {
		return first
	}
	second.Flaky = without(first.Failing, second.Failing)
	if second.Counts.Green {
		second.Evidence = first.Evidence
		if len(second.Flaky) == 0 {
			second.Flaky = []string{Unnamed}
		}
	}
	return second
}

func without(names, others []string) (left []string) {
	for _, name := range names {
		if !slices.Contains(others, name) {
			left = append(left, name)
		}
	}
	return left
}
