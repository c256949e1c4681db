package loop_test

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestAnApprovalOutlivesACrashTheDatabaseAndAHalt(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"127.0.0.1:7233", "127.0.0.1:8233"} { // if we cannot take one, someone has
		if taken, err := net.Listen("tcp", address); err == nil {
			t.Cleanup(func() { _ = taken.Close() })
		}
	}
	model := writesProtected(t)
	p := withTask(t, model)
	up := upWithTask(t, p)
	waiting := awaitChange(p, "the change asks", asks)
	awaitOutput(t, up, "ooda approve "+waiting.Approval.ID)
	before := p.Status()
	assertFixedFields(t, p.Ooda("status", "--json"))

	stillWaits := func(when string) {
		now := p.Status()
		assert.Equal(t, before.Approvals, now.Approvals, when)
		assert.Equal(t, before.NextCycleAt, now.NextCycleAt, when)
		assert.Equal(t, 2*llmtest.CallCost, now.SpentToday, when)
	}
	up.Kill()
	stillWaits("with nothing running")
	folder := p.Home()
	require.NoError(t, os.WriteFile(folder.SnapshotPath(), []byte(`{"format_version": 1, "proj`), 0o600))
	up = p.Up()
	assert.Contains(t, up.Output(), "state.json is damaged")
	awaitChange(p, "the snapshot is written again", asks)
	stillWaits("after kill -9")

	up.Kill()
	require.NoError(t, os.Remove(folder.Path("temporal.db")))
	up = p.Up()
	stillWaits("after the database is lost")

	p.Ooda("halt")
	assert.Contains(t, p.Ooda("approve", waiting.Approval.ID), "acts after `ooda resume`")
	awaitChange(p, "the change holds", held)
	assert.Equal(t, "1", p.Git("rev-list", "--count", "HEAD"))
	p.Ooda("resume")
	assert.Equal(t, state.Merged, awaitChange(p, "the change ends", ended).Outcome)
	assert.Equal(t, "Be brief.\n", p.Read("AGENTS.md"))
	assert.Len(t, model.Requests(), 2)
	assert.Contains(t, p.Ooda("show", waiting.ID), waiting.Approval.ID+": approved by ")
	assert.Zero(t, up.Stop().Code)
	assert.Empty(t, p.Git("status", "--porcelain"))
}

// assertFixedFields checks the names that scripts rely on, apart from the Go types that produce them.
func assertFixedFields(t *testing.T, status string) {
	t.Helper()
	var whole map[string]any
	require.NoError(t, json.Unmarshal([]byte(status), &whole))
	has := func(object any, keys ...string) {
		for _, key := range keys {
			assert.Contains(t, object, key)
		}
	}
	first := func(key string) any {
		require.NotEmpty(t, whole[key], key)
		return whole[key].([]any)[0]
	}
	has(whole, "project", "level", "halted", "halt_reason", "cycle_count", "next_cycle_at")
	assert.InDelta(t, 0.00024, whole["spent_today_usd"], 1e-9)
	assert.Equal(t, []any{}, whole["alerts"])
	assert.InDelta(t, 0.7, whole["domains"].(map[string]any)["test_coverage"].(map[string]any)["confidence"], 1e-9)
	has(first("actions"), "id", "title", "status")
	has(first("changes"), "id", "status", "branch", "review_reasons")
	has(first("approvals"), "id", "kind", "summary")
	has(whole["temporal"], "address", "ui", "workflow_id")
}

func TestTheTemporalCLISteersAProject(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("temporal")
	if err != nil {
		t.Skip("the temporal CLI is not on PATH")
	}
	p := withTask(t, writesProtected(t))
	up := upWithTask(t, p)
	id := awaitChange(p, "the change asks", asks).Approval.ID
	up.Kill()
	p.Up()

	address := dial(t, p.Dir).Address
	workflow := func(args ...string) string {
		command := exec.Command(program, append([]string{"workflow"}, append(args, "--address", address, "--workflow-id", projectID)...)...)
		command.Env = p.Env
		result := e2etest.Start(t, command).Wait()
		require.Zero(t, result.Code, result.All())
		return result.Stdout
	}
	assert.Contains(t, workflow("query", "--type", "status"), id)

	workflow("signal", "--name", "halt")
	p.Await("the file is written", func(s *state.State) bool { return s.Halt.File })
	assert.FileExists(t, p.Path(safety.HaltFile))
	workflow("signal", "--name", "approve", "--input", `"`+id+`"`)
	workflow("signal", "--name", "resume")
	assert.Equal(t, state.Merged, awaitChange(p, "the change ends", ended).Outcome)
	assert.NoFileExists(t, p.Path(safety.HaltFile))
}
