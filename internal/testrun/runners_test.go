package testrun_test

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

type files = map[string]string

// project is a folder in which a real runner runs.
type project struct {
	t   *testing.T
	dir string
	env []string
	log strings.Builder
}

// newProject skips the test unless the program that it needs is installed.
func newProject(t *testing.T, needs string, content files) *project {
	t.Parallel()
	p := &project{t: t, dir: t.TempDir()}
	p.env = append(os.Environ(), "TMPDIR="+t.TempDir(), "CI=true", "PYTHONDONTWRITEBYTECODE=1", "GOFLAGS=")
	switch installed := os.Getenv("OODA_TEST_RUNNERS"); needs {
	case "jest", "vitest", "mocha", "pytest":
		if installed == "" {
			t.Skipf("set OODA_TEST_RUNNERS to a folder whose node_modules or venv holds %s, as .ci/run does", needs)
		}
		require.NoError(t, os.Symlink(filepath.Join(installed, "node_modules"), filepath.Join(p.dir, "node_modules")))
		p.env = append(p.env, "PATH="+installed+"/node_modules/.bin:"+installed+"/venv/bin:"+os.Getenv("PATH"))
	default:
		if _, err := exec.LookPath(needs); err != nil {
			t.Skipf("%s is not installed", needs)
		}
	}
	p.write(content)
	return p
}

