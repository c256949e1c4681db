package llm_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func priced(cfg config.LLM) config.LLM {
	cfg.Price = &config.Price{Input: 4 * units.Dollar, CachedInput: units.Dollar, CacheWrite: 5 * units.Dollar, Output: 20 * units.Dollar}
	return cfg
}

func TestWhatIsBooked(t *testing.T) {
	const reserved = -1
	usage := func(usage string) llmtest.Reply {
		return llmtest.Status(200, `{"choices":[{"message":{"content":"hi"}}]`+usage+`}`)
	}
	for name, tc := range map[string]struct {
		reply llmtest.Reply
		want  units.Money
		fails bool
	}{
		"reported":           {reply: llmtest.Say("hi").Using(1000, 0, 10), want: 4200},
		"cached":             {reply: llmtest.Say("hi").Using(1000, 800, 10), want: 1800},
		"more cached":        {reply: llmtest.Say("hi").Using(1000, 5000, 10), want: 1200},
		"cache writes":       {reply: usage(`,"usage":{"prompt_tokens":100,"completion_tokens":0,"prompt_tokens_details":{"cache_write_tokens":100}}`), want: 500},
		"a gateway's writes": {reply: usage(`,"usage":{"prompt_tokens":100,"completion_tokens":0,"cache_creation_input_tokens":100}`), want: 500},
		"a lower cost":       {reply: usage(`,"usage":{"prompt_tokens":100,"completion_tokens":0,"cost":0.0001}`), want: 400},
		"a cost as text":     {reply: usage(`,"usage":{"prompt_tokens":100,"completion_tokens":0,"cost":"0.0010001"}`), want: 1001},
		"an unreadable cost": {reply: usage(`,"usage":{"prompt_tokens":100,"completion_tokens":0,"cost":{}}`), want: 400},
		"only a cost":        {reply: usage(`,"usage":{"cost":3}`), want: 3 * units.Dollar},
		"reasoning, once":    {reply: usage(`,"usage":{"prompt_tokens":1,"completion_tokens":10,"total_tokens":11,"completion_tokens_details":{"reasoning_tokens":9}}`), want: 204},
		"only in the total":  {reply: usage(`,"usage":{"prompt_tokens":1,"completion_tokens":1,"total_tokens":11}`), want: 204},
		"missing":            {reply: usage(``), want: reserved},
		"null":               {reply: usage(`,"usage":null`), want: reserved},
		"zeros":              {reply: llmtest.Say("hi").Using(0, 0, 0), want: reserved},
		"half of it":         {reply: usage(`,"usage":{"prompt_tokens":5}`), want: reserved},
		"negative":           {reply: llmtest.Say("hi").Using(10, 0, -1000), want: reserved},
		"overflowing":        {reply: llmtest.Say("hi").Using(1<<62, 0, 1), want: reserved},
		"not numbers":        {reply: usage(`,"usage":{"prompt_tokens":"many"}`), want: reserved},
		"broken connection":  {reply: llmtest.Drop(), want: reserved, fails: true},
		"cut-off body":       {reply: llmtest.Status(200, `{"choi`), want: reserved, fails: true},
		"endless body":       {reply: llmtest.Status(200, strings.Repeat(" ", 17<<20)), want: reserved, fails: true},
		"error with usage":   {reply: llmtest.Status(200, `{"error":{"code":502},"usage":{"prompt_tokens":5,"completion_tokens":0}}`), want: 20, fails: true},
		"HTTP error":         {reply: llmtest.Status(503, ""), want: 0, fails: true},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := priced(llmtest.New(t, tc.reply).LLM())
			c := begin(t, cfg)
			if tc.want == reserved {
				tc.want = c.worstCase(1, cfg)
			}
			_, err := c.try(1, plenty)
			assert.Equal(t, tc.fails, err != nil, "%v", err)
			assert.Equal(t, tc.want, c.usage().Cost)
		})
	}
}

