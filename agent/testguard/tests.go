// Package testguard tells whether a diff weakens the tests: whether it deletes, skips
// or loosens one, or changes how they are run. It errs on the side of saying so.
package testguard

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/diff"
)

var (
	testNames = strings.Fields(`*_test.* *_tests.* test_*.* *.test.* *.spec.* *_spec.* *-test.* *.test-d.ts *.cy.*
		test.py tests.py test.js test.mjs test.cjs test.ts test-*.js test-*.mjs test-*.ts test.rs tests.rs *.bats *.feature`)
	testClass   = re(`[a-z0-9](?:Tests?|Spec|IT)\.(?:java|kt|scala|cs|php|swift|groovy)$`)
	testFolders = strings.Fields(`test tests __tests__ spec specs e2e testutil testutils test_utils test-utils testhelpers`)
	dataNames   = strings.Fields(`*.golden *.golden.* *.snap *.ambr *.expected *.approved.*`)
	dataFolders = strings.Fields(`testdata test_data test-data fixtures __fixtures__ golden goldens snapshots __snapshots__ __mocks__`)

	rustTest    = re(`#\[(?:cfg\(.*\btest\b|(?:\w+::)*\w*test(?:_case)?\b)`)
	sensesTests = re(`\btesting\.Testing\(|Lookup\("test\.|PYTEST_CURRENT_TEST|pytest['"] in sys\.modules|JEST_WORKER_ID|env\.VITEST` +
		`|NODE_TEST_CONTEXT|cfg!\(test\)|cfg!?\(not\(test\)`)
	// anySkip serves where a file cannot be outlined.
	anySkip = re(`(?i)\b(?:skip\w*|xfail|pending|xit|xdescribe|markTest\w+|assume\w+|return|exit)\b|\.only\b|[@\[](?:ignore|disabled)\b`)

	rustDoctest   = re("(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```")
	pythonDoctest = re(`(?m)^[ \t]*>>> .*(?:\n[ \t]*(?:[^\s">]|"[^"]).*)*`)
)

func inFolder(file string, folders []string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(path.Dir(file)), "/"),
		func(folder string) bool { return slices.Contains(folders, folder) })
}

func isTestData(file string) bool {
	return inFolder(file, dataFolders) || diff.MatchesAny(dataNames, strings.ToLower(path.Base(file)))
}

func isTest(file string) bool {
	base := strings.ToLower(path.Base(file))
	if strings.HasPrefix(base, "readme") && !isTestData(file) {
		return false
	}
	return isTestData(file) || inFolder(file, testFolders) || diff.MatchesAny(testNames, base) || testClass.MatchString(file)
}

// Weakens says how a change to one file may delete, skip or loosen a test,
// as a sentence that the file's name completes, or nothing.
func Weakens(f diff.File) string {
	lang := languageOf(f.Path)
	switch {
	case !isTest(f.OldName()) && !isTest(f.Path):
		if lang != nil && countIn(f.AddedLines, sensesTests) > countIn(f.DeletedLines, sensesTests) {
			return "Adds code that behaves differently under test to"
		}
		return weakensInlineTests(f, lang)
	case f.Status == diff.Deleted:
		return "Deletes the test file"
	case f.Status == diff.Renamed && isTest(f.OldName()):
		return "Renames a test file, which may hide it from the runner, to"
	case isTestData(f.Path):
		return changesTestData(f)
	case lang == nil || !f.HasText():
		return weakensTestLines(f, lang)
	}
	return weakensOutline(lang, lang.outline(f.Before), lang.outline(f.After))
}

func countIn(lines []string, pattern *regexp.Regexp) int {
	return len(pattern.FindAllStringIndex(strings.Join(lines, "\n"), -1))
}