func (p *project) write(content files) {
	for name, text := range content {
		name = filepath.Join(p.dir, name)
		require.NoError(p.t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(p.t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func (p *project) run(command string) testrun.Result {
	p.t.Helper()
	p.log.Reset()
	reader := testrun.NewReader(testrun.Options{Log: &p.log})
	shell := exec.CommandContext(p.t.Context(), "sh", "-c", testrun.Script(command))
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = p.dir, p.env, reader.Reports(), reader.Output()
	if err := shell.Run(); err != nil {
		require.ErrorAs(p.t, err, new(*exec.ExitError))
	}
	return reader.Result(testrun.Exit{Code: shell.ProcessState.ExitCode()})
}

func (p *project) want(command string, verdict state.Verdict, failing ...string) testrun.Result {
	p.t.Helper()
	r := p.run(command)
	require.Equal(p.t, verdict, r.Verdict, "%s\n%+v\n%s", command, r, &p.log)
	require.Equal(p.t, failing, r.Failing(), "%s\n%s", command, &p.log)
	return r
}

func counts(r testrun.Result) [3]int {
	return [3]int{r.Counts.Passed, r.Counts.Failed, r.Counts.Skipped}
}

// sample is a runner's project with a passing, a failing and a skipped test.
type sample struct {
	needs, file, source string
	others              files
	commands            []string // the first is plain, and the others must give the same
	failing             string
	unloadable          string // the failure once the file has a syntax error
	stopEarly           string
}

const (
	goModule = "module m\n\ngo 1.21\n"
	jsTests  = `describe('box', () => {
  it('opens (twice)', () => assert.strictEqual(3 + 0, 4));
  it('shuts', () => {});
  it.skip('locks', () => {});
});
`
	requireAssert = "const assert = require('assert');\n"
)

var samples = map[string]sample{
	"go": {
		needs: "go", file: "a_test.go", others: files{"go.mod": goModule},
		source: `package m
import "testing"
func TestOpens(t *testing.T) { if got := 3 + 0; got != 4 { t.Errorf("got %d, want \"4\"", got) } }
func TestShuts(t *testing.T) { println("--- FAIL: TestPrinted (0.00s)") }
func TestLocks(t *testing.T) { t.Skip() }
`,
		commands: []string{"go test ./...", "go test $(go list ./...) >/dev/null; true", "cd / && go -C $OLDPWD test -json -count=2 . | cat"},
		failing:  "m.TestOpens", unloadable: "m [build failed]", stopEarly: "go test -failfast",
	},
	"pytest": {
		needs: "pytest", file: "tests/test_a.py", others: files{"pytest.ini": "[pytest]\naddopts = -qq -p no:cacheprovider\n"},
		source: `import pytest
@pytest.mark.parametrize("lid", ["a - b"])
def test_opens(lid): assert 3 + 0 == 4
def test_shuts(): pass
@pytest.mark.skip
def test_locks(): pass
`,
		commands: []string{"pytest", "cd tests && PYTHONPATH=src python -m pytest -rN >/dev/null; true", "pytest -n 2"},
		failing:  "tests/test_a.py::test_opens[a - b]", unloadable: "tests/test_a.py [build failed]", stopEarly: "pytest -x",
	},
	"unittest": {
		needs: "python3", file: "test_a.py",
		source: `import unittest
class Box(unittest.TestCase):
    def test_opens(self):
        for lid in range(3):
            with self.subTest(lid): self.assertEqual(3 + 0, 4)
    def test_shuts(self): pass
    @unittest.skip("")
    def test_unlocks(self): pass
if __name__ == "__main__": unittest.main()
`,
		commands: []string{"python3 -m unittest", "PYTHONPATH=. python3 -m unittest discover -q -b 2>/dev/null; true", "python3 test_a.py"},
		failing:  "test_a.Box.test_opens", unloadable: "test_a [build failed]", stopEarly: "python3 -m unittest -f",
	},
	"jest": {
		needs: "jest", file: "a.test.js", source: requireAssert + jsTests,
		others: files{
			"package.json": `{"scripts": {"test": "NODE_OPTIONS=--no-warnings jest"}, "jest": {"reporters": ["./own.js"]}}`,
			"own.js":       "module.exports = class { onRunComplete() { require('fs').writeFileSync('own', '') } }",
		},
		commands: []string{"jest", "rm own; npm test 2>&1 | tee log; cat own"},
		failing:  "a.test.js > box > opens (twice)", unloadable: "a.test.js [build failed]",
	},
	"vitest": {
		needs: "vitest", file: "a.test.mjs", source: "import assert from 'assert'; import {describe, it} from 'vitest';\n" + jsTests,
		commands: []string{"vitest run --no-cache", "vitest --no-cache --reporter=tap | cat"},
		failing:  "a.test.mjs > box > opens (twice)", unloadable: "a.test.mjs [build failed]", stopEarly: "vitest run --no-cache --bail=1",
	},
	"mocha": {
		needs: "mocha", file: "test/a.js", source: requireAssert + jsTests,
		commands: []string{"mocha", "mocha --no-warnings -R tap | cat", "mocha --parallel -j 2"},
		failing:  "test/a.js > box > opens (twice)", unloadable: "test/a.js [build failed]", stopEarly: "mocha --bail",
	},
	"node:test": {
		needs: "node", file: "a.test.js", source: requireAssert + "const {describe, it} = require('node:test');\n" + jsTests,
		commands: []string{"node --test", "node --test --test-reporter=dot | cat", "node a.test.js"},
		failing:  "a.test.js > box > opens (twice)", unloadable: "a.test.js [build failed]",
	},
	"cargo": {
		needs: "cargo", file: "src/lib.rs", others: files{"Cargo.toml": "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"},
		source: `#[test] fn opens() { assert_eq!(3 + 0, 4) }
#[test] fn shuts() { println!("noise") }
#[test] #[ignore] fn locks() {}
`,
		commands: []string{"cargo test --no-fail-fast", "cargo test -q >/dev/null; true", "cargo test -- --nocapture --test-threads=1"},
		failing:  "demo src/lib.rs > opens", unloadable: "demo [build failed]",
	},
}

func (s sample) project(t *testing.T) *project {
	content := files{s.file: s.source}
	maps.Copy(content, s.others)
	return newProject(t, s.needs, content)
}

func TestEachRunnerNamesItsTests(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			p, command := s.project(t), s.commands[0]
			red := p.want(command, state.Red, s.failing)
			assert.Equal(t, [3]int{1, 1, 1}, counts(red))
			assert.Regexp(t, `(?s)3.*4|4.*3`, red.Evidence)
			for _, other := range s.commands[1:] {
				assert.Equal(t, red.Tests, p.want(other, state.Red, s.failing).Tests, other)
			}

			only, _ := red.Failures.Only(command)
			assert.Zero(t, p.want(only, state.Red, s.failing).Counts.Passed)

			p.write(files{s.file: "\n\n" + strings.Replace(s.source, "3 + 0", "3 + 1", 1)})
			green := p.want(command, state.Green)
			assert.Equal(t, testrun.Comparison{Mended: []string{s.failing}}, testrun.Compare(red, green, nil))
		})
	}
}

func TestAPipeHidesNoSuiteThatDoesNotLoad(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			p := s.project(t)
			p.write(files{s.file: s.source + "\n)("})
			r := p.want(s.commands[0]+" 2>&1 | tee log", state.Red, s.unloadable)
			assert.Regexp(t, `(?i)syntax|expected|parse`, r.Evidence)
		})
	}
}

