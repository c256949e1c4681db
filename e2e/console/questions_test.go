package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/store"
)

func TestEachKindOfQuestionIsAnsweredInChromium(t *testing.T) {
	chromium(t)
	t.Parallel()
	s, b := newShop(t), newTab(t, desktop)
	s.Commit("Mend the cart", gittest.Files{"cart.sh": e2etest.Sound, "requirements.txt": "old\n"})
	model := llmtest.New(t, e2etest.Bash("echo one\nuname"), e2etest.Bash("echo two"),
		e2etest.WriteFile("requirements.txt", "new\n"), e2etest.WriteFile(".github/workflows/ci.yml", "on: push\n"), llmtest.Say("Done."))
	s.Autonomous(model)
	// Each call costs a cent.
	s.Set("llm.price", `{"input_per_mtok": 0, "output_per_mtok": 100}`, "llm.max_output_tokens", "100", "skills.dev-cycle.cost_limit_usd", "0.03",
		"setup_command", `"true"`, "safety.enable_auto_merge", "false", "safety.first_cycle_observe_only", "false", "saturation.auto_halt", "false")
	require.NoError(t, store.WriteFile(config.SettingsPath(s.Dir), []byte("[permissions]\ndefault_mode = 'allow'\n[[permissions.rules]]\ntool = 'Bash'\naction = 'ask'\n")))
	s.Ooda("task", "Move to the new requirements")
	s.Up()
	s.asking(0, 0)
	b.open(s.link("on-call"))
	b.follow("Review")

	var answered string
	next := func(kind state.ApprovalKind, texts ...string) {
		t.Helper()
		question := s.Await("the change asks again", func(now *state.State) bool {
			c := now.Changes[0]
			return c.Asking() && c.Idle() && c.Approval.ID != answered
		}).Changes[0].Approval
		require.Equal(t, kind, question.Kind, question.Summary)
		answered = question.ID
		b.reload()
		b.shows(texts...)
		b.inspect("question-" + string(kind))
	}
	next(state.ApproveTool, "echo one\nuname")
	b.click("Refuse the call…")
	b.fill("Why?", "One command at a time")
	assert.Equal(t, "200", b.ask(`String(document.getElementById("reason").maxLength)`), "no more of a reason is kept")
	b.follow("Refuse the call")
	next(state.ApproveTool, "echo two", "on-call rejected a tool call", "One command at a time")
	b.follow("Approve the call")
	next(state.ApproveBudget, "Spend up to $0.03 more?")
	b.follow("Approve the spend")
	next(state.ApproveSetup, "+new")
	b.follow("Approve setup")
	next(state.ApprovePush, "+on: push")
	b.follow("Approve the push")
	next(state.ApproveMerge)
	b.follow("Approve and merge")
	assert.Equal(t, state.Merged, s.ended(0).Outcome)
}

func TestTheQueueIsSteeredInChromium(t *testing.T) {
	chromium(t)
	t.Parallel()
	s, b := newShop(t), newTab(t, desktop)
	s.Set("progressive_complexity.current_level", "2", "on_red", `"fix"`)
	s.Up()
	fix := s.Await("a fix is queued", func(now *state.State) bool {
		return len(now.Actions) > 0 && now.Running == nil && now.Search == nil
	}).Actions[0]
	b.open(s.link("on-call"))

	b.press("Drop", 2) // as if the first click had dropped the row above
	b.follow("Work on it")
	b.shows("Approved " + fix.ID)
	assert.NotContains(t, b.text(), "Work on it")

	b.follow("Drop")
	dropped := s.Await("the fix is dropped", func(now *state.State) bool { return now.Actions[0].Status == state.Dropped }).Actions[0]
	assert.Equal(t, "on-call", dropped.AnsweredBy)
	b.inspect("dropped")
}
