package testrun_test

import (
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/testrun"
)

const reportsEnd = "\x1edone\n"

// read judges a script that has ended, from its output and any JUnit reports.
func read(o testrun.Options, output string, exit int, reports ...string) testrun.Result {
	r := testrun.NewReader(o)
	_, _ = io.WriteString(r.Output(), output)
	_, _ = io.WriteString(r.Reports(), reportsEnd)
	for _, report := range reports {
		r.JUnit("report.xml", strings.NewReader(report), true)
	}
	return r.Result(testrun.Exit{Code: exit})
}

var plainly = testrun.Options{}

func TestWithNoReportTheExitStatusDecides(t *testing.T) {
	green := read(plainly, "FAIL is only a word\nok 200\n", 0)
	assert.True(t, green.Verdict == state.Green && !green.Counts.Counted)
	red := read(plainly, "all good", 3)
	assert.Equal(t, []string{testrun.Unnamed}, red.Failing())
	assert.Equal(t, "all good", red.Evidence)

	unbuilt := read(plainly, "a.c:1:2: error: no such type\n"+strings.Repeat("noise\n", 5000)+"make: *** Error 1", 2)
	assert.True(t, unbuilt.BuildFailed())
	assert.Regexp(t, `(?s)^a.c:1:2: error: no such type.*Error 1$`, unbuilt.Evidence)

	lost := testrun.NewReader(plainly).Result(testrun.Exit{})
	assert.Equal(t, state.Unknown, lost.Verdict, "the script did not reach its end")
}

func TestTAP(t *testing.T) {
	for output, want := range map[string]struct {
		verdict state.Verdict
		counts  [3]int
		failing []string
	}{
		"TAP version 13\nok 1 - a\nok 2 b # SKIP\nnot ok 3 # TODO\n1..3\n":                   {state.Green, [3]int{1, 0, 2}, nil},
		"1..2\nok 1 a\nnot ok 2 a\n1..1\nok 1 b\n":                                           {state.Red, [3]int{2, 1, 0}, []string{"a #2"}},
		"TAP version 14\n# Subtest: box\n    not ok 1 - a\n    1..1\nnot ok 1 - box\n1..1\n": {state.Red, [3]int{0, 1, 0}, []string{"box > a"}},
		"web test: 1..1\nweb test: ok 1 a\n":                                                 {state.Green, [3]int{1, 0, 0}, nil},
		"1..3\nok 1 a\n":                                                                     {state.Unknown, [3]int{1, 0, 0}, nil},
		"TAP version 13\nok 1 a\n":                                                           {state.Unknown, [3]int{1, 0, 0}, nil},
		"1..0 # no tests\n":                                                                  {state.Unknown, [3]int{}, nil},
	} {
		r := read(plainly, output, 0)
		assert.Equal(t, want.verdict, r.Verdict, output)
		assert.Equal(t, want.counts, counts(r), output)
		assert.Equal(t, want.failing, r.Failing(), output)
	}
}

func TestAGroupInTAPIsNoTest(t *testing.T) {
	run := func(inner, group string) testrun.Result {
		return read(plainly, "TAP version 14\n1..2\n# Subtest: box\n    "+inner+"\n    1..1\n"+group+" 1 - box # time=4ms\nok 2 - b # SKIP\n", 0)
	}
	passing, crashed := run("ok 1 - a", "ok"), run("ok 1 - a", "not ok")
	assert.Equal(t, [3]int{1, 0, 1}, counts(passing))
	assert.Equal(t, state.Unknown, run("ok 1 - a # SKIP", "ok").Verdict, "no test ran")
	assert.Equal(t, []string{"box"}, crashed.Failing(), "it failed outside its tests")
	assert.Equal(t, testrun.Comparison{Mended: []string{"box"}}, testrun.Compare(crashed, passing, nil))
}