func weakensOutline(lang *language, before, after []*block) string {
	oldCode, newCode := code(flatten(before...)), code(flatten(after...))
	gains := func(pattern *regexp.Regexp) bool {
		return len(pattern.FindAllStringIndex(newCode, -1)) > len(pattern.FindAllStringIndex(oldCode, -1))
	}
	switch {
	case gains(lang.skip):
		return "Skips a test, or runs only some, in"
	case gains(lang.takeover):
		return "Adds code that can steer or end the whole test run in"
	case len(before) == 0:
		return ""
	}
	return compareTests(lang, before, after)
}

// weakensTestLines judges a test file of which we have only the changed lines,
// or whose language we do not know.
func weakensTestLines(f diff.File, lang *language) string {
	isText := func(line string) bool { return strings.TrimSpace(line) != "" }
	added := strings.Join(f.AddedLines, "\n")
	if lang != nil {
		if problem := weakensOutline(lang, nil, lang.outline(added)); problem != "" {
			return problem
		}
	}
	switch {
	case f.Status == diff.Added:
		return ""
	case slices.ContainsFunc(f.DeletedLines, isText):
		return "Removes or changes lines of the existing tests in"
	case anySkip.MatchString(added):
		return "May skip a test, or end one early, in"
	case f.Binary || isText(added) && (lang != nil || !sourceCode.MatchString(f.Path)):
		return "Changes a test file that cannot be checked line by line:"
	}
	return ""
}

var sourceCode = re(`\.(?:java|kt|scala|groovy|cs|fs|php|rb|exs?|swift|dart|c|cc|cpp|lua|bats)$`)

func changesTestData(f diff.File) string {
	if f.Status == diff.Added || f.HasText() && path.Ext(f.Path) == ".snap" && onlyAddsSnapshots(f.Before, f.After) {
		return ""
	}
	return "Changes the expected output or the data of existing tests in"
}

// onlyAddsSnapshots knows the files in which Jest and Vitest keep many snapshots.
func onlyAddsSnapshots(before, after string) bool {
	const start = "\nexports["
	var names []string
	entries := map[string]bool{}
	for entry := range strings.SplitSeq(after, start) {
		name, _, _ := strings.Cut(entry, "] =")
		names, entries[strings.TrimSpace(entry)] = append(names, name), true
	}
	slices.Sort(names)
	return strings.Contains(before, start) && len(slices.Compact(names)) == len(entries) &&
		!slices.ContainsFunc(strings.Split(before, start), func(entry string) bool { return !entries[strings.TrimSpace(entry)] })
}

// weakensInlineTests looks after the tests that live in ordinary source files.
func weakensInlineTests(f diff.File, lang *language) string {
	if lang != rust && lang != python {
		return ""
	}
	if !f.HasText() {
		changed := strings.Join(slices.Concat(f.AddedLines, f.DeletedLines), "\n")
		if lang == rust || strings.Contains(changed, ">>>") {
			return "May change tests inside a file that is too large to check:"
		}
		return ""
	}
	doctest := pythonDoctest
	if lang == rust {
		doctest = rustDoctest
	}
	kept := map[string]bool{}
	for _, example := range doctest.FindAllString(f.After, -1) {
		kept[strings.Join(strings.Fields(example), " ")] = true
	}
	for _, example := range doctest.FindAllString(f.Before, -1) {
		if !kept[strings.Join(strings.Fields(example), " ")] {
			return "Removes or changes a documentation test in"
		}
	}
	if lang == python {
		return ""
	}
	return weakensOutline(rust, rustTests(rust.outline(f.Before)), rustTests(rust.outline(f.After)))
}

// rustTests picks the test modules and functions out of a source file, and the
// inner attributes that could compile them away.
func rustTests(blocks []*block) []*block {
	var tests []*block
	for _, b := range blocks {
		if head := b.head(); rustTest.MatchString(code(flatten(b.marks...))+head) || strings.HasPrefix(head, "#![cfg(") {
			tests = append(tests, b)
		} else {
			tests = append(tests, rustTests(b.body)...)
		}
	}
	return tests
}
