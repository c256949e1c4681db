package checktests_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

func TestMain(m *testing.M) {
	_ = os.Setenv("OODA_TEST_OPERATORS", "set outside the sandbox")
	_ = os.Setenv("RUST_BACKTRACE", "1")
	m.Run()
}

// suite is a script that prints TAP for eight tests, and a coverage.
func suite(coverage int, failing ...string) string {
	out := "1..8\n"
	for i, name := range strings.Fields("sum a b c d e f g") {
		if slices.Contains(failing, name) {
			out += fmt.Sprintf("not ok %d - t.py::%s\nassert 3 == 4\n", i+1, name)
		} else {
			out += fmt.Sprintf("ok %d - t.py::%s\n", i+1, name)
		}
	}
	return fmt.Sprintf("echo 'TOTAL 9 1 %d%%\n%s'; exit %d", coverage, out, min(1, len(failing)))
}

type project struct {
	checktests.Input
	t      *testing.T
	repo   *gittest.Repo
	home   store.Home
	ran    bool // whether the last cycle ran the tests
	trials int  // that its search made
}

func newProject(t *testing.T, script string) *project {
	t.Parallel()
	repo, cfg := gittest.New(t, gittest.Files{"test.sh": script}), config.Default()
	cfg.TestCommand, cfg.Sandbox.Mode = "sh test.sh", sandbox.Probe(t.Context()).Strength.Mode()
	return &project{t: t, repo: repo, home: store.Home(t.TempDir()), Input: checktests.Input{
		Project: workspace.Options{Mask: strings.Clone, CacheDir: t.TempDir(), ProjectDir: repo.Dir, Config: cfg, Remote: git.Remote{URL: repo.Dir}},
		Now:     time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), LogPath: filepath.Join(t.TempDir(), "log"),
	}}
}

func (p *project) commit(subject, script string) state.Report {
	p.repo.Commit(subject, gittest.Files{"test.sh": script + " # " + subject})
	return p.cycle()
}

func (p *project) cycle() state.Report {
	p.t.Helper()
	p.Head, p.Now = p.repo.Head(), p.Now.Add(time.Hour)
	p.Run, p.trials = fmt.Sprint(p.Now.Unix(), rand.Text()), 0
	report, memory, err := checktests.Run(p.t.Context(), p.Input)
	require.NoError(p.t, err)
	if first := report; first.Search != "" {
		assert.True(p.t, first.Verdict == state.Unknown && len(first.Alerts)+len(first.Findings) == 0, "one failure is no verdict")
		report, memory = p.search(memory)
		report.Fields, report.Pending = first.Fields, first.Pending
	}
	saved, err := json.Marshal(memory)
	require.NoError(p.t, err)
	p.Memory = checktests.Memory{}
	require.NoError(p.t, json.Unmarshal(saved, &p.Memory))
	p.ran = os.Remove(p.LogPath) == nil
	for _, alert := range report.Alerts {
		assert.Less(p.t, len(alert.Detail), 400)
	}
	for _, finding := range report.Findings {
		assert.LessOrEqual(p.t, len(finding.Detail), 6000)
	}
	return report
}

// search takes the steps of the Search workflow.
func (p *project) search(memory checktests.Memory) (state.Report, checktests.Memory) {
	w, err := workspace.Open(p.t.Context(), p.Project, workspace.Search)
	require.NoError(p.t, err)
	defer func() { require.NoError(p.t, w.Close()) }()
	s := checktests.Search{Input: p.Input, Home: p.home, Workspace: w}
	for s.Memory = memory; ; p.trials++ {
		plan, err := s.Plan(p.t.Context())
		require.NoError(p.t, err)
		if plan.Next == nil {
			return *plan.Report, plan.Memory
		}
		require.NoError(p.t, s.Trial(p.t.Context(), plan.Trials, *plan.Next))
	}
}

func alerts(r state.Report) string {
	var kinds []string
	for _, a := range r.Alerts {
		kinds = append(kinds, string(a.Severity)+" "+a.Type)
	}
	return strings.Join(kinds, ", ")
}

func triggers(t *testing.T, r state.Report) bool {
	contract, err := contracts.Parse("check-tests", checktests.Contract)
	require.NoError(t, err)
	return contract.Triggers[0].Fires(r.Fields)
}

func TestRedAlertsForAsLongAsItLasts(t *testing.T) {
	p := newProject(t, suite(90))
	assert.Empty(t, p.cycle().Alerts)
	p.repo.Commit("Tidy up", gittest.Files{"a": ""})
	red := p.commit("Break it", suite(90, "sum"))
	require.Equal(t, "warning tests_failing", alerts(red))
	assert.Regexp(t, `Broken by \w+ "Break it".*t.py::sum`, red.Cause)
	require.Len(t, red.Findings, 1)
	assert.Equal(t, state.Origin{Source: "tests:" + red.Alerts[0].Subject, MendsTests: true}, red.Findings[0].Origin)
	assert.Contains(t, red.Findings[0].Detail, "assert 3 == 4")
	assert.Equal(t, p.Head, red.Commit)
	assert.True(t, triggers(t, red))

	reused := p.cycle()
	assert.False(t, p.ran)
	assert.Equal(t, red.Alerts, reused.Alerts)
	assert.Equal(t, red.Findings, reused.Findings)
	assert.False(t, triggers(t, reused))

	later := p.commit("Something else", suite(90, "sum"))
	assert.Equal(t, red.Findings[0].Source, later.Findings[0].Source)
	assert.Equal(t, []any{red.Breakage.Blames, 2}, []any{later.Breakage.Blames, p.trials}, "the proof stands, so only the control and the head are run")
	assert.False(t, triggers(t, later))
	assert.NotEqual(t, red.Findings[0].Source, p.commit("More", suite(90, "sum", "b")).Findings[0].Source)
	mended := p.commit("Mend it", suite(90))
	assert.True(t, len(mended.Alerts)+len(mended.Findings) == 0 && mended.Tests.Green && !mended.Partial)
}