func TestTheHigherOfOurPriceAndTheProvidersIsBooked(t *testing.T) {
	for api, body := range map[string]string{
		config.APIChat: `{"choices":[{"message":{"content":"hi"}}],` +
			`"usage":{"prompt_tokens":2000,"completion_tokens":200,"prompt_tokens_details":{"cache_write_tokens":2000}%s}}`,
		config.APIResponses: `{"status":"completed","output":[],` +
			`"usage":{"input_tokens":2000,"output_tokens":200,"input_tokens_details":{"cache_write_tokens":2000}%s}}`,
	} {
		for cost, want := range map[string]units.Money{`,"cost":0.011`: 11_000, `,"cost":0.009`: 10_500, ``: 10_500} {
			cfg := llmtest.New(t, llmtest.Status(200, fmt.Sprintf(body, cost))).LLM()
			cfg.API, cfg.Price = api, loadLLM(t, `{"llm":{"price":{"input_per_mtok":3,"output_per_mtok":15}}}`).Price
			c := begin(t, cfg)
			c.turn(1, "")
			assert.Equal(t, want, c.usage().Cost, api+cost)
		}
	}
}

func TestTheLimitHoldsWhenTheConfiguredPriceIsTooLow(t *testing.T) {
	cfg := inOrder(t, llmtest.Status(200, `{"choices":[{"message":{"content":"hi"}}],"usage":{"prompt_tokens":9,"completion_tokens":1,"cost":0.04}}`)).LLM()
	cfg.Price = &config.Price{}
	c := begin(t, cfg)
	for turn, need := range []units.Money{0, 0, units.USD(0.04)} {
		reply, err := c.try(turn+1, units.USD(0.10))
		require.NoError(t, err)
		assert.Equal(t, need, reply.Need)
	}
	assert.Equal(t, units.USD(0.08), c.usage().Cost)
}

func TestTheLimitHoldsBeforeTheFact(t *testing.T) {
	server := llmtest.New(t, run("ls"), llmtest.Say("Done."))
	c := begin(t, priced(server.LLM()))
	c.turn(1, "a.go")
	need, spent := c.reservation(2), c.usage().Cost
	assert.Greater(t, need, units.Money(1024*20+1000*5), "the least output, and the input at its dearest price")
	assert.Less(t, need, units.Money(1024*20+1400*5), "what the server has counted is not counted in bytes")

	reply, err := c.try(2, spent+need-1)
	require.NoError(t, err)
	assert.Equal(t, llm.Reply{Need: need}, reply)
	assert.Len(t, server.Requests(), 1)

	reply, err = c.try(2, spent+need)
	require.NoError(t, err)
	assert.Equal(t, llm.Reply{Text: "Done."}, reply)

	require.NoError(t, second(c.try(3, c.usage().Cost+c.reservation(3)+500*20+19)))
	assert.Equal(t, []int{4096, 1024, 1524}, outputLimits(t, server), "the output limit is what the money buys")
}

func TestALargeReadFitsTheDefaultCap(t *testing.T) {
	server := llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		return run(fmt.Sprint("step ", r.Turn)).Using(1000+len(r.Body)/4, 0, 100)
	})
	cfg := server.LLM()
	cfg.Price = loadLLM(t, `{"llm":{"price":{"input_per_mtok":3,"output_per_mtok":15}}}`).Price
	c := begin(t, cfg)
	for turn, result := range []string{strings.Repeat("    total = price * count\n", 480), "Edited.", "ok", ""} {
		reply, err := c.try(turn+1, units.USD(0.10))
		require.NoError(t, err)
		require.Zero(t, reply.Need)
		require.NoError(t, c.SaveResult(turn+1, 0, llm.Result{Text: result}))
	}
	assert.Less(t, c.usage().Cost, units.USD(0.10))
}

func TestOnlyWordsAreReservedAtLessThanATokenAByte(t *testing.T) {
	cfg := llmtest.New(t).LLM()
	cfg.Price = &config.Price{Input: units.Dollar}
	reserved := func(brief string) units.Money { return beginWith(t, cfg, "", "."+brief).reservation(1) }
	for text, want := range map[string]units.Money{"1234567890": 10, "日本語": 9, "qzXJ+k7/Zw": 10, "return value": 8} {
		assert.Equal(t, want, reserved(text)-reserved(""), text)
	}
}

func TestAReplyThatACapCutOffIsNoFailure(t *testing.T) {
	c := begin(t, priced(inOrder(t, cutOff()).LLM()))
	for turn := 1; turn <= 4; turn++ {
		reply, err := c.try(turn, c.usage().Cost+c.reservation(turn))
		require.NoError(t, err)
		assert.Equal(t, llm.Reply{Text: "Next I will", Unfinished: true}, reply)
	}
}

func TestAFreeModelNeedsNoMoney(t *testing.T) {
	cfg := llmtest.New(t).LLM()
	cfg.Price = &config.Price{}
	reply, err := begin(t, cfg).try(1, 0)
	require.NoError(t, err)
	assert.Equal(t, llm.Reply{Text: "Done."}, reply)
}

