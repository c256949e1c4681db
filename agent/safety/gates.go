// Package safety holds the gates that decide from a diff whether a person must look at a change.
package safety

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/testguard"
)

const (
	maxFileReasons = 12
	maxShownPath   = 100

	overLimit = ", over the limit of "
)

// Facts is what the gates know of a change. All of it comes from the real diff
// and our own test runs, never from the model.
type Facts struct {
	Files         []diff.File
	BasePaths     []string // the files of the base, if the change adds a path
	StillRed      bool     // tests that were red before the change still are
	FewerTests    bool     // a test that ran before is skipped or gone
	LostTests     string   // which, if that is known
	NoTestRan     bool     // the test command found none
	NoTestCommand bool
	Outsider      bool // the work was asked for by someone who cannot write to the repository
	// MaxFiles and MaxLines are a contract's limits, or 0. They only tighten.
	MaxFiles, MaxLines int
	// ConfigFile is the base name of our config. Unless it is "ooda.json", a
	// config.json at the root counts as ours.
	ConfigFile string
}

// Review gives every reason why a person must look at a change, each one short
// sentence. With none, the change may merge by itself.
func Review(facts Facts, cfg config.Config) []string {
	reasons := slices.Concat(fileReasons(facts, cfg), sizeReasons(facts, cfg.Safety))
	for _, gate := range []struct {
		closed bool
		reason string
	}{
		{facts.FewerTests, strings.TrimSuffix("Tests that ran before are skipped or gone: "+facts.LostTests, ": ") + "."},
		{facts.NoTestRan, "No test ran, so nothing checked the change."},
		{facts.StillRed, "Tests that were red before are still red."},
		{facts.NoTestCommand, "No test command is set (test_command), so nothing checked the change."},
		{facts.Outsider, "It was asked for by someone who cannot write to the repository."},
		{!cfg.Safety.EnableAutoMerge, "Auto-merge is off (safety.enable_auto_merge)."},
		{cfg.Forge.Kind == config.ForgeGit && !cfg.Forge.AllowDirectPush, "Merging pushes to origin, whose CI ooda cannot see (forge.allow_direct_push)."},
	} {
		if gate.closed {
			reasons = append(reasons, gate.reason)
		}
	}
	return reasons
}

// Covers reports whether a person who was shown some reasons has seen all the current ones.
// A diff that is too big stays the same reason when the limit moves.
func Covers(shown, current []string) bool {
	for _, reason := range current {
		if !slices.ContainsFunc(shown, func(seen string) bool { return withoutLimit(seen) == withoutLimit(reason) }) {
			return false
		}
	}
	return true
}

func withoutLimit(reason string) string {
	size, limit, _ := strings.Cut(reason, overLimit)
	return size + strings.TrimLeft(limit, "0123456789")
}

// fileReasons takes turns among the kinds of reason, so that a flood of one
// kind cannot push another out of the bounded list.
func fileReasons(facts Facts, cfg config.Config) []string {
	var protected, tests, runner, opaque, clashes []string
	patterns := protectedPatterns(facts.ConfigFile, cfg.Safety)
	for _, f := range facts.Files {
		for _, name := range f.Names() {
			if isProtected(patterns, cfg.Safety.HaltFile, name) {
				protected = append(protected, about("Touches the protected path", name))
			}
		}
		if testguard.EditsRunner(f, cfg.TestCommandQuick+"\n"+cfg.TestCommand) {
			runner = append(runner, about("Changes how the tests are run, in", f.Path))
		} else if problem := testguard.Weakens(f); problem != "" {
			tests = append(tests, about(problem, f.Path))
		} else if problem := testguard.LoosensChecks(f, cfg.CheckCommands); problem != "" {
			runner = append(runner, about(problem, f.Path))
		}
		if kind := opaqueKind(f); kind != "" {
			opaque = append(opaque, about("Adds or changes the "+kind, f.Path))
		}
	}
	for _, name := range caseClashes(facts.BasePaths, facts.Files) {
		clashes = append(clashes, about("Another path differs only in letter case from the new", name))
	}
	var reasons []string
	for i := range 2 * len(facts.Files) {
		for _, kind := range [][]string{protected, tests, runner, opaque, clashes} {
			if i < len(kind) {
				reasons = append(reasons, kind[i])
			}
		}
	}
	if more := len(reasons) - maxFileReasons; more > 0 {
		return append(reasons[:maxFileReasons], fmt.Sprintf("More reasons of these kinds are left out: %d.", more))
	}
	return reasons
}

func about(sentence, file string) string {
	return sentence + " " + plain.Tail(plain.Line(file, len(file)*3), maxShownPath) + "."
}

// opaqueKind names what a diff cannot show the effect of.
func opaqueKind(f diff.File) string {
	switch {
	case f.Status == diff.Deleted:
		return ""
	case f.Submodule:
		return "submodule"
	case f.Symlink:
		return "symlink"
	case f.Binary:
		return "binary file"
	}
	return ""
}

func sizeReasons(facts Facts, safety config.Safety) []string {
	files, lines := len(facts.Files), 0
	for _, f := range facts.Files {
		lines += f.Added + f.Deleted
	}
	var reasons []string
	for _, limit := range []struct {
		size, most   int
		unit, source string
	}{
		// An optional limit of 0 is unset, and gives way to the size itself.
		{files, safety.MaxFilesPerPR, "files", "safety.max_files_per_pr"},
		{lines, safety.MaxLinesPerPR, "lines", "safety.max_lines_per_pr"},
		{files, cmp.Or(facts.MaxFiles, files), "files", "the skill's contract"},
		{lines, cmp.Or(facts.MaxLines, lines), "lines", "the skill's contract"},
		{files, cmp.Or(safety.AutoMergeMaxFiles, files), "files", "safety.auto_merge_max_files"},
		{lines, cmp.Or(safety.AutoMergeMaxLines, lines), "lines", "safety.auto_merge_max_lines"},
	} {
		if limit.size > limit.most {
			reasons = append(reasons, fmt.Sprintf("Changes %d %s"+overLimit+"%d (%s).", limit.size, limit.unit, limit.most, limit.source))
		}
	}
	return reasons
}
