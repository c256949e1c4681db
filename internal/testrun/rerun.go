package testrun

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/ooda/ooda/agent/plain"
)

// maxSelected bounds the failures that are kept in detail, and so the command line that runs them again.
const maxSelected = 100

// Only returns the command that runs only those of the failures that it can, and their names. There
// are none unless command is a single call of their runner.
func (all Failures) Only(command string) (only string, selected []string) {
	words := simpleCommand(command)
	var runner string
	var selectors, packages []string
	for _, f := range all {
		usable := f.Selector != "" && !strings.HasPrefix(f.Selector, "-") && !strings.ContainsFunc(f.Selector, unprintable)
		switch {
		case runner != "" && f.Runner != runner:
			continue
		case f.Runner == "go" && f.Kind == Build: // an older commit may lack the package, so all are built
			packages = append(packages, "")
		case usable:
			selectors, packages = append(selectors, f.Selector), append(packages, f.Package)
		default:
			continue
		}
		runner, selected = f.Runner, append(selected, f.Name)
	}
	if only = strings.Join(narrow(runner, words, sortedSet(selectors), sortedSet(packages)), " "); only == "" {
		return "", nil
	}
	return only, selected
}

// OneTest returns how to run a single test with a command: one of the failures if it can, and
// otherwise a test called NAME. It is empty unless command is a single call of a known runner.
func (all Failures) OneTest(command string) string {
	for _, f := range all {
		if only, _ := (Failures{f}).Only(command); only != "" && f.isTest() {
			return only
		}
	}
	for _, runner := range []string{"go", "pytest", "unittest", "cargo", "node:test", "jest", "vitest", "mocha"} {
		// What `npm test` runs cannot be told from its words.
		if named := strings.Contains(command, strings.TrimSuffix(runner, ":test")); named {
			if only, _ := (Failures{{Runner: runner, Selector: "NAME"}}).Only(command); only != "" {
				return only
			}
		}
	}
	return ""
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
		if all := slices.Index(words, "./..."); all >= 0 && packages[0] != "" && !strings.HasPrefix(packages[0], "-") {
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
