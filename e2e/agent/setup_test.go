package agent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestASetupThatCannotBuildAnEditOfflineAsksAPerson(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	files := e2etest.Shop(e2etest.Sound)
	files["page.txt"] = "old\n"
	s := newScene(t, "allow", files)
	s.Env = append(s.Env, "REGISTRY=reachable")
	s.assign(llmtest.New(t, e2etest.WriteFile("page.txt", "new\n"), llmtest.Say("Done.")),
		"setup_command", `"cp page.txt built && test -n \"$REGISTRY\""`, "setup_env", list("REGISTRY"))
	s.Up()

	question := s.question(state.ApproveSetup)
	assert.Contains(t, question.Summary, "page.txt")
	s.Ooda("approve", question.ID)
	assert.Equal(t, state.Merged, s.ended().Outcome)
}
