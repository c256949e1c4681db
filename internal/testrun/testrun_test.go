package testrun_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/testrun"
)

// recorded returns what a real runner printed for a small project with known faults.
func recorded(t testing.TB, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name+".txt"))
	require.NoError(t, err)
	return string(data)
}

func red(output string) testrun.Reading {
	return testrun.Read(testrun.Run{Output: output, ExitCode: 1, Dir: "/checkout"})
}

const goTable = "example.com/m/a.TestTable/it's_bad"

var pytestNames = []string{"test_a.py::TestBox::test_open", "test_a.py::test_param[a - b]"}

var recordings = []struct {
	name     string
	counts   [3]int
	failing  []string
	evidence string
}{
	{"go-plain", [3]int{0, 2, 0}, []string{goTable}, "got 3, want 4"},
	{"go-json", [3]int{3, 2, 1}, []string{goTable}, "got 3, want 4"},
	{"go-json-build", [3]int{1, 0, 0}, []string{"example.com/m/c [build failed]"}, "undefined: missing"},
	{"go-verbose", [3]int{3, 3, 1}, []string{goTable, "example.com/m/c [build failed]", "example.com/m/d.TestPanic"}, "nil map"},
	{"pytest", [3]int{2, 2, 1}, pytestNames, "E   assert 3 == 4"},
	{"pytest-quiet", [3]int{2, 2, 1}, pytestNames, "E   assert 3 == 4"},
	{"pytest-collect", [3]int{0, 1, 0}, []string{"test_b.py [build failed]"}, "SyntaxError"},
	{"unittest", [3]int{1, 2, 1}, []string{"test_u.T.test_bad", "test_v [build failed]"}, "3 != 4"},
	{"jest", [3]int{1, 1, 1}, []string{"j/a.test.js > box > opens (twice)", "j/b.test.js [build failed]"}, "./gone"},
	{"vitest", [3]int{1, 1, 1}, []string{"v/a.test.js > box > opens (twice)", "v/b.test.js [build failed]"}, "3 == 4"},
	{"mocha", [3]int{1, 1, 1}, []string{"box > opens (twice)"}, "3 == 4"},
	{"node-tap", [3]int{1, 2, 1}, []string{"box > opens (twice)", "n/b.test.js [build failed]"}, "let is disallowed"},
	{"node-spec", [3]int{1, 2, 1}, []string{"n/b.test.js [build failed]", "opens (twice)"}, "let is disallowed"},
	{"junit", [3]int{1, 1, 1}, []string{"test.opens (twice)"}, "3 == 4"},
	{"cargo", [3]int{1, 2, 1}, []string{"src/lib.rs - f", "t::bad"}, "left: 3"},
	{"cargo-build", [3]int{}, []string{"demo [build failed]"}, "cannot find value"},
}

func counts(r testrun.Reading) [3]int {
	return [3]int{r.Counts.Passed, r.Counts.Failed, r.Counts.Skipped}
}

func TestReadsRealRunners(t *testing.T) {
	for _, c := range recordings {
		t.Run(c.name, func(t *testing.T) {
			output := recorded(t, c.name)
			stamped := regexp.MustCompile(`(?m)^([^{])`).ReplaceAllString(strings.ReplaceAll(output, "\n", "\r\n"), "2026-01-02T03:04:05.6Z $1")
			for _, form := range []string{output, stamped} {
				r := red(form)
				assert.Equal(t, c.counts, counts(r))
				assert.Equal(t, c.name != "go-plain" && c.name != "cargo-build", r.Counts.Counted)
				assert.Equal(t, c.failing, r.Failing)
				assert.Equal(t, strings.Contains(strings.Join(c.failing, ""), "[build failed]"), r.BuildFailed)
				assert.Contains(t, r.Evidence, c.evidence)
				assert.Empty(t, r.Setup)
			}
		})
	}
}