func TestNoTestsIsUnknown(t *testing.T) {
	for name, s := range samples {
		t.Run(name, func(t *testing.T) {
			p := s.project(t)
			require.NoError(t, os.Remove(filepath.Join(p.dir, s.file)))
			p.write(files{"m.go": "package m", "src/lib.rs": ""})
			assert.True(t, p.want(s.commands[0], state.Unknown).NoTests(), &p.log)
		})
	}
}

func TestAPrintedOKIsNoPassedTest(t *testing.T) {
	s := samples["go"]
	p := s.project(t)
	require.NoError(t, os.Remove(filepath.Join(p.dir, s.file)))
	p.write(files{"m.go": "package m"})
	assert.True(t, p.want("echo ok 1; "+s.commands[0], state.Unknown).NoTests(), &p.log)
}

func TestAFailureBehindAnEarlyStopIsNotNew(t *testing.T) {
	second := strings.NewReplacer(
		`println("--- FAIL: TestPrinted (0.00s)")`, "t.Fail()", "test_shuts(): pass", "test_shuts(): assert 0",
		"test_shuts(self): pass", "test_shuts(self): assert 0", "'shuts', () => {}", "'shuts', () => assert(0)",
	)
	panics := samples["go"]
	panics.source, panics.stopEarly = strings.Replace(panics.source, "t.Errorf(", "panic(got); t.Errorf(", 1), "go test -vet=off"
	all := maps.Clone(samples)
	all["go panic"] = panics
	for name, s := range all {
		if s.stopEarly == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s.source = second.Replace(s.source)
			p := s.project(t)
			base := p.want(s.stopEarly, state.Red, s.failing)
			assert.True(t, base.Stopped)
			p.write(files{s.file: strings.Replace(s.source, "3 + 0", "3 + 1", 1)})
			c := testrun.Compare(base, p.run(s.stopEarly), nil)
			assert.Equal(t, []string{s.failing}, c.Mended)
			assert.Len(t, c.StillFailing, 1)
			assert.Empty(t, c.NewFailures)
		})
	}
}

func TestATestMainThatExitsWithZeroIsRed(t *testing.T) {
	s := samples["go"]
	p := s.project(t)
	p.write(files{"main_test.go": "package m\nimport (\"os\"; \"testing\")\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0) }"})
	p.want("go test ./...", state.Red, s.failing)
}

func TestGoResultsComeFromNoCache(t *testing.T) {
	p := newProject(t, "go", files{"go.mod": goModule, "a_test.go": `package m
import ("syscall"; "testing")
func TestOnce(t *testing.T) { if syscall.Mkdir("ran", 0o700) != nil { t.Fatal("again") } }`})
	p.want("go test ./...", state.Green)
	assert.Contains(t, p.log.String(), "--- PASS: TestOnce", "the log is text")
	p.want("go test ./...", state.Red, "m.TestOnce")
	p.want("$(go env GOROOT)/bin/go test ./...", state.Red, testrun.Unnamed)
}

func TestGoCoverageIsTheMeanOfThePackagesUnlessATotalIsPrinted(t *testing.T) {
	const test = "package p\nimport \"testing\"\nfunc TestF(*testing.T) { F() }"
	p := newProject(t, "go", files{
		"go.mod": goModule, "a/p_test.go": test, "b/p_test.go": test,
		"a/p.go": "package p\nfunc F() { print() }", "b/p.go": "package p\nfunc F() { print() }\nfunc G() { print() }",
	})
	assert.InDelta(t, 75, *p.want("go test -cover ./...", state.Green).Counts.Coverage, 0)
	assert.InDelta(t, 66.7, *p.want("go test -coverprofile=c ./... && go tool cover -func=c", state.Green).Counts.Coverage, 0)
}

func TestCargoNamesEachTarget(t *testing.T) {
	s := samples["cargo"]
	p := s.project(t)
	p.write(files{
		"src/lib.rs":     "/// ```\n/// assert!(false);\n/// ```\npub fn f() {}\n#[test] fn works() {}",
		"tests/crash.rs": "#[test] fn works() { std::process::abort() }",
		"tests/fine.rs":  "#[test] fn works() {}",
	})
	r := p.want(s.commands[0], state.Red, "crash tests/crash.rs > (suite)", "demo > src/lib.rs - f")
	assert.Equal(t, 2, r.Counts.Passed)
	assert.False(t, r.Stopped)
	assert.True(t, p.want("cargo test", state.Red, "crash tests/crash.rs > (suite)").Stopped)
}

