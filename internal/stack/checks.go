package stack

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxChecks bounds what `ooda init` has to try.
const maxChecks = 20

// Checks returns the commands of the linters, type checkers and formatters that a commit configures,
// in forms that edit nothing. It runs nothing, so they may be missing or fail.
func Checks(ctx context.Context, tree Tree) ([]string, error) {
	suites, err := Detect(ctx, tree)
	if err != nil {
		return nil, err
	}
	root := topOf(ctx, tree, onPath)
	dirs := []string{"."}
	for _, suite := range suites.running() {
		dirs = appendNew(dirs, suite.Dir)
	}
	automation := root.read(slices.DeleteFunc(slices.Clone(root.names), func(name string) bool { return !automationFile.MatchString(name) })...)
	var commands []string
	for _, dir := range dirs {
		c := checked{root.at(dir), automation}
		for _, command := range slices.Concat(c.goChecks(), c.pythonChecks(), c.nodeChecks(), c.rustChecks(), c.otherChecks()) {
			commands = appendNew(commands, c.command(command))
		}
	}
	if len(commands) == 0 && lintTarget.MatchString(root.read(makefiles...)) {
		commands = []string{"make lint"}
	}
	return commands[:min(len(commands), maxChecks)], root.err
}

var (
	automationFile = regexp.MustCompile(`^(\.(github|gitea|forgejo)/workflows/.*|\.circleci/config|\.gitlab-ci|\.travis|\.pre-commit-config|Taskfile)\.ya?ml$|^(Makefile|justfile|tox\.ini|noxfile\.py)$`)
	lintTarget     = regexp.MustCompile(`(?m)^lint *:([^=]|$)`)
)

// checked is a project's folder, with the text of the repository's CI, hooks and task files.
type checked struct {
	folder
	automation string
}

// checker is a command, and whether the project asks for it.
type checker struct {
	command    string
	configured bool
}

func configured(checkers ...checker) (commands []string) {
	for _, c := range checkers {
		if c.configured {
			commands = append(commands, c.command)
		}
	}
	return commands
}

func (c checked) runs(pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(c.automation)
}

func (c checked) hasLike(patterns ...string) bool {
	return slices.ContainsFunc(c.names, func(name string) bool {
		return path.Dir(name) == c.dir && matchesAny(patterns, path.Base(name))
	})
}

func (c checked) goChecks() []string {
	if !c.has("go.mod") {
		return nil
	}
	return configured(
		checker{"go vet ./...", c.runs(`\bgo[ -]vet\b|\(GO\) vet\b`)},
		checker{"! gofmt -l . 2>&1 | grep .", c.runs(`\bgo[ -]?fmt\b`)}, // gofmt itself always passes
		checker{"staticcheck ./...", c.has("staticcheck.conf") || c.runs(`\bstaticcheck\b`)},
		checker{"golangci-lint run", c.hasLike(".golangci.*") || c.runs(`golangci-lint`)},
	)
}

var mypyTargets = regexp.MustCompile(`(?m)^\[(tool\.)?mypy\].*\n(([^\[\n].*)?\n)*?(files|packages|modules) *=`)

func (c checked) pythonChecks() []string {
	if !c.has(pythonManifests...) {
		return nil
	}
	settings := c.read("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini")
	section := func(tool string) bool {
		return regexp.MustCompile(`(?m)^\[(tool\.)?` + tool + `[\].]`).MatchString(settings)
	}
	named := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(c.automation + settings) }
	bin, mypy := "", "mypy ."
	if c.dir != "." { // only the top folder's environment is active
		bin = ".venv/bin/"
	}
	if mypyTargets.MatchString(settings) {
		mypy = "mypy"
	} else if len(c.at("src").find(func(name string) bool { return path.Ext(name) == ".py" })) > 0 {
		mypy = "mypy src"
	}
	return configured(
		checker{bin + "ruff check --no-fix .", section("ruff") || c.has("ruff.toml", ".ruff.toml") || named(`\bruff[ -]check\b|id: ruff\s`)},
		checker{bin + "ruff format --check .", named(`\bruff[ .-]format\b`)},
		checker{bin + "black --check .", section("black") || c.runs(`id: black\b|\bblack --check`)},
		checker{bin + "flake8 --extend-exclude=.venv", section("flake8") || c.has(".flake8") || c.runs(`\bflake8\b`) && !c.runs(`--exit-zero`)},
		checker{bin + mypy, section("mypy") || c.runs(`\bmypy\b`)},
		checker{bin + "pyright", section("pyright") || c.has("pyrightconfig.json") || c.runs(`\bpyright\b`)},
	)
}

var (
	checkScript  = regexp.MustCompile(`^(lint|tsc|types|type-?check|(lint|types?|typescript|format|fmt|prettier)[:-]check|(check|lint|test)[:-](types?|format|lint))$`)
	editsOrWaits = regexp.MustCompile(`--(write|fix|apply|watch)\b| -w\b`)
)

// nodeChecks prefers the project's scripts, and calls a tool itself where those would edit or do not name it.
func (c checked) nodeChecks() (commands []string) {
	var manifest struct{ Scripts map[string]string }
	if json.Unmarshal([]byte(c.read("package.json")), &manifest) != nil {
		return nil
	}
	pkg, _ := readPackage(c.folder)
	_, manager := managerOf(c.folder, pkg).launchers(c.folder)
	var used string
	for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
		if script := withCalledScripts(manifest.Scripts, name); checkScript.MatchString(name) && !editsOrWaits.MatchString(script) {
			commands, used = append(commands, manager+" run "+name), used+script
		}
	}
	tool := func(program, arguments string, files ...string) checker {
		return checker{"node_modules/.bin/" + program + " " + arguments, c.hasLike(files...) && !strings.Contains(used, program)}
	}
	return append(commands, configured(
		tool("tsc", "--noEmit", "tsconfig.json"), tool("eslint", ".", "eslint.config.*", ".eslintrc*"),
		tool("biome", "ci", "biome.json*"), tool("prettier", "--check .", ".prettierrc*", "prettier.config.*"),
	)...)
}

// withCalledScripts joins a script and those that it names.
func withCalledScripts(scripts map[string]string, name string) string {
	text := scripts[name]
	for _, word := range shellWord.FindAllString(scripts[name], -1) {
		text += "\n" + scripts[word]
	}
	return text
}

func (c checked) rustChecks() []string {
	if !c.has("Cargo.toml") {
		return nil
	}
	clippy := "cargo clippy --workspace"
	if c.runs(`-D ?warnings|--deny[ =]warnings`) {
		clippy += " -- -D warnings"
	}
	return configured(
		checker{"cargo fmt --all --check", c.has("rustfmt.toml", ".rustfmt.toml") || c.runs(`\bcargo( \+\S+)? fmt\b|\brustfmt\b`)},
		checker{clippy, c.has("clippy.toml", ".clippy.toml") || c.runs(`\bclippy\b`)},
	)
}

func (c checked) otherChecks() []string {
	return configured(
		checker{"bundle exec rubocop", c.has("Gemfile") && c.has(".rubocop.yml")},
		checker{"vendor/bin/phpstan analyse --no-progress", c.has("phpstan.neon", "phpstan.neon.dist")},
	)
}
