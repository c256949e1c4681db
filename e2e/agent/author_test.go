package agent_test

import (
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

func finishing(reply llmtest.Reply, subject, body string) llmtest.Reply {
	return reply.And("Finish", map[string]string{"subject": subject, "body": body})
}

func TestAFixIsBriefedAndLandsInItsAuthorsWords(t *testing.T) {
	t.Parallel()
	files := e2etest.Shop(e2etest.Sound)
	files["CLAUDE.md"] = "Prices are in cents.\n"
	s := newScene(t, "allow", files)
	s.Commit("cart: tidy the total", gittest.Files{"cart.sh": e2etest.Broken})
	miss := llmtest.Use("FileEdit", map[string]string{"file_path": "cart.sh", "old_string": "absent", "new_string": "x"})
	s.model = llmtest.New(t, finishing(miss, "Too early", "The edit fails."), finishing(e2etest.Fix(), "cart: add again [skip ci]", "The tidying flipped a sign.\n\nRefunds may rely on it."))
	s.Autonomous(s.model)
	s.Set("safety.first_cycle_observe_only", "false")
	s.Up()

	change := s.ended()
	require.Equal(t, state.Merged, change.Outcome, change.Reason)
	for _, part := range []string{"+" + e2etest.Broken, "-" + e2etest.Sound, "Prices are in cents.", "./: CLAUDE.md, README.md, cart.sh", "sh test.sh", "Commands run at once."} {
		assert.Contains(t, s.model.Requests()[0].Brief(), part)
	}
	assert.Contains(t, s.heard(1), "not handed in yet")
	assert.Equal(t, 2, s.turns(), "ending costs no call of its own")

	commit := s.Git("log", "-1", "--format=%B")
	assert.NotContains(t, commit, "[skip ci]")
	assert.Regexp(t, `^cart: add again \[skip ci\]\n\nThe tidying flipped a sign.\n\nRefunds may rely on it.\n\n`, strings.ReplaceAll(commit, "\u200b", ""))
	assert.Regexp(t, `^cart: add again \[skip ci\]\n.*The tidying flipped a sign`, s.Ooda("show", change.ID))
}

func TestAModelThatOnlyDescribesItsEditIsAskedToMakeIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, "allow", e2etest.Shop(e2etest.Sound))
	s.assign(llmtest.New(t, llmtest.Say("Put hello into hello.txt."), finishing(e2etest.WriteFile("hello.txt", "hello\n"), "Greet", "")))
	s.Ooda("run")
	assert.Contains(t, s.heard(1), "You called no tool")
	assert.Equal(t, state.Merged, s.ended().Outcome)
}

func TestASecondAttemptSeesTheFirstAndMayGiveUp(t *testing.T) {
	t.Parallel()
	s := newScene(t, "allow", e2etest.Shop(e2etest.Sound))
	s.assign(llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case strings.Contains(r.Brief(), "An earlier attempt"):
			return llmtest.Use("GiveUp", map[string]string{"reason": "The test asks for the opposite of the task."})
		case r.Turn == 1:
			return finishing(e2etest.WriteFile("cart.sh", e2etest.Broken), "Subtract", "As asked.")
		}
		return llmtest.Say("The test is wrong.")
	}))
	s.Ooda("run")
	first := s.ended()
	assert.Equal(t, state.Failed, first.Outcome)
	assert.Contains(t, first.Reason, "The test is wrong.")
	assert.Equal(t, 2, s.turns(), "the same feedback is not sent twice")

	s.Set("safety.min_cycle_interval_minutes", "0")
	s.Ooda("run")
	now := s.Await("the second attempt has ended", func(now *state.State) bool { return len(now.Changes) == 2 && !now.Changes[1].Open() })
	requests := s.model.Requests()
	for _, part := range []string{"+" + e2etest.Broken, "it makes tests fail", "The test is wrong"} {
		assert.Contains(t, requests[len(requests)-1].Brief(), part)
	}
	assert.Equal(t, state.Abandoned, now.Changes[1].Outcome)
	assert.Equal(t, state.GivenUp, now.Action(first.Action.ID).Status)
	assert.Contains(t, s.Ooda("status"), "The test asks for the opposite")
	s.nothingLanded()
}

func TestReviseGoesOnWithTheSameChange(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	s := newScene(t, "", e2etest.Shop(e2etest.Sound))
	s.permit("ask", "[[permissions.rules]]\ntool = \"FileWrite\"\naction = \"allow\"\n")
	s.assign(llmtest.New(t,
		e2etest.Bash("touch never.txt"),
		finishing(e2etest.WriteFile("prices.txt", "1.50\n"), "Add prices", "In dollars."),
		finishing(e2etest.WriteFile("prices.txt", "150\n"), "Add prices", "In cents."),
		finishing(llmtest.Say(""), "List the prices", "In cents."),
	), "safety.enable_auto_merge", "false")
	s.Ooda("run")
	id := s.question(state.ApproveTool).Change
	assert.Equal(t, 2, s.Try("revise", id, " ").Code)
	assert.Contains(t, s.Try("revise", "ffffffff", "Anything").All(), "no open change")

	// Under a halt and with no worker, so that the text has to outlive this process.
	s.Ooda("halt")
	assert.Contains(t, s.Ooda("revise", id, "Use no shell."), "acts after")
	s.Ooda("resume")
	s.Up()
	first := s.question(state.ApproveMerge)
	assert.Contains(t, s.heard(1), "Use no shell.")

	s.Ooda("revise", first.ID, "Use", "cents.")
	s.question(state.ApproveMerge)
	assert.Contains(t, s.heard(2), "Use cents.")
	assert.NotContains(t, s.heard(2), "Use no shell.")
	assert.Equal(t, 1, s.Try("approve", first.ID).Code, "that head is gone")

	s.Ooda("revise", id, "Only reword the subject.")
	assert.Contains(t, s.question(state.ApproveMerge).Summary, `Merge “List the prices”?`)
	s.Ooda("approve", id)
	assert.Equal(t, state.Merged, s.ended().Outcome)
	assert.Equal(t, "prices.txt", s.Git("diff", "--name-only", "HEAD^", "HEAD"))
	assert.Equal(t, "150\n", s.Read("prices.txt"))
	assert.Regexp(t, `^List the prices\n\nIn cents.\n`, s.Git("log", "-1", "--format=%B"))
	assert.Equal(t, "0.80", s.Status().Domains[state.Implementation].Confidence.String())
	assert.Contains(t, s.Ooda("show", id), "sent back by")
}
