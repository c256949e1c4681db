package workspace_test

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

func needPython(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("python3 is not installed")
	}
}

// failsInRuns has a test that fails in the runs that $FAIL lists by number. It counts them in Go's build cache, which alone outlives a run.
const failsInRuns = `import os, unittest
os.makedirs(os.environ["GOCACHE"], exist_ok=True)
with open(os.environ["GOCACHE"] + "/runs" + os.environ["FAIL"], "a") as runs:
    runs.write("x")
    run = str(runs.tell())
class T(unittest.TestCase):
    def test_a(self): self.assertNotIn(run, os.environ["FAIL"], "hunter2")
    def test_b(self): pass
`

// repeat runs the tests as they are run on a change.
func (f fixture) repeat(command string, flaky ...state.Flake) testrun.Result {
	trial := workspace.Trial{Source: workspace.Source{Commit: f.repo.Head()}, Command: command, Watched: []string{"kept"}}
	result, err := f.Run(f.t.Context(), trial)
	if err == nil && result.Verdict == state.Red {
		result, err = f.Repeat(f.t.Context(), trial, result, flaky)
	}
	require.NoError(f.t, err)
	return result
}

func TestFailuresRunAgain(t *testing.T) {
	needPython(t)
	f := open(t, gittest.Files{"test_t.py": failsInRuns}, nil)
	a := []string{"test_t.T.test_a"}
	for _, c := range []struct {
		name, fail     string
		runs, passed   int
		failing, flaky []string
		known          []state.Flake
	}{
		{"green", "0", 1, 2, nil, nil, nil},
		{"broken", "123", 2, 1, a, nil, nil},
		{"flaky", "1", 3, 2, nil, a, nil},
		{"broken only among the others", "13", 3, 1, a, nil, nil},
		{"known to be flaky", "1234", 6, 2, nil, a, []state.Flake{{Name: a[0], Runs: 100, Failures: 20}}},
		{"known to be flaky, and broken", "123456789", 6, 1, a, nil, []state.Flake{{Name: a[0], Runs: 100, Failures: 20}}},
	} {
		result := f.repeat("FAIL="+c.fail+" python3 -m unittest", c.known...)
		assert.Equal(t, strconv.Itoa(c.runs), f.sh(`wc -c <"$GOCACHE/runs`+c.fail+`"`), c.name)
		assert.Equal(t, c.passed, result.Counts.Passed, c.name)
		assert.Equal(t, c.failing == nil, result.Counts.Green, c.name)
		assert.Equal(t, [][]string{c.failing, c.flaky}, [][]string{result.Failing(), result.Flaky}, c.name)
		assert.NotContains(t, result.Evidence, "hunter2")
	}
}

func TestAFailureWhoseNameVariesIsNotRunForEver(t *testing.T) {
	f := open(t, gittest.Files{"kept": ""}, nil)
	result := f.repeat(`mkdir -p "$GOCACHE"; echo >>"$GOCACHE/seeds"; echo "not ok 1 - seed $(wc -l <"$GOCACHE/seeds")"; false`)
	assert.Equal(t, state.Red, result.Verdict)
	assert.Equal(t, "4", f.sh(`wc -l <"$GOCACHE/seeds"`))
}

func TestARerunDoesNotPassOnWhatTheFirstRunWrote(t *testing.T) {
	f := open(t, gittest.Files{".gitignore": "ignored\n", "kept": ""}, nil)
	for _, baseline := range []string{"baseline", "ignored"} {
		result := f.repeat("test -e " + baseline + " || ! touch " + baseline)
		assert.Equal(t, state.Red, result.Verdict, baseline)
		assert.Empty(t, result.Rewritten, "cleaning the tree is no write of the tests'")
	}
}

func TestAnErrorThatATestSpellsOutIsTheCodes(t *testing.T) {
	f := open(t, gittest.Files{"go.mod": "module m\n", "a_test.go": `package m
import ("errors"; "testing")
func TestA(t *testing.T) { t.Fatal(errors.New("network is unreachable")) }
func TestB(t *testing.T) { t.Fatal("no space " + "left on device") }`}, func(c *config.Config) {
		cache, err := exec.CommandContext(t.Context(), "go", "env", "GOCACHE").Output()
		require.NoError(t, err)
		c.Sandbox.Env = []string{"GOCACHE=" + strings.TrimSpace(string(cache))}
	})
	for test, want := range map[string]bool{"TestA": false, "TestB": true} {
		f.prepare(workspace.Source{})
		result, log := f.test("go test -run " + test)
		assert.Equal(t, want, result.Doubt() != "", log)
		assert.Equal(t, []string{"m." + test}, result.Failing(), log)
	}
}

func TestALargeJUnitReportIsReadToItsEnd(t *testing.T) {
	if !testenv.Long() {
		t.Skip("set OODA_TEST_LONG=1 to read megabytes of XML")
	}
	f := open(t, gittest.Files{"a": ""}, nil)
	f.prepare(workspace.Source{})
	result, _ := f.test(`{ echo '<testsuite>'; yes "<testcase name='a'><system-out>$(printf %010000d 0)</system-out></testcase>" | head -n 4000
		echo '<testcase name="last"><failure/></testcase></testsuite>'; } > junit.xml`)
	assert.Equal(t, []string{"last"}, result.Failing())
	assert.Equal(t, 4000, result.Counts.Passed)
}

func TestAMissingJUnitReportIsUnknown(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, func(c *config.Config) { c.TestJUnitXML = "out/*.xml" })
	f.prepare(workspace.Source{})
	result, _ := f.test("true")
	assert.Contains(t, result.Cause, "test_junit_xml")
}

func TestTheWholeLogIsKept(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, nil)
	f.prepare(workspace.Source{})
	result, log := f.test(`yes "$(printf '✓%0200d hunter2' 0)" | head -n 12000; echo the-last-line; false`)
	assert.True(t, strings.HasSuffix(result.Evidence, "the-last-line"))
	assert.Equal(t, 12000, strings.Count(log, "0 ***\n"))
}
