package activities

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/store"
)

func TestACycleThatWasCutShortIsBookedAtWhatItSpent(t *testing.T) {
	home, now := store.Home(t.TempDir()), time.Now()
	s := state.State{Policy: state.Policy{CycleCap: units.Dollar}}
	engine.Apply(&s, state.Event{At: now, Began: true})
	require.Zero(t, CycleCost(home, s.Running))

	client, err := llm.Connect(llmtest.New(t).LLM(), secrets.OfProcess())
	require.NoError(t, err)
	for _, skill := range []string{"one", "other"} {
		run := ActInput{CycleRef: CycleRef{Number: 1, StartedAt: now}, ChainLink: ChainLink{Skill: skill}}
		conversation := llm.Open(home.Path(run.folder(), store.Transcript), nil)
		require.NoError(t, conversation.Begin("system", "brief", nil))
		_, err = conversation.Ask(t.Context(), client, 1, units.Dollar)
		require.NoError(t, err)
	}
	engine.PrepareRestart(&s, CycleCost(home, s.Running), now)
	assert.Equal(t, 2*llmtest.CallCost, s.Ledger.Spent(now))
	assert.Equal(t, state.Interrupted, s.Log[0].Result)
}