func TestEveryFailureIsCounted(t *testing.T) {
	var output strings.Builder
	for n := 1; n <= 5000; n++ {
		fmt.Fprintf(&output, "not ok %d - %s%d\nwhy\n", n, strings.Repeat("long ", 60), n)
	}
	r := read(plainly, output.String(), 1)
	assert.Len(t, r.Failing(), 5000)
	assert.Contains(t, r.Evidence, "and 4991 more", "8 are shown and one is named")
}

func suite(cases ...string) string { return "<testsuite>" + strings.Join(cases, "") + "</testsuite>" }

func TestJUnitWithForbiddenCharactersIsReadWhole(t *testing.T) {
	for _, text := range []string{"\x1b[31m", "&#27;[31m", "&#x1B;", "<![CDATA[\x00 <' ]]>", "\xff", "<!-- it's -->"} {
		r := read(plainly, "", 0, suite(
			`<testcase name="a"/>`, `<testcase name="b"><system-out>`+text+`</system-out></testcase>`,
			`<testcase classname="Box" name="c"><failure message="&#27;[1m3 > 4">trace</failure></testcase>`, `<testcase name="d"/>`,
		))
		assert.Equal(t, [3]int{3, 1, 0}, counts(r), text)
		assert.Equal(t, state.Red, r.Verdict)
		assert.Equal(t, "FAIL Box.c\n3 > 4\ntrace", r.Evidence)
	}
}

func TestJUnitInItsDeclaredEncoding(t *testing.T) {
	report := `<?xml version="1.0" encoding="%s"?>` + suite(`<testcase name="café"><error/></testcase>`)
	latin, err := charmap.ISO8859_1.NewEncoder().String(fmt.Sprintf(report, "ISO-8859-1"))
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(fmt.Sprintf(report, "UTF-16"))
	require.NoError(t, err)
	for _, encoded := range []string{latin, wide} {
		assert.Equal(t, []string{"café"}, read(plainly, "", 0, encoded).Failing())
	}
}

func TestJUnitThatProvesNothingIsNotGreen(t *testing.T) {
	const passing = `<testcase name="a"/>`
	for report, want := range map[string]state.Verdict{
		suite(passing):          state.Green,
		"<testsuite>" + passing: state.Unknown,
		"":                      state.Unknown,
		"<html/>":               state.Unknown,
		suite():                 state.Unknown,
		`<?xml version="1.0" encoding="nonsense"?>` + suite(passing): state.Unknown,
		`<testsuite errors="1">` + passing + "</testsuite>":          state.Red,
	} {
		assert.Equal(t, want, read(plainly, "", 0, report).Verdict, report)
	}
}

// flood is so many bytes of a text over and over. It notes the most memory in use meanwhile.
type flood struct {
	text       string
	left, read int
	peak       uint64
}