// The server bills a token for each byte of text and the whole output, and loses some replies.
func TestSpendNeverPassesTheLimit(t *testing.T) {
	for seed := range uint64(12) {
		dice, serverDice := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
		server := llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
			input := 500
			for _, m := range r.Messages {
				input += len(m.Text) + 20
			}
			reply := run(fmt.Sprint("step ", r.Turn)).Using(input, 0, field[int](t, r, "max_tokens"))
			return []llmtest.Reply{reply, reply, reply, llmtest.Drop(), llmtest.Status(503, "")}[serverDice.IntN(5)]
		})
		cfg := server.LLM()
		cfg.ContextTokens, cfg.MaxOutputTokens = 6000, 3000
		cfg.Price = &config.Price{Input: units.USD(3.3), Output: units.USD(7.7)}
		c, limit := begin(t, cfg), units.Money(dice.IntN(400_000))
		for turn := 1; ; {
			before := c.usage().Cost
			reply, err := c.try(turn, limit)
			require.LessOrEqual(t, c.usage().Cost, limit, "seed %d", seed)
			require.GreaterOrEqual(t, c.usage().Cost, before)
			if reply.Need > 0 {
				break
			}
			if err == nil {
				require.NoError(t, c.SaveResult(turn, 0, llm.Result{Text: strings.Repeat("é", dice.IntN(2000))}))
				turn++
			}
		}
	}
}

func TestAnAbandonedCallIsBookedAtItsReservation(t *testing.T) {
	t.Run("cancelled", func(t *testing.T) {
		gate := llmtest.NewGate()
		cfg := priced(llmtest.New(t, llmtest.Say("late").After(gate)).LLM())
		c := begin(t, cfg)
		need := c.worstCase(1, cfg)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-gate.Reached(); cancel() }()
		assert.ErrorIs(t, second(c.Ask(ctx, c.client, 1, plenty)), context.Canceled)
		assert.Equal(t, need, c.usage().Cost)
	})
	t.Run("timed out", func(t *testing.T) {
		cfg := priced(llmtest.New(t, llmtest.Say("late").After(llmtest.NewGate())).LLM())
		cfg.Timeout = 1
		c := begin(t, cfg)
		need := c.worstCase(1, cfg)
		_, err := c.try(1, plenty)
		var wait *fault.Wait
		require.ErrorAs(t, err, &wait)
		assert.Greater(t, wait.After, 5*time.Second, "an activity would retry a shorter wait unseen")
		assert.ErrorContains(t, err, "llm.timeout_seconds")
		assert.Equal(t, need, c.usage().Cost)
	})
}

func TestAKilledWorkerLeavesItsReservationAndNoLock(t *testing.T) {
	const dirVar, urlVar = "LLM_TEST_WORKER_DIR", "LLM_TEST_WORKER_URL"
	if dir := os.Getenv(dirVar); dir != "" {
		c := &talk{t: t, dir: dir}
		c.configure((&llmtest.Server{URL: os.Getenv(urlVar)}).LLM())
		_, _ = c.try(1, c.reservation(1))
		return
	}
	gate := llmtest.NewGate()
	server := llmtest.New(t, llmtest.Say("at last").After(gate))
	c := begin(t, server.LLM())
	need := c.reservation(1)

	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), dirVar+"="+c.dir, urlVar+"="+server.URL)
	require.NoError(t, worker.Start())
	<-gate.Reached()
	require.NoError(t, worker.Process.Kill())
	require.Error(t, worker.Wait())
	gate.Release()

	assert.Equal(t, "at last", c.turn(1, "").Text)
	assert.Equal(t, need+llmtest.CallCost, c.usage().Cost)
}

func TestCallsFor(t *testing.T) {
	cfg := config.Default().LLM
	assert.Zero(t, llm.CallsFor(cfg, plenty), "no price")
	cfg.Price = &config.Price{}
	assert.Equal(t, cfg.MaxTurns, llm.CallsFor(cfg, 0), "free")
	cfg = priced(cfg)
	assert.Zero(t, llm.CallsFor(cfg, units.USD(0.05)), "a call costs far less, but its reservation does not fit")
	assert.Equal(t, 7, llm.CallsFor(cfg, units.USD(0.20)))
	assert.Equal(t, cfg.MaxTurns, llm.CallsFor(cfg, plenty))
}
