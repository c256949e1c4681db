package agent_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestCapsHoldBeforeEachCall(t *testing.T) {
	t.Parallel()
	var script []llmtest.Reply
	for i := range 7 {
		script = append(script, e2etest.WriteFile("count.txt", fmt.Sprintln(i)))
	}
	s := newScene(t, "allow", e2etest.Shop(e2etest.Sound))
	// Each call reserves a cent, and costs it.
	s.assign(llmtest.New(t, script...), "llm.price", `{"input_per_mtok": 0, "output_per_mtok": 100}`, "llm.max_output_tokens", "100",
		"skills.dev-cycle.cost_limit_usd", "0.02", "cost.daily_limit_usd", "0.06")
	s.Up()

	first := s.question(state.ApproveBudget)
	assert.LessOrEqual(t, len(s.model.Requests()), 2)
	assert.Contains(t, first.Summary, "Spend up to $0.02 more?")
	assert.Contains(t, first.Summary, "skills.dev-cycle.cost_limit_usd")
	s.Ooda("approve", first.ID)

	s.question(state.ApproveBudget)
	assert.Equal(t, 1, s.Try("approve", first.ID).Code, "an answer pays once")
	assert.LessOrEqual(t, len(s.model.Requests()), 4)
	s.Set("skills.dev-cycle.cost_limit_usd", "1")

	s.change("the day's money is gone", func(c *state.TrackedChange) bool {
		return c.Spent >= units.USD(0.06) && c.Wait.For == state.ForTurn && c.Idle()
	})
	status := s.Status()
	assert.Equal(t, units.USD(0.06), status.SpentToday)
	assert.Empty(t, status.Approvals)
	assert.LessOrEqual(t, len(s.model.Requests()), 6)
	s.Set("cost.daily_limit_usd", "1")

	change := s.ended()
	assert.Equal(t, state.Merged, change.Outcome)
	assert.GreaterOrEqual(t, change.Spent, units.USD(0.08))
	assert.Equal(t, change.Spent, s.Status().SpentToday)
	assert.Contains(t, s.Ooda("show", change.ID), change.Spent.String()+": ")
}

func TestAModelThatGetsNowhereIsStopped(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	for _, c := range []struct {
		name, reason, told string
		reply              llmtest.Reply
		calls              int
	}{
		{"repeating", "kept repeating", "does not exist", read("missing.txt"), 6},
		{"cut off", "llm.max_output_tokens", "cut off", llmtest.Reply{Text: "Next I will", CutOff: true, Usage: llmtest.DefaultUsage()}, 4},
		{"call as text", "template or parser", "as text", llmtest.Say(`{"name": "FileRead", "arguments": {"file_path": "half.txt"}}`), 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "allow", e2etest.Shop(e2etest.Sound))
			s.assign(llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
				if r.Turn == 1 {
					return e2etest.WriteFile("half.txt", "Half of the job.\n")
				}
				return c.reply
			}))
			s.Ooda("run")
			change := s.ended()
			assert.Contains(t, change.Reason, c.reason)
			assert.Contains(t, s.heard(2), c.told)
			assert.Equal(t, c.calls, s.turns())
			assert.Less(t, change.Spent, change.Cap)
			s.nothingLanded()
		})
	}
}

func TestHistoryStaysSmallOverTwoHundredLargeTurns(t *testing.T) {
	t.Parallel()
	testenv.NeedLong(t)
	const turns = 200
	s := newScene(t, "allow", e2etest.Shop(e2etest.Sound))
	s.assign(llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		if r.Turn > turns {
			return llmtest.Say("Done.")
		}
		return e2etest.Bash(fmt.Sprintf("seq %d %d; echo end > end.txt", 10000+r.Turn, 20000+r.Turn)) // 60 KB
	}), "llm.max_turns", "250", "skills.dev-cycle.cost_limit_usd", "5")
	s.Up()
	change := s.ended()
	require.Equal(t, state.Merged, change.Outcome, change.Reason)
	assert.Greater(t, len(s.heard(turns)), 10_000)

	total, address := 0, s.Status().Temporal.Address
	for run, more := "", true; more; more = run != "" {
		raw, events, earlier := s.history(address, "ooda/shop/change/"+change.ID, run)
		t.Logf("a run of %d events and %d bytes", events, len(raw))
		assert.Less(t, events, 1200, "Temporal's limit is 51,200")
		assert.Less(t, len(raw), 1<<20, "Temporal's limit is 50 MiB")
		total, run = total+len(raw), earlier
	}
	assert.Less(t, total, turns*6<<10, "no output is in history")
}
