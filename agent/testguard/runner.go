package testguard

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/ooda/ooda/agent/diff"
)

var (
	// runnerFiles configure nothing but the test run, or replace the runner.
	runnerFiles = strings.Fields(`conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc
		sitecustomize.py usercustomize.py *.pth pytest.py unittest.py runtests.* run_tests.* run-tests.* test*.sh *[-_]test.sh *[-_]tests.sh
		jest.config.* jest.*.config.* jest.setup.* jest-setup.* setuptests.* test-setup.* vitest.config.* vitest.*.config.*
		vitest.workspace.* vitest.setup.* .mocharc* mocha.opts ava.config.* .taprc karma.conf.* playwright.config.* cypress.config.*
		jasmine.json .nycrc* .c8rc* nextest.toml phpunit.xml* .rspec spec_helper.rb`)
	testWord    = re(`(?i)test|check|cover|verify|(?:^|[^a-z])(?:ci|e2e|spec|unit)(?:$|[^a-z])`)
	commandWord = re(`[^\s;&|()<>"'=$]+`)
	iniSection  = re(`(?m)^\[(?:tool:pytest|pytest|coverage:|tox:|testenv|aliases|nosetests).*(?:\n(?:[^\[\n].*)?)*`)
)

// EditsRunner reports whether a change to one file alters how tests are run.
// commands is the text of the configured test commands.
func EditsRunner(f diff.File, commands string) bool {
	words := commandWord.FindAllString(commands, -1)
	for _, file := range f.Names() {
		base := strings.ToLower(path.Base(file))
		settings := testSettings(file, words)
		switch {
		case diff.MatchesAny(runnerFiles, base), f.Status == diff.Added && inFolder(file, []string{"__mocks__"}):
			return true
		case base == "go.mod" && f.Status != diff.Modified && path.Dir(file) != ".": // moves a folder out of ./...
			return true
		case settings != nil:
			if !f.HasText() || settings(f.Before) != settings(f.After) || f.Status == diff.Renamed && settings(f.Before) != settings("") {
				return true
			}
		case namedIn(words, file) && (!isTest(file) || languageOf(file) == nil):
			return true
		}
	}
	return false
}

// namedIn matches by a path's end too, since a command may change folder first.
func namedIn(words []string, file string) bool {
	return slices.ContainsFunc(words, func(w string) bool {
		return path.Clean(w) == file || strings.ContainsAny(w, "./") && strings.HasSuffix(file, "/"+path.Clean(w)) ||
			strings.HasSuffix(w, "/"+file) || strings.ReplaceAll(w, ".", "/")+".py" == file
	})
}

// testSettings returns, for a file that has other jobs too, a function that
// takes from its text the part that bears on tests.
func testSettings(file string, words []string) func(text string) string {
	switch base := strings.ToLower(path.Base(file)); {
	case base == "package.json":
		return func(text string) string { return packageSettings(text, words) }
	case base == "pyproject.toml":
		return tomlSettings("tool.pytest", "tool.coverage", "tool.tox", "tool.hatch.envs", "tool.pdm.scripts", "tool.poe",
			"tool.pixi.tasks", "project.entry-points.pytest11", "tool.poetry.plugins.pytest11")
	case base == "cargo.toml":
		return tomlSettings("test", "package.autotests", "lib.test", "lib.doctest", "lib.harness", "bin.test", "bin.harness",
			"profile.test", "features.default", "workspace.members", "workspace.default-members", "workspace.exclude")
	case path.Base(path.Dir(file)) == ".cargo", strings.HasPrefix(base, "taskfile."), base == "go.work", base == "pnpm-workspace.yaml":
		return strings.TrimSpace
	case base == "setup.cfg":
		return func(text string) string {
			return strings.TrimSpace(strings.Join(iniSection.FindAllString(text, -1), ""))
		}
	case base == "go.mod":
		return func(text string) string { return strings.Join(goIgnore.FindAllString(text, -1), "\n") }
	case base == ".npmrc":
		return func(text string) string { return strings.Join(npmShell.FindAllString(text, -1), "\n") }
	case strings.HasPrefix(base, "vite.config."):
		return viteSettings
	case diff.MatchesAny([]string{"makefile", "gnumakefile", "*.mk", "justfile", ".justfile"}, base):
		return func(text string) string { return makeSettings(text, words) }
	}
	return nil
}

var (
	goIgnore = re(`(?m)^ignore\s*(?:\([^)]*\)|.*)`)
	npmShell = re(`(?m)^\s*(?:script-shell|node-options|if-present).*`)
	viteTest = re(`\btest\b`)
)

func viteSettings(text string) string {
	if !viteTest.MatchString(text) {
		return ""
	}
	return essence(flatten(javascript.outline(text)...))
}

// tomlSettings picks dotted keys. Text that does not parse counts as a whole.
func tomlSettings(keys ...string) func(string) string {
	return func(text string) string {
		var document any
		if err := toml.Unmarshal([]byte(text), &document); err != nil {
			return text
		}
		sorted, err := json.Marshal(document)
		if err != nil {
			return text
		}
		var picked strings.Builder
		for _, key := range keys {
			picked.WriteString(pick(sorted, strings.Split(key, ".")) + "\n")
		}
		return picked.String()
	}
}

// pick follows keys into a JSON value, through every element of an array.
func pick(value json.RawMessage, keys []string) string {
	if len(keys) == 0 {
		var compact bytes.Buffer
		_ = json.Compact(&compact, value) // fails only for a missing value, which is rightly empty
		return compact.String()
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil {
		return pick(object[keys[0]], keys[1:])
	}
	var elements []json.RawMessage
	_ = json.Unmarshal(value, &elements) // any other value holds no keys
	var picked strings.Builder
	for _, element := range elements {
		picked.WriteString(pick(element, keys))
	}
	return picked.String()
}

func packageSettings(text string, words []string) string {
	if text == "" {
		text = "{}"
	}
	var scripts map[string]string
	if raw := pick([]byte(text), []string{"scripts"}); !json.Valid([]byte(text)) || raw != "" && json.Unmarshal([]byte(raw), &scripts) != nil {
		return text
	}
	for _, name := range slices.Collect(maps.Keys(scripts)) {
		scripts[name] += " pre" + name + " post" + name // these run with it
	}
	picked := reachedFromTests(scripts, words)
	for _, key := range strings.Fields("jest vitest mocha ava tap nyc c8 jasmine workspaces") {
		picked += "\n" + pick([]byte(text), []string{key})
	}
	return picked
}

var reference = re(`[\w.:/%-]+`)

// reachedFromTests joins the definitions that tests use: those named like a
// test, those that the test command names, and all that these refer to.
func reachedFromTests(definitions map[string]string, words []string) string {
	queue := slices.Clone(words)
	for name := range definitions {
		if testWord.MatchString(name) {
			queue = append(queue, name)
		}
	}
	reached := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if text, defined := definitions[queue[0]]; defined && !reached[queue[0]] {
			reached[queue[0]] = true
			queue = slices.Concat(queue, reference.FindAllString(text, -1), word.FindAllString(text, -1))
		}
	}
	var picked strings.Builder
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		picked.WriteString(name + "=" + definitions[name] + "\n")
	}
	return picked.String()
}
