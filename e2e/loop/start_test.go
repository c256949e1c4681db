package loop_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testenv"
)

func refused(t *testing.T, result e2etest.Result, code int, part string) {
	t.Helper()
	assert.Equal(t, code, result.Code, result.All())
	assert.Equal(t, 1, strings.Count(result.Stderr, part), "%q once in:\n%s", part, result.All())
	assert.Empty(t, result.Stdout)
}

func TestABadStartGetsOneMessageAndItsExitCode(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	refused(t, p.Try("run", t.TempDir()), 2, "not a git repository")
	refused(t, p.Try("run", "nowhere"), 2, "there is no folder")
	refused(t, p.Try("run", "--cycle", "2"), 2, "unknown flag")
	refused(t, p.Try("run", "--level", "3"), 2, "only with --dry-run")
	refused(t, p.Try("level", "4"), 2, "0, 1, 2 or 3")
	refused(t, p.Try("task", " "), 2, "a task needs a text")
	assert.NoFileExists(t, p.Path("config.json"), "bad usage writes nothing")
	assert.Equal(t, 2, p.Try("level", "3").Code, "nobody is there to confirm")
	assert.Zero(t, p.Status().Level)

	empty := e2etest.In(t, gittest.Empty(t))
	refused(t, empty.Try("run"), 2, "no commits")

	p.Write(gittest.Files{"config.json": `{"test_command": "sh test.sh", "safety": {"max_open_prs": "many"}}`})
	refused(t, p.Try("run"), 2, "safety.max_open_prs")
	refused(t, p.Try("up"), 2, "safety.max_open_prs")
	p.Ooda("halt", "release", "freeze")
	status := p.Status()
	assert.Equal(t, "release freeze", status.HaltReason)
	assert.Contains(t, status.Problem, "safety.max_open_prs")

	p.Write(gittest.Files{"config.json": `{"test_command": "sh test.sh"}`})
	refused(t, p.Try("run"), 3, "release freeze")
	refused(t, p.Try("run", "--dry-run"), 3, "release freeze")
	p.Ooda("resume")
	assert.NoFileExists(t, p.Home().Path("temporal.db"), "none of this needs a server")

	snapshot := p.Home().SnapshotPath()
	require.NoError(t, store.WriteFile(snapshot, []byte("{")))
	refused(t, p.Try("run"), 1, "is damaged")
	refused(t, p.Try("status"), 1, "is damaged")
	kept, err := filepath.Glob(snapshot + "*")
	require.NoError(t, err)
	require.Len(t, kept, 2)
	for _, file := range kept {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, "{", string(text))
	}
}

func TestADryRunDecidesAndDoesNothing(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	p.Set("test_command", `"sh test.sh"`)
	var rehearsal struct {
		Level int `json:"level"`
		state.Choice
	}
	require.NoError(t, json.Unmarshal([]byte(p.Ooda("run", "--dry-run", "--level", "2", "--json")), &rehearsal))
	assert.Equal(t, 2, rehearsal.Level)
	assert.Equal(t, "check-tests", rehearsal.Skill)
	assert.NotEmpty(t, rehearsal.Scores)
	assert.Zero(t, p.Status().Level)
	assert.NoFileExists(t, p.Home().SnapshotPath())
}

func TestCommandsStartedAtOnceShareAFolder(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	p.Set("test_command", `"sh test.sh"`, "safety.min_cycle_interval_minutes", "0")
	all := []*e2etest.Process{p.Start("task", "Write docs"), p.Start("run", "--json"), p.Start("task", "Add a licence"), p.Start("run")}
	for _, process := range all {
		result := process.Wait()
		assert.Zero(t, result.Code, result.All())
	}
	var card struct {
		Result state.Result `json:"result"`
		Status struct {
			Alerts []map[string]any `json:"alerts"`
		} `json:"status"`
	}
	require.NoError(t, json.Unmarshal([]byte(all[1].Wait().Stdout), &card))
	assert.Equal(t, state.Succeeded, card.Result)
	require.Len(t, card.Status.Alerts, 1)
	for _, key := range []string{"domain", "severity", "type", "detail"} {
		assert.Contains(t, card.Status.Alerts[0], key)
	}
	status := p.Status()
	assert.Len(t, status.Actions, 3)
	assert.Contains(t, []int{1, 2}, status.CycleCount, "the two runs may share a cycle")
}
