package loop_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestRedTestsBecomeAMergedFix(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, e2etest.Bash("cat cart.sh"), e2etest.Fix(), llmtest.Say("total subtracted."))
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	p.Autonomous(model)

	assert.Contains(t, p.Ooda("run"), "1 passed, 1 failed")
	status := p.Status()
	require.Len(t, status.Alerts, 1)
	require.Len(t, status.Actions, 1)
	assert.Empty(t, model.Requests(), "the first cycle only observes")

	cards := p.Ooda("run", "--cycles", "2")
	assert.Equal(t, 1, strings.Count(cards, "0.70 → 0.80"), "a lesson is told once:\n%s", cards)
	status = p.Status()
	require.Len(t, status.Changes, 1)
	assert.Equal(t, string(state.Merged), status.Changes[0].Status)
	assert.Equal(t, "0.80", status.Domains["test_coverage"].Confidence.String())
	assert.Empty(t, status.Alerts)
	assert.Equal(t, 3*llmtest.CallCost, status.SpentToday)
	assert.Equal(t, "2", p.Git("rev-list", "--count", "HEAD"), "one squashed commit")
	assert.Equal(t, e2etest.Sound, p.Read("cart.sh"))
	assert.Empty(t, p.Git("status", "--porcelain"))
	assert.Empty(t, p.Git("branch", "--list", "auto/*"))

	shown := p.Ooda("show", status.Changes[0].ID)
	for _, part := range []string{"+total() {", "2 passed", "3 calls", "total subtracted."} {
		assert.Contains(t, shown, part)
	}
}

func TestAProtectedPathWaitsForAnAnswer(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t, e2etest.WriteFile("AGENTS.md", "Be brief.\n"), llmtest.Say("Done."))
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(model)
	p.Set("safety.first_cycle_observe_only", "false")
	p.Ooda("task", "Write AGENTS.md")
	assert.NotContains(t, p.Ooda("run"), "ahead of", "a task wins with the lower score")
	first := p.Status().Approvals
	require.Len(t, first, 1)

	assert.Contains(t, p.Ooda("reject", first[0].ID, "not", "wanted"), "0.70 → 0.50")
	assert.Equal(t, 1, p.Try("reject", first[0].ID).Code, "it has had its answer")
	assert.Equal(t, "0.50", p.Status().Domains[state.Implementation].Confidence.String())
	assert.Empty(t, p.Git("branch", "--list", "auto/*"))

	p.Ooda("task", "Write a short AGENTS.md")
	assert.NotContains(t, p.Ooda("run"), "0.70 → 0.50")
	assert.Contains(t, model.Requests()[2].Brief(), "not wanted", "the reason goes into later briefs")
	second := p.Status().Approvals
	require.Len(t, second, 1)

	p.Ooda("level", "2")
	assert.Contains(t, p.Ooda("approve", second[0].ID), "the level is 2")
	assert.Equal(t, "1", p.Git("rev-list", "--count", "HEAD"))

	p.Ooda("level", "3", "--yes")
	p.Ooda("run", "--cycles", "0")
	assert.Equal(t, "Be brief.\n", p.Read("AGENTS.md"))
	assert.Equal(t, "0.60", p.Status().Domains[state.Implementation].Confidence.String())
}
