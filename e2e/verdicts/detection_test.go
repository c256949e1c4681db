package verdicts_test

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
)

func (a *agent) passed() int { return a.state.Domain(domain).Tests.Passed }

func (a *agent) messages() (titles []string) {
	for _, notice := range a.state.Outbox {
		titles = append(titles, notice.Title)
	}
	return titles
}

func TestUnittestRunsEveryTestFile(t *testing.T) {
	needs(t, "python3")
	const test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_one(self): self.assertEqual(calc.one, 1)\n"
	a := newAgent(t, gittest.Files{"calc.py": "one = 1\n", "calc_test.py": test, "tests/unit/test_calc.py": test, "tests/integration/test_calc.py": test})
	assert.Equal(t, state.Green, a.test().Verdict)
	assert.Equal(t, 3, a.passed())

	a.stage(gittest.Files{"calc.py": "one = 2\n"})
	assert.Contains(t, a.propose(), "it makes tests fail")
}

func goModule(dir, value string) gittest.Files {
	return gittest.Files{
		dir + "/go.mod":    "module " + dir + "\n\ngo 1.21\n",
		dir + "/a.go":      "package a\n\nconst one = " + value + "\n",
		dir + "/a_test.go": "package a\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) {\n\tif one != 1 {\n\t\tt.Fail()\n\t}\n}\n",
	}
}

func TestAProjectWithNoTestsIsUnknown(t *testing.T) {
	a := newAgent(t, gittest.Files{"go.mod": "module a\n\ngo 1.21\n", "a.go": "package a\n"})
	assert.Equal(t, state.Unknown, a.test().Verdict)

	a.stage(gittest.Files{"b.go": "package a\n"})
	assert.Contains(t, a.propose(), "needs a person")
}

func TestAModuleThatIsAddedLaterIsTested(t *testing.T) {
	testenv.NeedLong(t)
	a := newAgent(t, goModule("a", "1"))
	assert.Equal(t, state.Green, a.test().Verdict)
	a.Commit("Add c", goModule("c", "1"))

	a.stage(goModule("c", "2"))
	assert.Contains(t, a.propose(), "it makes tests fail")
	a.Commit("Break c", nil)
	assert.Equal(t, state.Red, a.test().Verdict)
}

func TestASuiteThatAFixedCommandMissesIsToldOnceAndNeedsAPerson(t *testing.T) {
	a := newAgent(t, goModule("a", "1"))
	a.set("test_command", "go -C a test .")
	assert.Empty(t, a.test().Cause)

	a.Commit("Add c", goModule("c", "1"))
	assert.Equal(t, "Not run: go in c.", a.test().Cause)
	a.Commit("Go on", gittest.Files{"README": "A\n"})
	a.test()
	assert.Equal(t, []string{"Some tests are not run"}, a.messages())

	a.stage(gittest.Files{"README": "B\n"})
	assert.Empty(t, a.propose())
	a.stage(goModule("c", "2"))
	assert.Contains(t, a.propose(), "It changes a project whose tests are not run: go in c.")
}

func TestAChangeRunsTheSuitesOfItsBaseAndItsOwn(t *testing.T) {
	needs(t, "make")
	needs(t, "python3")
	const test = "import unittest\nclass T(unittest.TestCase):\n    def test_one(self): "
	a := newAgent(t, gittest.Files{"Makefile": "test:\n\tgrep -q one data\n", "data": "one\n"})
	assert.Contains(t, a.test().Cause, "exit status")

	a.stage(gittest.Files{"test_a.py": test + "self.fail()\n"})
	assert.Contains(t, a.propose(), "it makes tests fail")
	a.stage(gittest.Files{"test_a.py": test + "pass\n", "data": "two\n"})
	assert.Contains(t, a.propose(), "it makes tests fail")
	a.stage(gittest.Files{"data": "one\n"})
	assert.Contains(t, a.propose(), "no longer detected: make at the top")
}

func TestAPackageOutsideTheWorkspacesIsTested(t *testing.T) {
	testenv.NeedLong(t)
	needs(t, "npm")
	const manifest = `{"scripts": {"test": "node --test"}}`
	a := newAgent(t, gittest.Files{
		"package.json": `{"workspaces": ["packages/*"]}`, "packages/a/package.json": manifest, "server/package.json": manifest,
		"packages/a/a.test.js": `require("node:test")("works", () => {})`,
		"server/a.test.js":     `require("node:test")("serves", () => { throw new Error("no") })`,
	})
	main := a.test()
	assert.Equal(t, state.Red, main.Verdict)
	assert.Contains(t, main.Cause, "serves")
	assert.Equal(t, 1, a.passed())
}

func TestPoetryInstallsTheLockedVersions(t *testing.T) {
	poetry := os.Getenv("OODA_TEST_POETRY")
	if poetry == "" {
		t.Skip("needs the network, and OODA_TEST_POETRY set to a poetry program, as .ci/run does")
	}
	project := func(pytest string) gittest.Files {
		return gittest.Files{"pyproject.toml": `[tool.poetry]
name = "shop"
version = "1.0"
[tool.poetry.dependencies]
python = "^3.9"
[tool.poetry.group.dev.dependencies]
pytest = "` + pytest + "\"\n"}
	}
	files := gittest.Files{"shop/__init__.py": "", "tests/test_a.py": "import pytest\ndef test_version(): assert pytest.__version__ == '7.2.1'\n"}
	maps.Copy(files, project("7.2.1"))
	a := newAgent(t, files)
	lock := func() {
		command := exec.CommandContext(t.Context(), poetry, "lock")
		command.Dir, command.Env = a.Dir, slices.Concat(os.Environ(), a.Env)
		out, err := command.CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	lock()
	a.Write(project("^7.2.0")) // which allows later versions, while the lock stays
	lock()
	a.stage(nil)
	a.Commit("Lock", nil)

	main := a.test()
	assert.Equal(t, state.Green, main.Verdict, main.Cause)
}
