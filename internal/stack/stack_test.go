package stack

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type files map[string]string

func (f files) Names() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) Read(_ context.Context, names []string) (texts []string, err error) {
	for _, name := range names {
		texts = append(texts, f[name])
	}
	return texts, nil
}

func (f files) detect(t *testing.T) Stack {
	found, err := detect(t.Context(), f, func(string) bool { return true })
	require.NoError(t, err)
	return found
}

func all(commands ...string) string {
	return "failed=0; " + strings.Join(commands, " || failed=$?; ") + " || failed=$?; exit $failed"
}

func TestDetect(t *testing.T) {
	const (
		venv     = "python3 -m venv .venv && "
		pip      = ".venv/bin/python -m pip install --quiet "
		orPytest = "{ test -x .venv/bin/pytest || " + pip + "pytest; }"
		pytest   = ".venv/bin/python -m pytest"
		discover = "python3 -m unittest discover"
		function = "def test_a(): pass"
		testCase = "class A(Base):\n    def test_a(self): pass"
		script   = `{"scripts": {"test": "jest"}}`
		npmCI    = "npm ci --no-audit --no-fund"
		npm      = "npm install --no-package-lock --no-audit --no-fund"
		maven    = "mvn -B --offline --fail-at-end test"
		download = "mvn -B " + mavenDownload
		poetry   = `VIRTUAL_ENV="$PWD/.venv" poetry install --no-interaction --with dev`
	)
	uvProject := files{"pyproject.toml": "[project]\n[dependency-groups]\ntests = [\"pytest\"]", "uv.lock": "", "tests/test_a.py": function}
	for _, c := range []struct {
		name        string
		files       files
		bare        bool // the host has none of the tools
		setup, test string
		notRun      []string
	}{
		{name: "nothing", files: files{"README": "", "testing_tools.py": ""}},
		{name: "go", files: files{"go.mod": "", "testdata/x/go.mod": "", "testdata/x/a_test.go": ""}, setup: "go mod download", test: "go test ./..."},
		{name: "go, vendored", files: files{"go.mod": "", "vendor/modules.txt": ""}, test: "go test ./..."},
		{
			name:  "go workspace",
			files: files{"go.work": "use (\n./a\n./tools\n)", "a/go.mod": "", "a/a_test.go": "", "b/go.mod": "", "b/b_test.go": "", "tools/go.mod": ""},
			setup: "(cd ./a && go mod download) && (cd ./b && GOWORK=off go mod download)",
			test:  all("(cd ./a && go test ./...)", "(cd ./b && GOWORK=off go test ./...)"),
		},
		{
			name:  "go, a module with no tests",
			files: files{"go.mod": "", "a_test.go": "", "cmd/go.mod": "", "cmd/main.go": "", "examples/go.mod": "", "examples/main.go": ""},
			setup: "go mod download && (cd ./cmd && go mod download)",
			test:  all("go test ./...", "(cd ./cmd && go build -o /dev/null ./...)"),
		},
		{
			name: "go, deep down and in test", files: files{"a/b/c/d/e/go.mod": "", "a/b/c/d/e/a_test.go": "", "test/go.mod": "", "test/a_test.go": ""},
			setup: "(cd ./a/b/c/d/e && go mod download) && (cd ./test && go mod download)",
			test:  all("(cd ./a/b/c/d/e && go test ./...)", "(cd ./test && go test ./...)"),
		},
		{
			name: "suites that cannot run",
			files: files{
				"go.mod": "", "a_test.go": "", "examples/x/go.mod": "", "examples/x/a_test.go": "", "scripts/test_release.py": testCase,
				"jvm/build.sbt": "", "jvm/a/src/test/ATest.java": "", "jvm/b/src/test/BTest.java": "", "web/a.spec.ts": "",
			},
			setup: "go mod download", test: "go test ./...", notRun: []string{"go in examples/x", "python in scripts", "node in web", "jvm in jvm"},
		},
		{name: "plain unittest", files: files{"tests/test_a.py": "import unittest"}, test: discover + " -s tests"},
		{
			name: "unittest, both patterns and folders that are no packages",
			files: files{
				"calc_test.py": testCase, "tests/unit/test_a.py": testCase, "tests/integration/test_a.py": testCase,
				"src/p/__init__.py": "", "src/p/test_a.py": testCase, "src/p/test_b.py": testCase, "tools/testing.py": "",
			},
			test: all(discover+" -p '*_test.py'", discover+" -s src", discover+" -s tests/integration", discover+" -s tests/unit"),
		},
		{name: "plain pytest", files: files{"test_a.py": function}, setup: venv + orPytest, test: pytest},
		{name: "pytest beside unittest", files: files{"test_a.py": testCase, "test_b.py": "class TestB(object):\n    def test_b(self): pass"}, setup: venv + orPytest, test: pytest},
		{name: "pytest and tests.py", files: files{"test_a.py": function, "a/tests.py": testCase}, setup: venv + orPytest, test: pytest + " -o 'python_files=test*.py *_test.py'"},
		{
			name:  "pip with extras",
			files: files{"pyproject.toml": "[project.optional-dependencies]\ndev = []\ntest = [\"x\"]", "requirements-dev.txt": "", "tests/test_a.py": function},
			setup: venv + pip + "-e '.[test]' -r requirements-dev.txt && " + orPytest, test: pytest,
		},
		{
			name:  "pip, with pytest bounded elsewhere",
			files: files{"tox.ini": "deps =\n  pytest >= 7, <8", "tests/requirements.txt": "", "tests/test_a.py": function},
			setup: venv + pip + "-r tests/requirements.txt && { test -x .venv/bin/pytest || " + pip + "'pytest>=7,<8'; }", test: pytest,
		},
		{
			name:  "a project inside one of unittest's",
			files: files{"setup.cfg": "", "test_a.py": testCase, "plugin/pyproject.toml": "", "plugin/test_b.py": testCase},
			test:  all(discover, "(cd ./plugin && "+discover+")"),
		},
		{
			name:  "poetry",
			files: files{"pyproject.toml": "[tool.poetry.group.dev.dependencies]\npytest = \"^7.2.0\"", "poetry.lock": "", "tests/test_a.py": function},
			setup: venv + "{ " + poetry + " || " + poetry + " --no-root; } && " + orPytest, test: pytest,
		},
		{
			name: "Yarn that the repository holds", bare: true,
			files: files{"package.json": `{"packageManager": "yarn@4.0.0", "scripts": {"test": "mocha"}}`, ".yarnrc.yml": "yarnPath: .yarn/yarn.cjs"},
			setup: "npx --yes yarn@1 install", test: "npx --yes --offline yarn@1 test",
		},
		{
			name:  "tox, which alone knows what the tests need",
			files: files{"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  pytest\n  freezegun\ncommands =\n  pytest {posargs}\n", "test_a.py": function},
			setup: underTox(Suite{}).Setup, test: toxRun + " --skip-pkg-install",
		},
		{
			name:  "tox, which adds nothing",
			files: files{"tox.ini": "[testenv]\ndeps = pytest\ncommands = pytest", "test_a.py": function}, setup: venv + orPytest, test: pytest,
		},
		{name: "uv", files: uvProject, setup: "uv sync --group tests && { test -x .venv/bin/pytest || uv pip install pytest; }", test: pytest},
		{
			name: "uv missing", files: uvProject, bare: true, test: pytest,
			setup: `tool=$(mktemp -d) && python3 -m venv "$tool" && "$tool/bin/pip" install --quiet uv && "$tool/bin/uv" sync --group tests && ` +
				`{ test -x .venv/bin/pytest || "$tool/bin/uv" pip install pytest; }`,
		},
		{name: "npm", files: files{"package.json": "\ufeff" + script, "package-lock.json": ""}, setup: npmCI, test: "npm test"},
		{name: "npm unlocked", files: files{"package.json": script, "lib/package.json": "{}", "lib/a.test.js": ""}, setup: npm, test: "npm test"},
		{name: "a broken package.json", files: files{"package.json": "{"}, setup: npm, test: "npm test"},
		{name: "npm's placeholder", files: files{"package.json": `{"scripts": {"test": "echo no test specified"}}`}},
		{name: "node:test with no manifest", files: files{"a.test.js": `require("node:test")`}, test: "node --test"},
		{name: "node:test in a test folder", files: files{"test/box.js": `require("node:test")`}, test: "node --test"},
		{name: "a test folder of other scripts", files: files{"package.json": "{}", "test/server.js": ""}},
		{name: "a runner that no script names", files: files{"package.json": "{}", "a.test.js": `it("works")`}, notRun: []string{"node at the top"}},
		{
			name: "npm workspaces",
			files: files{
				"package.json": `{"workspaces": ["p/*"]}`, "package-lock.json": "", "p/a/package.json": script,
				"p/b/package.json": "{}", "p/b/a.test.js": "", "server/package.json": script,
			},
			setup: npmCI + " && (cd ./server && " + npm + ")", test: all("npm test --workspaces --if-present", "(cd ./server && npm test)"), notRun: []string{"node in p/b"},
		},
		{
			name:  "a workspace whose own script leaves its packages out",
			files: files{"package.json": `{"scripts": {"test": "pnpm build && mocha -r ./env --recursive"}}`, "pnpm-workspace.yaml": "packages: [p/*]", "p/a/package.json": script},
			setup: "pnpm install", test: all("pnpm test", "(cd ./p/a && pnpm test)"),
		},
		{
			name:  "a workspace whose own script reaches its packages",
			files: files{"package.json": `{"scripts": {"test": "pnpm run -r test"}}`, "pnpm-workspace.yaml": "packages: [p/*]", "p/a/package.json": script},
			setup: "pnpm install", test: "pnpm test",
		},
		{name: "pnpm", files: files{"package.json": script, "pnpm-lock.yaml": ""}, setup: "pnpm install --frozen-lockfile", test: "pnpm test"},
		{
			name: "pnpm pinned but missing", bare: true,
			files: files{"package.json": `{"packageManager": "pnpm@9.1.0-0+sha512.ab", "scripts": {"test": "jest"}}`},
			setup: "npx --yes pnpm@9.1.0-0 install", test: "npx --yes --offline pnpm@9.1.0-0 test",
		},
		{name: "yarn", files: files{"package.json": script, "yarn.lock": ""}, setup: "yarn install --frozen-lockfile", test: "yarn test"},
		{
			name: "rust workspace",
			files: files{
				"Cargo.toml": "[workspace]\nmembers = ['c/*']\nexclude = ['apart']", "c/a/Cargo.toml": `b = { path = "../../b" }`,
				"b/Cargo.toml": "", "apart/Cargo.toml": "", "stray/Cargo.toml": "",
			},
			setup: "cargo fetch && (cd ./apart && cargo fetch)", notRun: []string{"rust in stray"},
			test: all("cargo test --workspace --no-fail-fast", "(cd ./apart && cargo test --no-fail-fast)"),
		},
		{name: "maven, which wins over gradle", files: files{"pom.xml": "", "build.gradle": "", "src/test/java/A.java": ""}, setup: download, test: maven},
		{
			name: "maven modules",
			files: files{
				"pom.xml":   "<project><modules><module>a</module></modules><profiles><profile><modules><module>b</module></modules></profile></profiles></project>",
				"a/pom.xml": "maven-failsafe-plugin", "a/src/test/ATest.java": "", "a/src/test/it/AIT.java": "", "a/src/it/x/pom.xml": "", "a/src/it/x/ATest.java": "",
				"b/pom.xml": "", "b/ATest.java": "", "apart/pom.xml": "", "apart/ATest.java": "", "mvnw": "", ".mvn/wrapper/maven-wrapper.properties": "",
			},
			setup: "./mvnw -B " + mavenDownload + " && (cd ./apart && ../mvnw -B " + mavenDownload + ")", notRun: []string{"jvm in a/src/test/it", "jvm in b"},
			test: all("./mvnw -B --offline --fail-at-end test", "(cd ./apart && ../mvnw -B --offline --fail-at-end test)"),
		},
		{
			name:  "gradle",
			files: files{"settings.gradle.kts": "", "gradlew": "", "gradle/wrapper/gradle-wrapper.jar": "", "a/build.gradle.kts": "", "a/ATest.kt": ""},
			setup: gradleSuite("./gradlew").Setup, test: "./gradlew --no-daemon --offline --continue test",
		},
		{name: "android", files: files{"app/settings.gradle": "", "app/a/build.gradle": "id 'com.android.library'", "app/a/ATest.kt": ""}, notRun: []string{"jvm in app"}},
		{
			name: "tools that are not installed", bare: true,
			files: files{
				"go.mod": "", "a_test.go": "", "j/pom.xml": "", "j/ATest.java": "", "r/Gemfile": "", "r/spec/a_spec.rb": "",
				"p/composer.json": "", "p/ATest.php": "", "c/CMakeLists.txt": "project(a)\ninclude(CTest)", "docs/Gemfile": "",
			},
			setup: "go mod download", test: "go test ./...", notRun: []string{"jvm in j", "ruby in r", "php in p", "c in c"},
		},
		{name: "cmake behind pip", files: files{"CMakeLists.txt": "project(a)\nenable_testing()", "pyproject.toml": "", "t/test_a.c": ""}, test: "", notRun: []string{"c at the top"}},
		{name: "rails", files: files{"Gemfile": "", "bin/rails": "", "config/application.rb": "", "test/a_test.rb": ""}, setup: "bundle install", test: "bin/rails test"},
		{
			name: "phpunit with no config", files: files{"composer.json": `{"require-dev": {"phpunit/phpunit": "^11"}}`, "tests/ATest.php": ""},
			setup: "composer install --no-interaction --no-progress", test: "vendor/bin/phpunit tests",
		},
		{
			name: "make, beside a suite that it does not name", files: files{"Makefile": "test:\n\tprove t", "t/a.t": "", "app/mix.exs": "", "app/a_test.exs": ""},
			test: "make test", notRun: []string{"elixir in app"},
		},
		{name: "make", files: files{"Makefile": "test := x\nall check: a\n"}, test: "make check"},
	} {
		got, err := detect(t.Context(), c.files, func(string) bool { return !c.bare })
		require.NoError(t, err)
		assert.Equal(t, c.setup, got.SetupCommand(), c.name)
		assert.Equal(t, c.test, got.TestCommand(), c.name)
		assert.ElementsMatch(t, c.notRun, got.NotRun().Names(), c.name)
		assert.NotContains(t, got.AllowPatterns(), "*", c.name)
	}
}