func TestPytestWithoutItsSummary(t *testing.T) {
	output := regexp.MustCompile(`(?m)^.*FAILED.*$`).ReplaceAllString(recorded(t, "pytest"), "")
	assert.Equal(t, []string{"TestBox.test_open", "test_param[a - b]"}, red(output).Failing)
}

func TestOneCompileErrorIsOneCause(t *testing.T) {
	assert.Equal(t, 2, testrun.Causes([]string{"a [build failed]", "b [build failed]", "c.TestC"}))
	assert.Equal(t, 1, testrun.Causes([]string{"c.TestC"}))
}

func TestSuitesAddUp(t *testing.T) {
	suites := []int{1, 4, 7, 8, 9, 10, 11, 14}
	for _, a := range suites {
		for _, b := range suites {
			x, y := recordings[a], recordings[b]
			r := red(recorded(t, x.name) + recorded(t, y.name))
			want := [3]int{x.counts[0] + y.counts[0], x.counts[1] + y.counts[1], x.counts[2] + y.counts[2]}
			assert.Equal(t, want, counts(r), "%s then %s", x.name, y.name)
			assert.Equal(t, slices.Compact(slices.Sorted(slices.Values(slices.Concat(x.failing, y.failing)))), r.Failing)
		}
	}
}

func TestVerdict(t *testing.T) {
	const passing = "=== 3 passed in 0.01s ===\n"
	const start = "=== test session starts ===\n"
	for name, c := range map[string]struct {
		run   testrun.Run
		green bool
	}{
		"unknown runner passes":   {testrun.Run{Output: "FAIL is only a word"}, true},
		"unknown runner fails":    {testrun.Run{Output: "all good", ExitCode: 3}, false},
		"passes but exits red":    {testrun.Run{Output: passing, ExitCode: 1}, false},
		"a pipe hides the status": {testrun.Run{Output: recorded(t, "pytest")}, false},
		"a pipe hides a build":    {testrun.Run{Output: recorded(t, "go-json-build")}, false},
		"timed out":               {testrun.Run{Output: passing, TimedOut: true}, false},
		"a session in a session":  {testrun.Run{Output: start + start + "=== 1 failed in 0.01s ===\n" + passing}, true},
		"a test prints a failure": {testrun.Run{Output: "=== RUN   TestA\n--- FAIL: TestX (0.00s)\n--- PASS: TestA (0.00s)\nok  \tm\t0.1s\n"}, true},
	} {
		assert.Equal(t, c.green, testrun.Read(c.run).Counts.Green, name)
	}
}

func TestCoverage(t *testing.T) {
	const goPackages = "ok  \ta\t0.1s\tcoverage: 80.0% of statements\nok  \tb\t0.1s\tcoverage: 60.0% of statements\n"
	for output, want := range map[string]float64{
		goPackages: 70,
		goPackages + "total:\t(statements)\t75.5%\n": 75.5,
		recorded(t, "pytest"):                        100,
		"All files |   85.71 |  50 |\n":              85.71,
		"# all files | 90.00 | 100.00 |\n":           90,
	} {
		got := red(output).Counts.Coverage
		require.NotNil(t, got, output)
		assert.InDelta(t, want, *got, 0.001)
	}
}

func goFailure(test, text string) string {
	return fmt.Sprintf("=== RUN   %s\n    a_test.go:1: %s\n--- FAIL: %s (0.00s)\nFAIL\tm\t0.1s\n", test, text, test)
}

