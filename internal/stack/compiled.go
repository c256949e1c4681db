package stack

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// goPart makes a part of each module, since ./... stops at a module's edge, in a workspace too.
func goPart(f folder) (part, bool) {
	p := part{
		name: "go", setup: "go mod download", test: "go test ./...",
		commands: withArguments("go test", "go build", "go vet", "go fmt", "go doc", "go list", "gofmt"),
	}
	if !f.has("go.mod") {
		return p, false
	}
	if f.has("vendor/modules.txt") {
		p.setup = ""
	}
	if outsideWorkspace(f) {
		p.setup, p.test = "GOWORK=off go mod download", "GOWORK=off "+p.test
	}
	p.tested = len(f.find(1, func(name string) bool { return strings.HasSuffix(name, "_test.go") }, "go.mod")) > 0
	return p, true
}

// outsideWorkspace reports whether the nearest go.work leaves the module out, which go refuses to test.
func outsideWorkspace(module folder) bool {
	for up := module; ; up.dir = path.Dir(up.dir) {
		if up.has("go.work") {
			return !slices.ContainsFunc(strings.Fields(up.read("go.work")), func(word string) bool {
				return path.Join(up.dir, strings.Trim(word, `"()`)) == module.dir
			})
		}
		if up.dir == "." {
			return false
		}
	}
}

var cargoWorkspace = regexp.MustCompile(`(?m)^\[workspace[\].]`)

func rustPart(f folder) (part, bool) {
	p := part{
		name: "rust", setup: "cargo fetch", test: "cargo test --no-fail-fast", tested: true,
		commands: withArguments("cargo test", "cargo build", "cargo check", "cargo clippy", "cargo fmt", "rustfmt"),
	}
	if cargoWorkspace.MatchString(f.read("Cargo.toml")) {
		p.test, p.covers = "cargo test --workspace --no-fail-fast", true
	}
	return p, f.has("Cargo.toml")
}

func makePart(f folder) (part, bool) {
	makefile := f.read("GNUmakefile") + "\n" + f.read("Makefile") + "\n" + f.read("makefile")
	for _, target := range []string{"test", "check"} {
		if regexp.MustCompile(`(?m)^(\w[\w-]* +)*` + target + `( +[\w-]+)* *:([^=]|$)`).MatchString(makefile) {
			return part{dir: ".", name: "make", test: "make " + target, commands: []string{"make", "make " + target}}, true
		}
	}
	return part{}, false
}
