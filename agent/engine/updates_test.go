package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

func TestWhatAnUpdateWaitsFor(t *testing.T) {
	s := &state.State{Policy: PolicyOf(config.Default(), 0), NoAuthor: "there is no model"}
	s.Policy.Level = config.Autonomous
	untried, failing := state.Action{Origin: state.Origin{Update: state.UpdateUntried}}, state.Action{Origin: state.Origin{Update: state.UpdateFailing}}
	assert.Empty(t, WhyBlocked(s, untried), "it may pass as it is")
	assert.Equal(t, s.NoAuthor, WhyBlocked(s, failing))

	s.Actions = []state.Action{{Skill: UpdateDeps, Status: state.InProgress, Origin: state.Origin{Source: EditSource + "1"}}}
	assert.Equal(t, "the change with the routine updates goes first", WhyBlocked(s, untried))
}