func TestAFixedCommandIsNotTrustedWithSuitesThatCameLater(t *testing.T) {
	modules := files{"a/go.mod": "", "a/a_test.go": "", "b/go.mod": "", "b/b_test.go": ""}
	before := modules.detect(t)
	modules["c/go.mod"], modules["c/c_test.go"] = "", ""
	now := modules.detect(t)

	assert.Equal(t, []string{"go in c"}, now.Under("make test", before.Names()).NotRun().Names())
	assert.Equal(t, []string{"go in c"}, now.Under(before.TestCommand(), now.Names()).NotRun().Names(), "what a detected command runs is plain to see")
	assert.Empty(t, now.Under("make test", now.Names()).NotRun())
	assert.Empty(t, now.Under("make test && go -C ./c test", before.Names()).NotRun())
}

func TestAFileIsUntestedIfItsOwnSuiteIsNotRun(t *testing.T) {
	found := files{"go.mod": "", "a_test.go": "", "build.sbt": "", "src/ATest.java": "", "examples/x/go.mod": "", "examples/x/a_test.go": ""}.detect(t)
	for file, want := range map[string]bool{"a.go": false, "README.md": false, "src/A.java": true, "build.sbt": true, "examples/x/data.csv": true} {
		_, untested := found.Untested(file)
		assert.Equal(t, want, untested, file)
	}
}

func TestEverySuiteRunsAndAnyFailureCounts(t *testing.T) {
	const hostile = "-it's $(here)"
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, hostile), 0o700))
	s := Stack{{Test: "echo one; false"}, {Test: folder{dir: hostile}.command("echo two")}}
	command := exec.CommandContext(t.Context(), "sh", "-c", s.TestCommand())
	command.Dir = dir
	out, err := command.CombinedOutput()
	require.Error(t, err)
	assert.Equal(t, "one\ntwo\n", string(out))
}