func TestSetupTrouble(t *testing.T) {
	offline := goFailure("TestNet", "dial tcp: lookup example.com: no such host")
	for _, c := range []struct {
		output string
		exit   int
		key    string
	}{
		{"sh: 1: pytest: not found\n", 127, "setup_command"},
		{"sh: line 1: ./t.sh: No such file or directory\n", 127, "test_command"},
		{"make: cargo: No such file or directory\nmake: *** [Makefile:2: test] Error 127\n", 2, "setup_command"},
		{"/usr/bin/python3: No module named pytest\n", 1, "setup_command"},
		{"Error: no test specified\n", 1, "test_command"},
		{"=== test session starts ===\n=== no tests ran in 0.01s ===\n", 5, "test_command"},
		{"ModuleNotFoundError: No module named 'declared'\n", 1, "setup_command"},
		{"Error: Cannot find module 'declared'\n", 1, "setup_command"},
		{offline, 1, "sandbox.network"},
		{goFailure("TestDB", "dial tcp 127.0.0.1:5432: connect: connection refused"), 1, "sandbox.forward_ports"},
		{goFailure("TestFile", "open /opt/data: permission denied"), 1, "sandbox.read_paths"},

		{"ModuleNotFoundError: No module named 'typo'\n", 1, ""},
		{"ModuleNotFoundError: No module named 'declared.removed'\n", 1, ""},
		{"Error: Cannot find module './declared'\n", 1, ""},
		{offline + goFailure("TestSum", "got 3"), 1, ""},
		{goFailure("TestText", `got "", want "network is unreachable"`), 1, ""},
		{goFailure("TestOwn", "dial tcp 127.0.0.1:41234: connect: connection refused"), 1, ""},
		{goFailure("TestMode", "open /tmp/x: permission denied"), 1, ""},
		{goFailure("TestExec", "\nsh: 1: tool: not found"), 1, ""},
		{"sh: 1: tput: not found\nsum is wrong\n", 1, ""},
	} {
		r := testrun.Read(testrun.Run{Output: c.output, ExitCode: c.exit, Declares: func(m string) bool { return m == "declared" }})
		assert.Contains(t, r.Setup, c.key, c.output)
		assert.Equal(t, c.key == "", r.Setup == "", c.output)
	}
	assert.Contains(t, testrun.Read(testrun.Run{TimedOut: true}).Setup, "test_timeout_seconds")
}

func TestRerun(t *testing.T) {
	const jsTest = `(opens \(twice\))$'`
	for _, c := range [][3]string{
		{"go-json", `A="b c" go test -race ./... # all`, `A="b c" go test -race 'example.com/m/a' '-run=^(TestTable)$'`},
		{"pytest", "python -m pytest tests", "python -m pytest tests --last-failed"},
		{"mocha", "npm test", `npm test -- '--grep=` + jsTest},
		{"go-json", "make test", ""},
		{"go-json", "go vet && go test ./...", ""},
		{"go-json", "go test ./... | tee log", ""},
		{"go-verbose", "go test ./...", ""},
		{"cargo", "cargo test", ""}, // a doc test has no exact filter
	} {
		assert.Equal(t, c[2], red(recorded(t, c[0])).Rerun(c[1]), c[1])
	}
}

func TestRerunKeepsNamesAsText(t *testing.T) {
	const name = "it's $(exit 1) `exit 1`; \"x\" \\ *"
	command := red("FAIL a.js\n  ● " + name + "\nTests: 1 failed, 1 total\n").Rerun("jest")
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `jest() { printf '%s:%s' $# "$1"; }; `+command).Output()
	require.NoError(t, err)
	assert.Equal(t, "1:--testNamePattern=("+regexp.QuoteMeta(name)+")$", string(out))
}

func FuzzRead(f *testing.F) {
	for _, c := range recordings {
		f.Add(recorded(f, c.name))
	}
	f.Add(strings.Repeat(goFailure("TestA", strings.Repeat("✓", 3000)), 20))
	f.Fuzz(func(t *testing.T, output string) {
		r := red(output)
		require.False(t, r.Counts.Green)
		require.LessOrEqual(t, len(r.Evidence), 6000)
		require.True(t, utf8.ValidString(r.Evidence))
		require.NotContains(t, r.Evidence+r.Rerun("go test ./..."), "\x1b")
	})
}