func TestReuseEnds(t *testing.T) {
	p := newProject(t, suite(90))
	p.cycle()
	for name, change := range map[string]func(){
		"a day later":     func() { p.Now = p.Now.Add(22 * time.Hour) },
		"the clock fell":  func() { p.Now = p.Now.Add(-9 * time.Hour) },
		"another command": func() { p.Project.Config.TestCommand += " -x" },
		"another sandbox": func() { p.Project.Config.Sandbox.Env = []string{"A=1"} },
	} {
		p.cycle()
		assert.False(t, p.ran, name)
		change()
		p.cycle()
		assert.True(t, p.ran, name)
	}
}

func TestThresholds(t *testing.T) {
	six := strings.Fields("a b c d e f")
	p := newProject(t, suite(90, six...))
	assert.Equal(t, "warning tests_failing", alerts(p.cycle()), "a first run")
	assert.Empty(t, alerts(p.commit("five points", suite(85))))
	dropped := p.commit("six points", suite(79))
	assert.Equal(t, "warning coverage_drop", alerts(dropped))
	assert.True(t, triggers(t, dropped))
	assert.Equal(t, "warning tests_failing", alerts(p.commit("five", suite(79, six[:5]...))))
	p.commit("green", suite(79))
	assert.Equal(t, "critical tests_failing", alerts(p.commit("six", suite(79, six...))))
	assert.Equal(t, "critical tests_failing", alerts(p.cycle()))
}

func TestSetupFindingsQueueNothingAndAreNotReused(t *testing.T) {
	p := newProject(t, "no-such-runner")
	for range 2 {
		r := p.cycle()
		assert.True(t, r.Partial && len(r.Findings) == 0 && p.ran)
		assert.Equal(t, "warning test_setup", alerts(r))
	}
	p.Project.Config.SetupCommand = "seq 500; echo no such package; false"
	assert.Regexp(t, "^setup_command failed.*no such package$", p.cycle().Alerts[0].Detail)
	p.Project.Config.TestCommand = ""
	assert.Contains(t, p.cycle().Alerts[0].Detail, "test_command")
}

type ci struct {
	verdict forge.Verdict
	log     string
	others  map[string]forge.Verdict // by commit
}

func (c ci) Checks(_ context.Context, commit string) (forge.Checks, error) {
	return forge.Checks{Verdict: cmp.Or(c.others[commit], c.verdict), Failed: []string{"build"}}, nil
}

func (c ci) FailureLog(context.Context, string) (string, error) { return c.log, nil }

func TestRedHereButGreenInCI(t *testing.T) {
	p := newProject(t, suite(90, "a"))
	p.CI = ci{verdict: forge.Pending}
	assert.Len(t, p.cycle().Findings, 1)
	p.CI = ci{verdict: forge.Green}
	r := p.cycle()
	assert.Equal(t, "warning test_setup", alerts(r))
	assert.True(t, r.Partial && len(r.Findings) == 0)
}

func TestAFlakyTestIsNoQuarrelWithCI(t *testing.T) {
	p := newProject(t, everyNth(2))
	p.CI = ci{verdict: forge.Green}
	r := p.cycle()
	assert.Equal(t, state.Green, r.Verdict, r.Cause)
	assert.Len(t, r.Flaky, 1)
}

func TestNoCulpritIsSoughtWhileCIIsGreen(t *testing.T) {
	p := green(t, suite(90))
	p.CI = ci{verdict: forge.Green}
	p.breaks(suite(90, "a"))
	p.innocent(3)
	r := p.cycle()
	assert.Equal(t, "warning test_setup", alerts(r))
	assert.LessOrEqual(t, p.trials, 3)
}

func TestVerdictFromTheForge(t *testing.T) {
	p := newProject(t, "exit 1")
	p.Project.Config.TestSource = config.TestsForge
	assert.Equal(t, "warning test_setup", alerts(p.cycle()), "a forge with no CI")
	p.CI = ci{verdict: forge.Pending}
	pending := p.cycle()
	assert.True(t, pending.Partial && len(pending.Alerts) == 0)
	p.CI = ci{verdict: forge.Green}
	assert.True(t, p.cycle().Tests.Green)

	p.CI = ci{verdict: forge.Red, log: "2026-01-02T03:04:05.6Z --- FAIL: TestA (0.00s)\n2026-01-02T03:04:05.6Z FAIL\tm\t0.1s\n"}
	assert.Contains(t, p.commit("Break it", "").Alerts[0].Detail, "m.TestA")
	p.CI = ci{verdict: forge.Red, log: strings.Repeat("noise\n", 5000) + "it broke"}
	assert.Regexp(t, "(?s)CI job build.*it broke$", p.commit("Again", "").Findings[0].Detail)
	p.CI = ci{verdict: forge.Green}
	assert.Empty(t, p.cycle().Alerts, "CI was run again")
	assert.False(t, p.ran)
}
