package testguard

import (
	"path"
	"slices"

	"github.com/ooda/ooda/agent/diff"
)

var otherCode = re(`\.(?:sh|bash|h|hpp|m|pl|r|zig|hs|ml|clj|erl|vue|svelte)$`)

// AltersCodeAlone reports whether a diff changes source code, and neither adds nor changes a test.
func AltersCodeAlone(files []diff.File) bool {
	isCode := func(f diff.File) bool {
		return languageOf(f.Path) != nil || sourceCode.MatchString(f.Path) || otherCode.MatchString(f.Path)
	}
	return slices.ContainsFunc(files, isCode) && !slices.ContainsFunc(files, touchesTest)
}

// inlineTest matches a line of a test that stands beside the code: Rust's, or a doctest.
var inlineTest = re(`(?m)` + rustTest.String() + `|^\s*(?:>>> |(?://[/!] *)?assert(?:_eq|_ne)?!)`)

func touchesTest(f diff.File) bool {
	return isTest(f.Path) || path.Base(f.Path) == "test.sh" || countIn(f.AddedLines, inlineTest) > 0
}
