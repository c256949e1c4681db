package activities

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

func TestACycleKeepsWhatASearchConcludedWhileItRan(t *testing.T) {
	saved := func(run string, report state.Report, memory checktests.Memory) state.SkillRun {
		data, err := json.Marshal(memory)
		require.NoError(t, err)
		return state.SkillRun{Run: run, Report: report, Memory: data}
	}
	concluded := checktests.Memory{Search: "1", Conclusion: &search.Conclusion{Verdict: state.Red}}
	ended := saved("1", state.Report{Verdict: state.Red}, concluded)

	stale := saved("2", state.Report{Search: "1"}, checktests.Memory{Search: "1"})
	assert.Equal(t, saved("2", ended.Report, concluded), withConclusion(stale, ended))
	assert.Equal(t, stale, withConclusion(stale, saved("1", stale.Report, checktests.Memory{Search: "1"})), "the search goes on")

	failedAnew := saved("2", state.Report{Search: "2"}, checktests.Memory{Search: "2"})
	assert.Equal(t, failedAnew, withConclusion(failedAnew, ended))
	green := saved("2", state.Report{Verdict: state.Green}, checktests.Memory{})
	assert.Equal(t, green, withConclusion(green, ended))
}
