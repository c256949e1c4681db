// Package stack works out from a repository's files how it is set up and tested.
package stack

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Stack is what was detected. It is empty for a repository with no known way to test it.
type Stack struct {
	Names        []string // such as "go", "python (uv)" and "node (pnpm)"
	TestCommand  string
	SetupCommand string
	// Commands are allow patterns for the stack's test, build and format commands.
	Commands []string
}

// Detect looks at the files in dir and runs nothing. It prefers the project's
// own package manager, and does without one that this host lacks.
func Detect(dir string) Stack {
	return detect(os.DirFS(dir), func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	})
}

// part is one suite of a repository.
type part struct {
	dir, name   string
	setup, test string
	commands    []string
	tested      bool // it has tests, which a part must once there are several
	covers      bool // its commands reach the projects of its kind below it
}

const (
	maxDepth = 3
	maxParts = 40
)

// notProjects are folders whose manifests are not the repository's own suites.
var notProjects = []string{
	"node_modules", "vendor", "third_party", "testdata", "fixtures", "test", "tests", "example", "examples",
	"doc", "docs", "website", "fuzz", "bench", "benches", "benchmark", "benchmarks", "target", "build", "dist", "venv",
}

func detect(files fs.FS, installed func(string) bool) Stack {
	root := folder{files: files, dir: ".", installed: installed}
	var parts []part
	for _, kind := range []func(folder) (part, bool){goPart, pythonPart, nodePart, rustPart} {
		parts = append(parts, collect(root, kind, 0)...)
	}
	tested := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return !p.tested })
	atRoot := slices.DeleteFunc(parts, func(p part) bool { return p.dir != "." })
	made, hasTarget := makePart(root)
	switch {
	case len(tested) > 0:
		return join(tested[:min(len(tested), maxParts)])
	case hasTarget:
		return join([]part{made})
	}
	return join(atRoot)
}

func collect(f folder, kind func(folder) (part, bool), depth int) (parts []part) {
	if p, ok := kind(f); ok {
		p.dir = f.dir
		if parts = append(parts, p); p.covers && p.tested {
			return parts
		}
	}
	if depth < maxDepth {
		for _, sub := range f.folders() {
			if !slices.Contains(notProjects, path.Base(sub.dir)) {
				parts = append(parts, collect(sub, kind, depth+1)...)
			}
		}
	}
	return parts
}

// join makes one command of several suites. Each runs even if another fails,
// so that the counts are whole.
func join(parts []part) (s Stack) {
	var setups, tests []string
	for _, p := range parts {
		s.Names = appendNew(s.Names, p.name)
		s.Commands = appendNew(s.Commands, p.commands...)
		if p.dir != "." {
			s.Commands = appendNew(s.Commands, "cd *")
		}
		if p.setup != "" {
			setups = append(setups, within(p.dir, p.setup))
		}
		tests = append(tests, within(p.dir, p.test))
	}
	s.SetupCommand = strings.Join(setups, " && ")
	s.TestCommand = strings.Join(tests, " || failed=$?; ")
	if len(tests) > 1 {
		s.TestCommand = "failed=0; " + s.TestCommand + " || failed=$?; exit $failed"
	}
	return s
}

func within(dir, command string) string {
	if dir == "." {
		return command
	}
	return "(cd " + quote("./"+dir) + " && " + command + ")"
}

// quote makes one shell word of a name from the repository.
func quote(word string) string {
	quoted, err := syntax.Quote(word, syntax.LangPOSIX)
	if err != nil { // a control character: no real name
		return "''"
	}
	return quoted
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
