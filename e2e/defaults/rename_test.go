package defaults_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestAProjectKeepsItsWorkUnderANewNameAndInANewHome(t *testing.T) {
	testenv.NeedLong(t)
	model := llmtest.New(t, e2etest.WriteFile("NOTES.md", "A note.\n"))
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(model)
	p.Set("safety.enable_auto_merge", "false", "safety.first_cycle_observe_only", "false")
	p.Ooda("task", "Write a note")
	p.Ooda("run")
	before, calls := p.Status(), len(model.Requests())
	require.Len(t, before.Approvals, 1)

	for _, name := range []string{"market", "shop"} {
		p.Set("project.name", `"`+name+`"`, "state_dir", `"var/`+name+`"`)
		p.Ooda("run", "--cycles", "0")
		saved, _, err := p.Home().Load()
		require.NoError(t, err)
		assert.Equal(t, name, saved.Project)
		assert.Equal(t, p.Path("var/"+name), p.Home().Path())
		assert.Len(t, saved.Actions, 1)
	}
	assert.Contains(t, p.Ooda("approve", before.Approvals[0].ID), "merged")
	assert.Len(t, model.Requests(), calls)
}
