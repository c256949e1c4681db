package stack

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
)

var goTestFile = regexp.MustCompile(`_test\.go$`)

// goSuites makes a suite of each module, since ./... stops at a module's edge, in a workspace too.
func goSuites(f folder) []Suite {
	if !f.has("go.mod") {
		return nil
	}
	s := Suite{
		Setup: "go mod download", Test: "go test ./...", empty: len(f.find(goTestFile.MatchString, "go.mod")) == 0,
		allow: withArguments("go test", "go build", "go vet", "go fmt", "go doc", "go list", "gofmt"),
	}
	if f.has("vendor/modules.txt") {
		s.Setup = ""
	}
	env := ""
	if outsideWorkspace(f) {
		env = "GOWORK=off "
		s.Setup, s.Test = env+"go mod download", env+s.Test
	}
	if s.empty && len(f.find(func(name string) bool { return path.Ext(name) == ".go" }, "go.mod")) > 0 {
		s.build = env + "go build -o /dev/null ./..."
	}
	return []Suite{s}
}

// outsideWorkspace reports whether the nearest go.work leaves the module out, which go refuses to test.
func outsideWorkspace(module folder) bool {
	work, found := module.at("go.mod").above(func(up folder) bool { return up.has("go.work") }) // its own folder first
	return found && !slices.ContainsFunc(strings.Fields(work.read("go.work")), func(word string) bool {
		return path.Join(work.dir, strings.Trim(word, `"()`)) == module.dir
	})
}

type cargoWorkspace struct{ Members, Exclude []string }

func cargoWorkspaceOf(f folder) *cargoWorkspace {
	var manifest struct{ Workspace *cargoWorkspace }
	_ = toml.Unmarshal([]byte(f.read("Cargo.toml")), &manifest) // cargo will name the fault
	return manifest.Workspace
}

func rustSuites(f folder) []Suite {
	if !f.has("Cargo.toml") {
		return nil
	}
	s := Suite{
		Setup: "cargo fetch", Test: "cargo test --no-fail-fast",
		allow: withArguments("cargo test", "cargo build", "cargo check", "cargo clippy", "cargo fmt", "rustfmt"),
	}
	if cargoWorkspaceOf(f) != nil {
		s.Test = "cargo test --workspace --no-fail-fast"
		return []Suite{s}
	}
	root, found := f.above(func(up folder) bool { return cargoWorkspaceOf(up) != nil })
	if !found {
		return []Suite{s}
	}
	workspace, dir := cargoWorkspaceOf(root), root.relative(f)
	manifests := root.read(root.find(func(name string) bool { return name == "Cargo.toml" })...)
	dependency := regexp.MustCompile(`\bpath\s*=\s*["']([^"']*/)?` + regexp.QuoteMeta(path.Base(dir)) + `/?["']`)
	switch {
	case slices.ContainsFunc(workspace.Exclude, func(excluded string) bool { return contains(path.Clean(excluded), dir) }):
	case matchesAny(workspace.Members, dir) || dependency.MatchString(manifests): // a path dependency is a member too
		return nil
	default:
		s.skip("its workspace neither lists nor excludes it, which Cargo refuses")
	}
	return []Suite{s}
}

// matchesAny applies a workspace's globs, of which the last that matches decides.
func matchesAny(globs []string, dir string) (matched bool) {
	for _, glob := range globs {
		glob, negated := strings.CutPrefix(glob, "!")
		if ok, _ := doublestar.Match(path.Clean(glob), dir); ok {
			matched = !negated
		}
	}
	return matched
}

var makefiles = []string{"GNUmakefile", "Makefile", "makefile"}

func makeSuite(f folder) (Suite, bool) {
	makefile := f.read(makefiles...)
	for _, target := range []string{"test", "check"} {
		if regexp.MustCompile(`(?m)^(\w[\w-]* +)*` + target + `( +[\w-]+)* *:([^=]|$)`).MatchString(makefile) {
			return Suite{Language: "make", Dir: ".", Test: "make " + target, allow: []string{"make", "make " + target}}, true
		}
	}
	return Suite{}, false
}
