package search_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

func TestACheckThatInitAdoptsIsHeldLikeATest(t *testing.T) {
	testenv.NeedLong(t)
	if _, err := exec.LookPath("make"); err != nil || e2etest.HostConfinement().Strength != sandbox.Full {
		t.Skip("needs make and the full sandbox")
	}
	t.Parallel()
	files := e2etest.Shop(e2etest.Sound)
	files["Makefile"] = "lint:\n\t@! grep -H TODO *.md\n"
	p := e2etest.New(t, files)
	assert.Contains(t, p.Ooda("init"), "now in check_commands: `make lint`")
	model := llmtest.New(t,
		e2etest.WriteFile("README.md", "# Shop\nTODO, still\n"), llmtest.Say("Reworded."),
		e2etest.WriteFile("README.md", "# Shop\nIt opens at nine.\n"), llmtest.Say("Finished the page."))
	p.Autonomous(model)
	p.Ooda("run")
	culprit := p.Commit("Leave a note", gittest.Files{"README.md": "# Shop\nTODO\n"})
	assert.Contains(t, p.Ooda("run"), "1 check failed")
	assert.Contains(t, p.Ooda("log"), culprit[:7])
	p.Ooda("run")
	require.Equal(t, "# Shop\nIt opens at nine.\n", p.Read("README.md"), "the edit that left the check failing went back to the model")
	assert.Equal(t, state.Green, p.Status().Main.Verdict)
}

func TestInitLeavesOutACheckThatFailsToday(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, gittest.Files{"Makefile": "lint:\n\tfalse\n"})
	assert.Regexp(t, "Left out `make lint`|could not be tried", p.Ooda("init"))
	assert.NotContains(t, p.Read("config.json"), "check_commands")
	assert.Contains(t, p.Try("doctor").All(), "check_commands")
}
