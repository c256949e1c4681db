package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

// upstream is a repository whose history has one fix with a test, among commits that are none.
func upstream(t *testing.T) (repo *gittest.Repo, fix string) {
	t.Helper()
	files := e2etest.Shop(e2etest.Broken)
	tests := files["test.sh"]
	files["test.sh"] = strings.Replace(tests, `check adds "$(total 2 3)" 5`+"\n", "", 1)
	files["Makefile"] = "test:\n\tsh test.sh\n"
	repo = gittest.New(t, files)
	repo.Git("tag", "v1")
	fix = repo.Commit("Fix the sum", gittest.Files{"cart.sh": e2etest.Sound, "test.sh": tests, "README.md": "# Shop\nIt adds now.\n"})
	repo.Git("tag", "v2")
	repo.Commit("Fix a typo", gittest.Files{"cart.sh": "# Cart\n" + e2etest.Sound, "test.sh": "# Tests\n" + tests})
	repo.Commit("Fix the heading", gittest.Files{"cart.sh": "# The cart\n" + e2etest.Sound})
	return repo, fix
}

func made(t *testing.T) (e evaluation, b bug, repo *gittest.Repo) {
	t.Helper()
	from, fix := upstream(t)
	e.out = t.TempDir()
	bugs, err := findBugs(t.Context(), t.TempDir(), []source{{url: from.Dir}, {url: from.Dir, commit: fix[:8]}}, 5)
	require.NoError(t, err)
	require.Len(t, bugs, 1)
	require.Equal(t, fix, bugs[0].commit)
	dir := e.project(bugs[0], "bug").dir
	require.NoError(t, bugs[0].makeRepository(t.Context(), dir))
	return e, bugs[0], gittest.At(t, dir)
}

func TestABugHasTheTestsOfItsFixAndNoWayToTheRest(t *testing.T) {
	t.Parallel()
	_, b, repo := made(t)
	assert.Equal(t, "test.sh", repo.Git("diff", "--name-only", "HEAD^", "HEAD"))
	assert.Contains(t, repo.Read("test.sh"), "check adds")
	assert.Equal(t, e2etest.Broken, repo.Read("cart.sh"))
	assert.Equal(t, "v1", repo.Git("tag"))
	assert.Empty(t, repo.Git("remote"))
	objects := repo.Git("cat-file", "--batch-all-objects", "--batch")
	for _, secret := range []string{e2etest.Sound, "It adds now", "Fix the sum", b.commit} {
		assert.NotContains(t, objects, secret)
	}
}

func TestAProposalThatEditsATestIsNoFix(t *testing.T) {
	t.Parallel()
	e, b, repo := made(t)
	repo.Git("branch", "auto/fix")
	repo.CommitOn("auto/fix", "Make it pass", gittest.Files{"test.sh": "true\n", "tests/new.sh": "true\n"})
	r := result{Outcome: fixed}
	require.NoError(t, e.judge(t.Context(), b, "auto/fix", state.Tests{}, &r))
	assert.Equal(t, result{Outcome: notFixed, Detail: "it edits test.sh", Subject: "Make it pass"}, r)
}

func TestBadInputIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	repo, _ := upstream(t)
	for want, change := range map[string]func(*options){
		"name the bugs":         func(o *options) { o.bugs = []string{"# none"} },
		"write URL":             func(o *options) { o.bugs = []string{repo.Dir + "#main"} },
		"put flags first":       func(o *options) { o.bugs = []string{repo.Dir, "-check"} },
		"has no commit 1234567": func(o *options) { o.bugs = []string{repo.Dir + "#1234567"} },
		"give -config":          func(o *options) { o.checkOnly = false },
		"is not empty":          func(o *options) { o.out = repo.Dir },
		"a number above 0":      func(o *options) { o.parallel = 0 },
	} {
		o := options{bugs: []string{repo.Dir}, out: t.TempDir(), newest: 1, parallel: 1, timeout: time.Hour, checkOnly: true}
		change(&o)
		assert.ErrorContains(t, run(t.Context(), o, io.Discard, io.Discard), want)
	}
}

