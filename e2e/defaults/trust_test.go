package defaults_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

// unconfined is a config whose test command leaves a mark outside any checkout.
func unconfined(t *testing.T) (config, mark string) {
	mark = filepath.Join(t.TempDir(), "mark")
	return fmt.Sprintf(`{"project": {"name": "shop"}, "sandbox": {"mode": "off"}, "test_command": "touch %s",
		"safety": {"min_cycle_interval_minutes": 0}}`, mark), mark
}

func TestAStrangersConfigDoesNothingUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	config, mark := unconfined(t)
	p := e2etest.New(t, gittest.Files{"ooda.json": config})
	assert.Contains(t, p.Try("run").Stdout, "`ooda trust`")
	assert.NoFileExists(t, mark)
	assert.Empty(t, p.Git("status", "--porcelain", "--ignored"))
	assert.Contains(t, p.Try("level", "2").Stderr, "`ooda trust`")

	shown := p.Try("trust")
	assert.Equal(t, 2, shown.Code, "nobody is there to confirm")
	assert.Contains(t, shown.Stdout, `sandbox.mode: "off"`)
	assert.Contains(t, shown.Stdout, "touch "+mark)
	assert.NotEmpty(t, p.Status().Unaccepted)

	p.Ooda("trust", "--yes")
	p.Ooda("level", "2")
	p.Ooda("run")
	assert.FileExists(t, mark)
	assert.Empty(t, p.Status().Unaccepted, "our own edit stays accepted")
}

func TestABranchsConfigStopsWritingAndSpendingButNotWatching(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	config, mark := unconfined(t)
	gate := llmtest.NewGate()
	model := llmtest.New(t, e2etest.Fix().After(gate), llmtest.Say("Done."))
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	p.Git("branch", "theirs")
	p.CommitOn("theirs", "Add a config", gittest.Files{"config.json": config})
	p.Autonomous(model)
	p.Set("safety.min_cycle_interval_minutes", "0.01", "saturation.auto_halt", "false")
	own, broken, up := p.Read("config.json"), p.Branch("main"), p.Up()
	<-gate.Reached()

	p.Git("switch", "-q", "theirs") // which overwrites the operator's ignored file
	gate.Release()
	seen := p.Await("the change waits", func(s *state.State) bool {
		return s.Unaccepted != "" && strings.Contains(s.Changes[0].Wait.Why, "ooda trust")
	})
	p.Await("watching goes on", func(s *state.State) bool { return s.CycleCount > seen.CycleCount+1 })
	assert.Contains(t, up.Output(), "`ooda trust`")

	p.Git("switch", "-q", "main")
	p.Await("it pauses", func(s *state.State) bool { return strings.Contains(s.Problem, "`ooda init` restores it") })
	assert.NoFileExists(t, mark)
	assert.Len(t, model.Requests(), 1)
	assert.Equal(t, broken, p.Branch("main"))

	assert.Contains(t, p.Ooda("init"), "Restored config.json")
	require.Equal(t, own, p.Read("config.json"))
	p.Await("the fix merges", func(s *state.State) bool { return s.Changes[0].Outcome == state.Merged })
}
