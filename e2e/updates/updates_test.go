package updates_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/deps/depstest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

// till is a program whose one test is that it runs. It imports nothing of Go's own, so it is quick to build.
func till(rate string) string {
	return `package main

import (
	"example.com/cents"
	"example.com/tax"
)

func main() {
	if cents.PerDollar+tax.` + rate + ` != 120 {
		panic("the total is wrong")
	}
}
`
}

func shop(t *testing.T) (*depstest.Registry, *e2etest.Project) {
	r := depstest.New(t)
	r.Publish("example.com/cents", "v1.0.0", depstest.LongAgo, "package cents\nconst PerDollar = 100\n")
	r.Publish("example.com/tax", "v1.0.0", depstest.LongAgo, "package tax\nconst Rate = 20\n")
	return r, e2etest.New(t, r.Tidy(map[string]string{
		"go.mod": "module shop\n\ngo 1.21\n\nrequire (\n\texample.com/cents v1.0.0\n\texample.com/tax v1.0.0\n)\n", "main.go": till("Rate"),
	}))
}

// enable turns updates on, from the test's registry, and runs the cycle that tests the default branch.
func enable(t *testing.T, p *e2etest.Project, r *depstest.Registry, model *llmtest.Server) {
	env, err := json.Marshal(r.Env())
	require.NoError(t, err)
	p.Autonomous(model)
	p.Set("test_command", `"go run ."`, "setup_command", `"go mod download"`, "sandbox.env", string(env), "updates.offline_database", strconv.Quote(r.Dir))
	p.Set("sandbox.read_paths", "["+strconv.Quote(r.Dir)+"]")
	p.Ooda("skill", "enable", "update-deps")
	p.Ooda("run")
	require.Equal(t, state.Green, p.Status().Main.Verdict)
}

func TestGoodUpdatesLandForNothingAndTheOneThatBreaksIsNamed(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	r, p := shop(t)
	r.Publish("example.com/cents", "v1.0.1", depstest.LongAgo, "package cents\nconst PerDollar = 10\n")
	r.Publish("example.com/tax", "v1.1.0", time.Now().Add(-100*time.Hour), "package tax\nconst Rate = 20\n")
	r.Publish("example.com/tax", "v1.2.0", time.Now(), "package tax\nconst Rate = 20\n")
	enable(t, p, r, nil)
	p.Ooda("run")

	status := p.Status()
	require.Len(t, status.Changes, 1, p.Ooda("status"))
	assert.Equal(t, string(state.Merged), status.Changes[0].Status)
	assert.Zero(t, status.SpentToday)
	assert.Contains(t, p.Git("show", "main:go.mod"), "example.com/cents v1.0.0\n\texample.com/tax v1.1.0\n")
	assert.Contains(t, p.Git("log", "-1", "--format=%B", "main"), "example.com/tax v1.0.0 → v1.1.0, 4 days old")
	for _, printed := range []string{p.Ooda("status"), p.Ooda("digest")} {
		assert.Contains(t, printed, "example.com/cents v1.0.0 → v1.0.1: held back: ")
		assert.Contains(t, printed, "example.com/tax v1.0.0 → v1.2.0: held back: it is younger than updates.min_age_days")
	}
	assert.NotNil(t, state.Find(status.Actions, func(a state.Action) bool {
		return a.Title == "Update example.com/cents to v1.0.1" && a.Status == state.Pending
	}))
	assert.Contains(t, p.Ooda("status"), "example.com/tax v1.0.0 → v1.1.0: its change has merged since this check")
	assert.Contains(t, p.Ooda("run", "--dry-run"), "it runs at most every 24 h")

	p.Ooda("recheck")
	p.Ooda("run")
	assert.Contains(t, p.Ooda("status"), "example.com/tax v1.1.0 → v1.2.0: held back: ", "it has checked again")
}

func TestAMajorIsAdaptedByAnAuthorAndWaitsForAPerson(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	r, p := shop(t)
	r.Publish("example.com/tax/v2", "v2.0.0", depstest.LongAgo, "package tax\nconst Percent = 20\n")
	model := llmtest.New(t,
		e2etest.Bash("go doc example.com/tax/v2"),
		llmtest.Use("FileEdit", map[string]string{"file_path": "main.go", "old_string": "tax.Rate", "new_string": "tax.Percent"}),
		llmtest.Use("Finish", map[string]string{"subject": "Move to tax v2", "body": "Rate is now Percent."}),
	)
	p.Write(map[string]string{".agent/settings.toml": "[permissions]\ndefault_mode = \"allow\"\n"})
	enable(t, p, r, model)
	p.Ooda("run")
	p.Ooda("run")

	status := p.Status()
	require.Len(t, status.Approvals, 1, p.Ooda("status"))
	assert.Equal(t, state.ApproveMerge, status.Approvals[0].Kind, "setup has asked for no network")
	assert.Equal(t, []string{"It is a major update of example.com/tax."}, status.Changes[0].ReviewReasons)
	assert.Contains(t, p.Git("show", "main:go.mod"), "tax v1.0.0")
	requests := model.Requests()
	require.Len(t, requests, 3)
	assert.Contains(t, requests[0].Last(), "undefined: tax.Rate")
	assert.Contains(t, requests[1].Last(), "const Percent = 20", "the author has the new version to read")

	p.Ooda("approve", status.Approvals[0].ID)
	assert.Contains(t, p.Git("show", "main:go.mod"), "example.com/tax/v2 v2.0.0")
	assert.Contains(t, p.Git("show", "main:main.go"), "tax.Percent")
}

func TestAVulnerableModuleIsReportedWhileWatchingAndThenMovedToItsLowestFix(t *testing.T) {
	depstest.NeedScanner(t)
	testenv.NeedLong(t)
	t.Parallel()
	r, p := shop(t)
	for _, version := range []string{"v1.0.1", "v1.0.2", "v1.3.0"} {
		r.Publish("example.com/tax", version, depstest.LongAgo, "package tax\nconst Rate = 20\n")
	}
	r.Advise("TEST-1", "Go", "example.com/tax", "v1.0.2")
	enable(t, p, r, nil)
	p.Set("progressive_complexity.current_level", "2", "domains.test_coverage.enabled", "false", "domains.update-deps.min_interval_hours", "0")
	p.Ooda("run")
	status := p.Status()
	assert.Empty(t, status.Changes)
	require.Len(t, status.ForYou, 1)
	assert.Contains(t, status.ForYou[0], "1 vulnerable package: example.com/tax v1.0.0 → v1.0.2 (TEST-1)")

	p.Set("progressive_complexity.current_level", "3")
	p.Ooda("run")
	assert.Contains(t, p.Git("show", "main:go.mod"), "example.com/tax v1.0.2")
	assert.Contains(t, p.Git("log", "-1", "--format=%B", "main"), "TEST-1")
	assert.NotContains(t, strings.Join(p.Status().ForYou, " "), "vulnerable")

	p.Set("progressive_complexity.current_level", "2", "updates.offline_database", strconv.Quote(t.TempDir()), "domains.update-deps.min_interval_hours", "24")
	p.Ooda("run") // the fix has it look again before its day is over
	status = p.Status()
	assert.Equal(t, state.ScanUnknown, status.Updates.Advisories)
	assert.Contains(t, strings.Join(status.ForYou, " "), "advisories are unknown: osv-scanner failed: ")
}
