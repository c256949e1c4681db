package fleet_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/store"
)

func TestOnPostgreSQL(t *testing.T) {
	t.Parallel()
	cluster := newTopology(t)
	// In turn, since one crashes the cluster.
	t.Run("a project moves there and back", func(t *testing.T) { moveThereAndBack(t, cluster) })
	t.Run("a change outlives its worker and both servers", func(t *testing.T) { outliveCrashes(t, cluster) })
}

func moveThereAndBack(t *testing.T, cluster *topology) {
	p := waitingShop(t, "mover")
	p.Ooda("reject", p.Status().Approvals[0].ID)
	p.Set("safety.min_cycle_interval_minutes", "0")
	p.Ooda("task", "Try again, and keep it short")
	p.Ooda("run")
	p.Set("safety.min_cycle_interval_minutes", "600")
	p.Ooda("task", "Something for later")
	before := p.Status()
	require.Len(t, before.Approvals, 1)
	require.Equal(t, "0.50", before.Domains[state.Implementation].Confidence.String())

	embeddedEnv := p.Env
	p.Env = append(slices.Clone(p.Env), "TEMPORAL_ADDRESS="+cluster.address)
	worker := serve(t, p, "worker", "--queue", "movers", p.Dir)
	var moved *state.Status
	e2etest.Eventually(t, "the cluster answers for it", func() bool {
		moved = statusAll(t, p)["mover"].Status
		return moved != nil
	})
	assert.Equal(t, before.Domains[state.Implementation], moved.Domains[state.Implementation])
	assert.Equal(t, before.Actions, moved.Actions)
	assert.Equal(t, 4*llmtest.CallCost, moved.SpentToday)
	assert.Equal(t, before.Approvals, moved.Approvals)
	assert.Equal(t, before.CycleCount, moved.CycleCount)

	p.Env = embeddedEnv
	p.Ooda("approve", before.Approvals[0].ID) // the folder says where the project went
	assert.Equal(t, "Be brief.\n", p.Read("AGENTS.md"))
	assert.Zero(t, worker.Stop().Code)

	require.NoError(t, os.Remove(store.HomeOf(p.Dir).Path("server.cluster.json")))
	p.Ooda("run", "--cycles", "0")
	assert.Equal(t, "0.60", p.Status().Domains[state.Implementation].Confidence.String(), "the old embedded workflow does not wake")
	assert.Empty(t, p.Git("status", "--porcelain"))

	p.Env = append(p.Env, "TEMPORAL_ADDRESS="+cluster.address)
	assert.Contains(t, outside(t, p, "worker", "--queue", "movers", p.Dir).Wait().Stderr, "is in the embedded database too")
}

func outliveCrashes(t *testing.T, cluster *topology) {
	gate := llmtest.NewGate()
	model := llmtest.New(t, e2etest.Bash("echo Be brief. | tee -a AGENTS.md"), llmtest.Say("Done.").After(gate))
	p := shop(t, "survivor", model)
	p.Ooda("init")
	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, ".agent", "settings.toml"), []byte("[permissions]\ndefault_mode = \"allow\"\n"), 0o600))
	p.Ooda("task", "Write AGENTS.md")
	p.Env = append(p.Env, "TEMPORAL_ADDRESS="+cluster.address)

	writer := serve(t, p, "worker", p.Dir)
	whileRunning(t, writer.Process, "the model is called", reached(gate.Reached()))
	other := serve(t, p, "worker", p.Dir)
	writer.Kill()
	gate.Release()
	p.Await("the other worker proposes it", asking)
	before := p.Status()
	turns := []int{}
	for _, request := range model.Requests() {
		turns = append(turns, request.Turn)
	}
	assert.Equal(t, []int{1, 2, 2}, turns, "only the call in flight is repeated")

	cluster.crash(func() {
		assert.False(t, other.healthy())
		assert.Equal(t, before.Approvals, p.Status().Approvals, "the status needs no Temporal")
	})
	whileRunning(t, other.Process, "the worker is back", other.healthy)
	var after *state.Status
	e2etest.Eventually(t, "the cluster answers again", func() bool {
		after = statusAll(t, p)["survivor"].Status
		return after != nil
	})
	assert.Equal(t, before.Approvals, after.Approvals)
	assert.Equal(t, before.SpentToday, after.SpentToday)
	assert.Equal(t, before.CycleCount, after.CycleCount)

	p.Ooda("approve", before.Approvals[0].ID)
	assert.Equal(t, "Be brief.\n", p.Read("AGENTS.md"), "the command's line is there once")
	assert.Equal(t, "2", p.Git("rev-list", "--count", "HEAD"))
	assert.Len(t, model.Requests(), 3)
}