func TestGoCrashesBlameOneTest(t *testing.T) {
	p := newProject(t, "go", files{"go.mod": goModule, "a_test.go": `package m
import ("os"; "testing"; "time")
func init() { if os.Getenv("HOW") == "init" { panic("boom") } }
func TestWaits(t *testing.T) { t.Parallel() }
func TestTable(t *testing.T) {
	t.Run("fine", func(*testing.T) {})
	t.Run("bad", func(*testing.T) {
		switch os.Getenv("HOW") {
		case "panic": panic("boom")
		case "goroutine": go panic("boom"); time.Sleep(time.Hour)
		case "exit": println("boom"); os.Exit(3)
		}
	})
}`})
	for _, how := range []string{"panic", "goroutine", "exit", "init"} {
		r := p.want("HOW="+how+" go test", state.Red, cmp.Or(map[string]string{"init": "m"}[how], "m.TestTable/bad"))
		assert.Contains(t, r.Evidence, "boom", how)
	}
}

func TestNamesakesAreToldApart(t *testing.T) {
	test := func(body string) string { return "require('node:test')('works', () => {" + body + "});\n" }
	p := newProject(t, "node", files{"a.test.js": test("throw 1"), "b.test.js": test("") + test("")})
	base := p.want("node --test", state.Red, "a.test.js > works")
	p.write(files{"a.test.js": test(""), "b.test.js": test("") + test("throw 1")})
	c := testrun.Compare(base, p.run("node --test"), nil)
	assert.Equal(t, testrun.Comparison{Mended: base.Failing(), NewFailures: []string{"b.test.js > works #2"}}, c)
}

func TestAnErrorAfterAFilesTestsIsNoBuildFailure(t *testing.T) {
	p := newProject(t, "node", files{"a.test.js": "require('node:test')('works', () => {}); process.on('exit', () => { process.exitCode = 3 })"})
	assert.False(t, p.want("node --test", state.Red, "a.test.js > (suite)").BuildFailed())
}

func TestTheLogOfAGoTestThatHangsShowsWhere(t *testing.T) {
	p := newProject(t, "stdbuf", files{"go.mod": goModule, "a_test.go": `package m
import ("os"; "strings"; "testing"; "time")
func TestHangs(t *testing.T) {
	for log := []byte{}; !strings.Contains(string(log), "TestHangs"); log, _ = os.ReadFile("log") { time.Sleep(10 * time.Millisecond) }
}`})
	p.want("go test -timeout 1m >log", state.Green)
}

func TestARunnerThatATestStartsIsLeftAlone(t *testing.T) {
	p := newProject(t, "pytest", files{
		"inner/test_bad.py": "import unittest\nclass T(unittest.TestCase):\n    def test_bad(self): assert 0\n",
		"inner/bad.test.js": "require('node:test')('bad', () => { throw 1 })",
		"test_outer.py": `import pytest, subprocess, unittest
class T(unittest.TestCase):
    def test_children(self):
        for command in "pytest", "python -m unittest", "node --test":
            self.assertEqual(1, subprocess.run(command.split(), cwd="inner").returncode)
        self.assertEqual(1, pytest.main(["inner"]))`,
		"outer.test.js": "require('node:test')('children', () => { require('child_process').spawnSync('pytest', ['inner']) })",
	})
	r := p.want("pytest -s test_outer.py && python -m unittest test_outer && node --test outer.test.js", state.Green)
	assert.Equal(t, [3]int{3, 0, 0}, counts(r))
}

func TestARunThatEndsEarlyIsNotGreen(t *testing.T) {
	p := newProject(t, "jest", files{
		"test_a.py":    "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): assert 0\n",
		"package.json": "{}", "a.test.js": "it('a', () => process.exit(0)); it('b', () => { throw 1 })",
	})
	for _, command := range []string{"pytest", "jest -i"} {
		assert.Contains(t, p.want(command, state.Unknown).Cause, "before its last test")
	}
	p.write(files{"jest.config.js": "{"})
	p.want("jest | cat", state.Red, "the project [build failed]")
}

