// Package stack works out from a commit's files how it is set up and tested.
package stack

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Suite is the tests of one project in a repository.
type Suite struct {
	Language string
	Dir      string
	Tool     string // its package manager, where the language has several
	// Setup and Test are commands for the top folder. They are empty if NotRun gives a reason.
	Setup, Test string
	NotRun      string

	allow []string // patterns for its test, build and format commands
	empty bool     // it has no tests
	build string   // compiles it, if it has sources and no tests
}

// Name is the same for a suite in every commit.
func (s Suite) Name() string {
	if s.Dir == "." {
		return s.Language + " at the top"
	}
	return s.Language + " in " + s.Dir
}

func (s *Suite) skip(why string) { s.Setup, s.Test, s.NotRun = "", "", cmp.Or(s.NotRun, why) }

// Stack is the suites of a commit.
type Stack []Suite

func (s Stack) filter(keep func(Suite) bool) Stack {
	return slices.DeleteFunc(slices.Clone(s), func(suite Suite) bool { return !keep(suite) })
}

func (s Stack) running() Stack { return s.filter(func(suite Suite) bool { return suite.NotRun == "" }) }

// NotRun returns the suites that TestCommand leaves out.
func (s Stack) NotRun() Stack { return s.filter(func(suite Suite) bool { return suite.NotRun != "" }) }

// collect returns each suite's texts, without repeats and blanks.
func (s Stack) collect(texts func(Suite) []string) (all []string) {
	for _, suite := range s {
		all = appendNew(all, texts(suite)...)
	}
	return slices.DeleteFunc(all, func(text string) bool { return text == "" })
}

// Names lists the suites.
func (s Stack) Names() []string {
	return s.collect(func(suite Suite) []string { return []string{suite.Name()} })
}

// Tools lists what runs the suites, such as "go" and "python (uv)".
func (s Stack) Tools() []string {
	return s.running().collect(func(suite Suite) []string {
		if suite.Tool == "" {
			return []string{suite.Language}
		}
		return []string{suite.Language + " (" + suite.Tool + ")"}
	})
}

// AllowPatterns are permission patterns for the suites' test, build and format commands.
func (s Stack) AllowPatterns() []string {
	return s.running().collect(func(suite Suite) []string {
		if strings.HasPrefix(suite.Test, "(cd ") {
			return append([]string{"cd *"}, suite.allow...)
		}
		return suite.allow
	})
}

// SetupCommand installs what every suite needs.
func (s Stack) SetupCommand() string {
	return strings.Join(s.collect(func(suite Suite) []string { return []string{suite.Setup} }), " && ")
}

// The text around several test commands.
const (
	beforeTests  = "failed=0; "
	betweenTests = " || failed=$?; "
	afterTests   = betweenTests + "exit $failed"
)

func (s Stack) tests() []string {
	return s.collect(func(suite Suite) []string { return []string{suite.Test} })
}

// TestCommand runs every suite, each even if another fails.
func (s Stack) TestCommand() string {
	command := strings.Join(s.tests(), betweenTests)
	if len(s.tests()) > 1 {
		return beforeTests + command + afterTests
	}
	return command
}

// Lost returns the suites that run in s and no longer in a later commit.
func (s Stack) Lost(later Stack) Stack {
	kept := later.running().Names()
	return s.running().filter(func(suite Suite) bool { return !suite.empty && !slices.Contains(kept, suite.Name()) })
}

// In returns the suites whose folders a commit has.
func (s Stack) In(tree Tree) Stack {
	names := tree.Names()
	return s.filter(func(suite Suite) bool {
		return slices.ContainsFunc(names, func(name string) bool { return contains(suite.Dir, name) })
	})
}

var shellWord = regexp.MustCompile(`[^\s;&|()<>"'=#]+`)

// Under returns the suites as a fixed test command leaves them. What a command of the operator's own
// runs cannot be seen, so it is trusted with the suites known when it was set, and with the folders that it names.
func (s Stack) Under(command string, known []string) Stack {
	parts := strings.Split(strings.TrimSuffix(strings.TrimPrefix(command, beforeTests), afterTests), betweenTests)
	detected := s.tests()
	own := slices.ContainsFunc(parts, func(part string) bool { return !slices.Contains(detected, part) })
	words := shellWord.FindAllString(command, -1)
	under := slices.Clone(s)
	for i, suite := range under {
		named := suite.Dir != "." && slices.ContainsFunc(words, func(word string) bool { return contains(suite.Dir, path.Clean(word)) })
		if slices.Contains(parts, suite.Test) || own && (named || slices.Contains(known, suite.Name())) || suite.empty {
			under[i].NotRun = ""
		} else {
			under[i].NotRun = "test_command does not name it"
		}
	}
	return under
}

// Untested returns a suite that is not run and that a file belongs to. Beside
// or inside a suite that runs, only the files of its own language do.
func (s Stack) Untested(file string) (Suite, bool) {
	for _, suite := range s.NotRun() {
		others := s.running().filter(func(other Suite) bool { return contains(suite.Dir, other.Dir) && contains(other.Dir, file) })
		nested := slices.ContainsFunc(others, func(other Suite) bool { return other.Language == suite.Language && other.Dir != suite.Dir })
		if contains(suite.Dir, file) && (len(others) == 0 || !nested && writtenIn(suite.Language, file)) {
			return suite, true
		}
	}
	return Suite{}, false
}

func writtenIn(name, file string) bool {
	return slices.ContainsFunc(languages, func(l language) bool {
		return l.name == name && (slices.Contains(l.extensions, path.Ext(file)) || slices.Contains(l.manifests, path.Base(file)))
	})
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// withArguments returns the patterns for each command, bare and with any arguments.
func withArguments(commands ...string) (patterns []string) {
	for _, command := range commands {
		patterns = append(patterns, command, command+" *")
	}
	return patterns
}
