package llm_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func endless(r llmtest.Request) llmtest.Reply { return run(fmt.Sprint("step ", r.Turn)) }

func TestTheRepeatDetector(t *testing.T) {
	same := func(int) string { return "FAIL" }
	for name, tc := range map[string]struct {
		commands      string // one letter a turn, over and over
		result        func(turn int) string
		warned, stuck int
	}{
		"one call":          {"a", same, 4, 6},
		"only times differ": {"a", func(n int) string { return fmt.Sprintf("FAIL pkg 0.0%ds", n) }, 4, 6},
		"two in turn":       {"ab", same, 7, 11},
		"three in turn":     {"abc", same, 10, 16},
		"results change":    {"a", func(n int) string { return fmt.Sprint(n, " left") }, 0, 0},
		"edits, same test":  {"atbtctdtetftgthtitjt", same, 0, 0},
		"heeds the warning": {"aaabcdefghijklmnopqr", same, 4, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
				return run(string(tc.commands[(r.Turn-1)%len(tc.commands)]))
			})
			c := begin(t, server.LLM())
			var warned, stuck int
			for turn := 1; turn <= 20 && stuck == 0; turn++ {
				if c.turn(turn, tc.result(turn)).Stuck {
					stuck = turn
				} else if strings.Contains(lastRequest(server).Last(), "repeating") {
					require.Zero(t, warned, "warned twice")
					warned = turn
				}
			}
			assert.Equal(t, tc.warned, warned)
			assert.Equal(t, tc.stuck, stuck)
			if stuck > 0 {
				assert.Len(t, server.Requests(), stuck-1)
				require.NoError(t, c.Tell(stuck, "hint", "Try b.go."))
				assert.Equal(t, llm.Reply{Calls: 1}, c.turn(stuck, ""))
			}
		})
	}
}

func TestTrimmingKeepsThePrefixAndTheTask(t *testing.T) {
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		server := llmtest.Func(t, endless)
		c := begin(t, of(server))
		require.NoError(t, c.Tell(2, "review", "Rename it."))
		for turn := 1; turn <= 60; turn++ {
			c.turn(turn, strings.Repeat("x", 4000))
		}
		requests, trims := server.Requests(), 0
		for i, r := range requests[1:] {
			if before := requests[i].Messages; len(r.Messages) < len(before) || !slices.Equal(before, r.Messages[:len(before)]) {
				trims++
			}
			assert.True(t, strings.HasPrefix(r.Brief(), "Mend the test."))
			assert.Contains(t, r.Body, "Rename it.")
		}
		assert.Contains(t, []int{3, 4}, trims)
	})
}

func TestTwoHundredLargeTurnsFit(t *testing.T) {
	t.Parallel()
	server := llmtest.Func(t, endless)
	cfg := server.LLM()
	cfg.ContextTokens = 8192
	c := begin(t, cfg)
	for turn := 1; turn <= 200; turn++ {
		c.turn(turn, "head "+strings.Repeat("✓", 20_000)+" tail")
		require.Less(t, len(lastRequest(server).Body), 3*4096+200)
	}
	assert.Regexp(t, `(?s)^head ✓+\n.*left out.*\n✓+ tail$`, lastRequest(server).Last())
	assert.Equal(t, 200*llmtest.CallCost, c.usage().Cost)
	whole, _, err := c.Result(1, 0)
	require.NoError(t, err)
	assert.Len(t, whole.Text, 60_010)
}

// The server checks that each call keeps its result.
func TestAnyTranscriptFitsTheWindow(t *testing.T) {
	t.Parallel()
	for seed := range uint64(8) {
		dice := rand.New(rand.NewPCG(seed, 0))
		text := func() string {
			piece := []string{"x", "é", "\"\n", "\x00"}[dice.IntN(4)]
			return strings.Repeat(piece, dice.IntN(1<<dice.IntN(17)))
		}
		server := llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
			reply := llmtest.Say("hm")
			for range (r.Turn + int(seed)) % 4 {
				reply = reply.And("Bash", `{}`)
			}
			return reply
		})
		cfg := server.LLM()
		cfg.ContextTokens, cfg.MaxOutputTokens = 4000+dice.IntN(8000), 500
		c := beginWith(t, cfg, "system", "brief"+text(), bash)
		for turn := 1; turn <= 20; turn++ {
			if dice.IntN(3) == 0 {
				require.NoError(t, c.Tell(turn, "note", text()))
			}
			c.turn(turn, text())
			sent := 0
			for _, m := range lastRequest(server).Messages {
				sent += len(m.Text)
			}
			require.LessOrEqual(t, sent, 3*(cfg.ContextTokens-500), "seed %d, turn %d", seed, turn)
		}
	}
}

func TestAServerWithASmallerContextIsSentLess(t *testing.T) {
	for _, complaint := range []string{
		"This model's maximum context length is 4096 tokens. Reduce the messages or max_tokens.",
		"prompt is too long: 9000 tokens > 4096 maximum",
	} {
		server := llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
			if len(r.Body) > 12_000 {
				return refusal(400, complaint)
			}
			return endless(r)
		})
		c := begin(t, server.LLM())
		refusals := 0
		for turn := 1; turn <= 10; {
			if _, err := c.try(turn, plenty); err != nil {
				require.False(t, errors.As(err, new(*fault.Final)) || errors.As(err, new(*fault.Wait)), "%v", err)
				refusals++
				require.LessOrEqual(t, refusals, 3)
				continue
			}
			require.NoError(t, c.SaveResult(turn, 0, llm.Result{Text: strings.Repeat("x", 60_000)}))
			turn++
		}
		assert.Positive(t, refusals)
		assert.Equal(t, 10*llmtest.CallCost, c.usage().Cost)
	}
}

func TestATrimKeepsTheModelsOwnDiff(t *testing.T) {
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		server := llmtest.Func(t, endless)
		c := begin(t, of(server))
		generated := "diff --git a/big b/big\n" + strings.Repeat("+generated\n", 9000)
		var edits, trims int
		c.Diff = func() ([]byte, error) {
			return fmt.Appendf(nil, "%sdiff --git a/a.go b/a.go\n+edit %d\n%[1]s", generated, edits), nil
		}
		for turn := 1; turn <= 20; turn++ {
			require.NoError(t, second(c.Ask(t.Context(), c.client, turn, plenty)))
			r := lastRequest(server)
			require.Less(t, len(r.Body), 3*32768)
			if strings.Contains(r.Brief(), "turns are left out") {
				if r.Brief() != server.Requests()[turn-2].Brief() {
					trims++
					assert.Contains(t, r.Brief(), fmt.Sprintf("b/a.go\n+edit %d\n", edits))
				}
			} else {
				assert.NotContains(t, r.Body, "diff --git")
			}
			edits++
			require.NoError(t, c.SaveResult(turn, 0, llm.Result{Text: strings.Repeat("x", 10_000)}))
		}
		assert.Contains(t, []int{3, 4}, trims, "between trims the prefix stays")
	})
}