func TestAPythonRunThatExitsEarlyIsNotGreen(t *testing.T) {
	const failing = "import sys, unittest\nclass T(unittest.TestCase):\n    def test_a(self): assert 0\n"
	p := newProject(t, "pytest", files{
		"test_pytest.py":  "import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', returncode=0)\ndef test_c(): assert 0\n",
		"test_import.py":  failing + "sys.exit(0)\n",
		"test_fixture.py": failing + "def setUpModule(): sys.exit()\n",
		"test_refusal.py": failing + "sys.exit('no')\n",
	})
	for _, command := range []string{"pytest test_pytest.py", "python -m unittest test_import", "python -m unittest test_fixture"} {
		assert.Contains(t, p.want(command, state.Unknown).Cause, "before its last test", command)
	}
	p.want("python -m unittest test_refusal | cat", state.Red, testrun.Unnamed)
}

func TestAUnittestProgramMayBringItsOwnRunner(t *testing.T) {
	p := newProject(t, "python3", files{"test_a.py": `import unittest
class T(unittest.TestCase):
    def test_a(self): pass
class Runner:
    def run(self, test): return test.run(unittest.TestResult())
unittest.main(testRunner=Runner())`})
	p.want("python3 -m unittest --help && python3 test_a.py", state.Green)
}

func TestTestsThatAFlagSkipsAreLostAndNotMended(t *testing.T) {
	const (
		imports = "import flag, pytest, unittest\n"
		class   = "class T(unittest.TestCase):\n    def test_bug(self): assert 0\n"
		skip    = "\n    if not flag.ON: raise unittest.SkipTest('off')\n"
	)
	for name, c := range map[string]struct{ command, source string }{
		"pytest test":      {"pytest", "@pytest.mark.skipif(not flag.ON, reason='off')\ndef test_bug(): assert 0\n"},
		"pytest module":    {"pytest", class + "if True:" + skip},
		"unittest module":  {"python -m unittest", class + "if True:" + skip},
		"unittest fixture": {"python -m unittest", class + "def setUpModule():" + skip},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, "pytest", files{"flag.py": "ON = True", "test_a.py": imports + c.source})
			base := p.run(c.command)
			require.Len(t, base.Failing(), 1)
			p.write(files{"flag.py": "ON = False", "test_b.py": imports + strings.Replace(class, "assert 0", "pass", 1)})
			head := p.want(c.command, state.Green)
			assert.Equal(t, testrun.Comparison{Lost: base.Tests}, testrun.Compare(base, head, nil))
			assert.False(t, head.BuildFailed())
		})
	}
}

func TestAFailingFixtureIsMendedOnceItsTestsRun(t *testing.T) {
	const source = "import unittest\nclass T(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls): 1 / 0\n    def test_a(self): pass\n"
	const command = "python3 -m unittest discover -s tests/unit"
	p := newProject(t, "python3", files{"tests/unit/test_a.py": source})
	base := p.want(command, state.Red, "tests/unit/test_a.T.setUpClass")
	p.write(files{"tests/unit/test_a.py": strings.Replace(source, "1 / 0", "pass", 1)})
	assert.Equal(t, base.Failing(), testrun.Compare(base, p.want(command, state.Green), nil).Mended)
}

func TestAVirtualEnvironmentReportsUnderAnyPythonPath(t *testing.T) {
	s := samples["unittest"]
	p := s.project(t)
	if p.run("python3 -m venv --without-pip .venv").Verdict != state.Green {
		t.Skip("this Python cannot make a virtual environment")
	}
	p.write(files{"src/sitecustomize.py": "print('the project customizes')"})
	for _, python := range []string{".venv/bin/python", "python3"} {
		p.want("PYTHONPATH=src "+python+" -m unittest", state.Red, s.failing)
		assert.Contains(t, p.log.String(), "the project customizes")
	}
}

func TestOnlyAFailuresOwnErrorBlamesTheSurroundings(t *testing.T) {
	p := newProject(t, "pytest", files{"test_a.py": `import os, unittest.mock
def test_quotes():
    error = OSError("Network is unreachable")
    assert 3 == 4
def test_mocks(): unittest.mock.Mock(side_effect=OSError(101, "Network is unreachable"))()
def test_suffers():
    with open("/dev/full", "wb", 0) as full: full.write(b"x")`})
	assert.Empty(t, p.want("pytest -k quotes", state.Red, "test_a.py::test_quotes").Doubt())
	assert.Empty(t, p.want("pytest -k mocks", state.Red, "test_a.py::test_mocks").Doubt())
	if _, err := os.Stat("/dev/full"); err == nil {
		assert.Contains(t, p.want("pytest -k suffers", state.Red, "test_a.py::test_suffers").Doubt(), "The disk is full")
	}
}