func (f *flood) Read(p []byte) (n int, err error) {
	if f.left <= 0 && f.read%len(f.text) == 0 {
		return 0, io.EOF
	}
	n = copy(p, f.text[f.read%len(f.text):])
	if (f.read+n)>>20 > f.read>>20 {
		f.peak = max(f.peak, liveHeap())
	}
	f.left, f.read = f.left-n, f.read+n
	return n, nil
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// floods are ways in which a run can be large. Each ends in one failure.
var floods = map[string]struct {
	text string
	feed func(*testrun.Reader, io.Reader)
}{
	"short-lines": {"y\n", feedOutput},
	"one-line":    {"y", feedOutput},
	"go-test": {`{"Action":"output","Package":"m","Test":"TestA","Output":"a line of a test's log\n"}` + "\n", func(r *testrun.Reader, text io.Reader) {
		_, _ = io.Copy(r.Reports(), between("\x1ereport go\n"+`{"Action":"run","Package":"m","Test":"TestA"}`+"\n", text, `{"Action":"fail","Package":"m","Test":"TestA"}`+"\n"))
	}},
	"junit": {"a line of a test's log\n", func(r *testrun.Reader, text io.Reader) {
		r.JUnit("report.xml", between(`<testsuite><testcase name="a"><system-out>`, text, `</system-out></testcase><testcase name="b"><failure/></testcase></testsuite>`), true)
	}},
}

func feedOutput(r *testrun.Reader, text io.Reader) {
	_, _ = io.Copy(r.Output(), between("", text, "\nnot ok 1 - last\n"))
}

func between(start string, text io.Reader, end string) io.Reader {
	return io.MultiReader(strings.NewReader(start), text, strings.NewReader(end))
}

// pour reads a flood, and returns the memory that it took.
func pour(t testing.TB, name string, megabytes int, redact func(string) string) (bytes float64) {
	text := &flood{text: strings.Repeat(floods[name].text, 1000), left: megabytes << 20}
	before, r := liveHeap(), testrun.NewReader(testrun.Options{Log: io.Discard, Redact: redact})
	floods[name].feed(r, text)
	result := r.Result(testrun.Exit{})
	require.Equal(t, state.Red, result.Verdict)
	require.Len(t, result.Failing(), 1)
	return float64(text.peak) - float64(before)
}

func TestMemoryDoesNotGrowWithTheOutput(t *testing.T) {
	for name := range floods {
		assert.Less(t, pour(t, name, 32, nil), float64(4<<20), name)
	}
}

// BenchmarkRead sets the time and memory for some output beside those for ten times as much.
func BenchmarkRead(b *testing.B) {
	redact := secrets.OfProcess().Redact
	redact("token") // loads the rules
	for _, name := range []string{"short-lines", "one-line", "go-test", "junit"} {
		for _, megabytes := range []int{10, 100} {
			b.Run(fmt.Sprintf("%s/%dMB", name, megabytes), func(b *testing.B) {
				peak, began := 0.0, cpuTime(b)
				for b.Loop() {
					peak = max(peak, pour(b, name, megabytes, redact))
				}
				b.ReportMetric(float64((cpuTime(b)-began).Milliseconds())/float64(b.N), "cpu-ms")
				b.ReportMetric(peak/1024, "live-KB")
			})
		}
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestASecretIsMaskedWhereverTheOutputIsCut(t *testing.T) {
	// As with a key, the start of this secret is recognised alone, and its end is not.
	secret := regexp.MustCompile(`hunter2(\nx*)?`)
	var log strings.Builder
	r := testrun.NewReader(testrun.Options{Log: &log, Redact: func(text string) string { return secret.ReplaceAllString(text, "*") }})
	output := strings.Repeat("é hun\x1b[1mter2\r\nxxxxxxxxxxxx ", 100_000)
	for ; output != ""; output = output[min(len(output), 1001):] {
		_, _ = io.WriteString(r.Output(), output[:min(len(output), 1001)])
	}
	r.Result(testrun.Exit{Code: 1})
	assert.True(t, log.String() == strings.Repeat("é * ", 100_000))
}

func TestCoverage(t *testing.T) {
	for output, want := range map[string]float64{
		"TOTAL 9 1 80%\nTOTAL 9 1 60%\n": 70,
		"total:\t(statements)\t75.5%\n":  75.5,
		"All files |   85.71 |  50 |\n":  85.71,
		"# all files | 90.00 | 100.00 |": 90,
	} {
		got := read(plainly, output, 0).Counts.Coverage
		require.NotNil(t, got, output)
		assert.InDelta(t, want, *got, 0.001)
	}
}

func TestSetupTrouble(t *testing.T) {
	failure := func(text string) string { return "not ok 1 - a\n" + text + "\n" }
	offline := failure("dial tcp: lookup example.com: no such host")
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
		{"ModuleNotFoundError: No module named 'declared'\n", 1, "setup_command"},
		{"Error: Cannot find module 'declared'\n", 1, "setup_command"},
		{offline, 1, "sandbox.network"},
		{failure("dial tcp 127.0.0.1:5432: connect: connection refused"), 1, "sandbox.forward_ports"},
		{failure("open /opt/data: permission denied"), 1, "sandbox.read_paths"},
		{failure("ConnectionRefusedError: [Errno 111] Connection refused"), 1, "sandbox.forward_ports"},
		{failure("unexpected error: open /tmp/x: permission denied"), 1, "sandbox.read_paths"},

		{"ModuleNotFoundError: No module named 'typo'\n", 1, ""},
		{"ModuleNotFoundError: No module named 'declared.removed'\n", 1, ""},
		{"Error: Cannot find module './declared'\n", 1, ""},
		{offline + "not ok 2 - b\ngot 3\n", 1, ""},
		{failure(`got "", want "network is unreachable"`), 1, ""},
		{failure("sh: 1: tool: not found"), 1, ""},
		{"sh: 1: tput: not found\nsum is wrong\n", 1, ""},
	} {
		r := read(testrun.Options{Declares: func(m string) bool { return m == "declared" }}, c.output, c.exit)
		assert.Contains(t, r.Doubt(), c.key, c.output)
		assert.Equal(t, c.key == "", r.Doubt() == "", c.output)
	}
	assert.Contains(t, testrun.NewReader(plainly).Result(testrun.Exit{TimedOut: true}).Cause, "test_timeout_seconds")
}

func TestRerunNeedsOnePlainCallAndKeepsNamesAsText(t *testing.T) {
	const name = "it's $(exit 1) `exit 1`;"
	r := testrun.NewReader(plainly)
	fmt.Fprintf(r.Reports(), "\x1ereport events\n{\"runner\":\"jest\",\"name\":\"a\",\"outcome\":\"failed\",\"selector\":%q}\n", name)
	red := r.Result(testrun.Exit{Code: 1})
	only, _ := red.Failures.Only("npm test # all")
	out, err := exec.CommandContext(t.Context(), "sh", "-c", `npm() { printf '%s\n' "$@"; }; `+only).Output()
	require.NoError(t, err)
	assert.Equal(t, "test\n--\n--testNamePattern=(it's \\$\\(exit 1\\) `exit 1`;)$\n", string(out))
	for _, command := range []string{"make test", "tsc && jest", "jest | tee log"} {
		only, selected := red.Failures.Only(command)
		assert.True(t, only == "" && selected == nil, command)
	}
}

func TestNamesInALogOfCI(t *testing.T) {
	const log = "--- FAIL: TestA (0.00s)\nFAIL\tm\t0.1s\nFAILED t.py::b[x y] - assert 3 == 4\nFAIL: test_c (t.T.test_c)\n" +
		"FAIL d.test.js\n  ● box › opens\n FAIL  e.test.js > shuts\n2026-01-02T03:04:05.6Z not ok 1 - f\r\ntest t::g ... FAILED\n"
	assert.Equal(t, []string{"d.test.js > box > opens", "e.test.js > shuts", "f", "m.TestA", "t.T.test_c", "t.py::b[x y]", "t::g"}, testrun.FailedInCI(log, nil).Failing())
	assert.Equal(t, []string{"CI job lint"}, testrun.FailedInCI("it broke", []string{"lint"}).Failing())
}

func FuzzRead(f *testing.F) {
	f.Add("not ok 1 - \x1b[1m" + strings.Repeat("✓\n", 3000))
	f.Add(suite(`<testcase name="a"><failure>&#27;</failure></testcase>`))
	f.Add("\x1ereport cargo\ntest a ... FAILED\n\x1ereport go\n{\"Action\":\"fail\",\"Package\":\"m\"}\n\x1ereport events\n{")
	f.Fuzz(func(t *testing.T, text string) {
		reader := testrun.NewReader(plainly)
		_, _ = io.WriteString(io.MultiWriter(reader.Output(), reader.Reports()), text)
		reader.JUnit("report.xml", strings.NewReader(text), false)
		r := reader.Result(testrun.Exit{Code: 1})
		require.NotEqual(t, state.Green, r.Verdict)
		require.LessOrEqual(t, len(r.Evidence), 6000)
		require.True(t, utf8.ValidString(r.Evidence))
		require.NotContains(t, r.Evidence, "\x1b")
	})
}