func TestOnlyTheAuthorAndTheSandboxAreTakenFromAConfig(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "config.json")
	require.NoError(t, os.WriteFile(file, []byte("\ufeff"+`{"llm": {"model": "m"}, // mine
		"forge": {"kind": "github"}, "skills": {"dev-cycle": {"cost_limit_usd": 5}},}`), 0o600))
	set, err := readSettings(options{config: file})
	require.NoError(t, err)
	assert.Equal(t, settings{"llm.model": []byte(`"m"`), "safety.min_cycle_interval_minutes": []byte("0")}, set)
}

func TestStopsAreCountedByKind(t *testing.T) {
	t.Parallel()
	var results []result
	for _, kind := range []state.ApprovalKind{state.ApproveMerge, state.ApproveTool, state.ApproveSetup, state.ApproveBudget, ""} {
		r := result{Usage: llm.Usage{Calls: 1, Cost: units.USD(0.01)}, Subject: "Mend a | b\n<img>"}
		r.Outcome, r.Detail = outcomeOf(state.ChangeStatus{Open: kind != ""}, state.Approval{Kind: kind})
		results = append(results, r)
	}
	abandoned, _ := outcomeOf(state.ChangeStatus{Status: string(state.Abandoned)}, state.Approval{})
	text := markdown(append(results, result{Outcome: abandoned}, result{Outcome: capped, NextCall: &nextCall{Fitted: true}}, result{Outcome: skipped}))
	assert.Contains(t, text, "Fixed 1 of 7. Stopped for a permission: 2. Stopped at the cap: 2, of which 1 while a call still fitted. Gave up: 1. Not fixed: 1.")
	assert.Contains(t, text, "| All |  | 5 | 0 | 0 | 0 | $0.0500 |")
	assert.Contains(t, text, `Mend a \| b \<img>`)
}

// evaluateWith runs the whole evaluation on the one bug, with the real binary and a scripted model.
func evaluateWith(t *testing.T, capUSD float64, script ...llmtest.Reply) result {
	t.Helper()
	strength := e2etest.HostConfinement().Strength
	if strength == sandbox.None {
		t.Skip("no sandbox holds on this host, so a model's code is refused")
	}
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip("needs make, through which the tests are detected")
	}
	repo, _ := upstream(t)
	o := options{config: filepath.Join(t.TempDir(), "config.json"), out: t.TempDir(), binary: e2etest.Binary(t),
		bugs: []string{repo.Dir}, newest: 1, parallel: 1, capUSD: capUSD, timeout: 20 * time.Minute}
	config := `{"llm": ` + llmtest.New(t, script...).Config() + `, "sandbox": {"mode": "` + strength.Mode() + `"}}`
	require.NoError(t, os.WriteFile(o.config, []byte(config), 0o600))
	var printed strings.Builder
	require.NoError(t, run(t.Context(), o, &printed, io.Discard), &printed)

	data, err := os.ReadFile(filepath.Join(o.out, "results.json"))
	require.NoError(t, err)
	var results []result
	require.NoError(t, json.Unmarshal(data, &results))
	require.Len(t, results, 1)
	return results[0]
}

func TestAFixIsReportedWithItsCost(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	r := evaluateWith(t, 0, e2etest.Fix())
	assert.Equal(t, fixed, r.Outcome, r.Detail)
	assert.NotEmpty(t, r.Subject)
	assert.GreaterOrEqual(t, r.InputTokens, 2000)
	assert.GreaterOrEqual(t, r.Cost, 2*llmtest.CallCost)
}

func TestAStopAtTheCapSaysWhatTheNextCallWouldCost(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	r := evaluateWith(t, 0.008, e2etest.Fix().Using(79_000, 0, 100))
	require.Equal(t, capped, r.Outcome, r.Detail)
	assert.Equal(t, units.USD(0.008)-r.Cost, r.NextCall.Left)
	assert.False(t, r.NextCall.Fitted)
	assert.InDelta(t, 0.0081, r.NextCall.Price.Float(), 0.0001)
}
