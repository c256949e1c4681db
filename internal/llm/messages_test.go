package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func claude(server *llmtest.Server) config.LLM {
	cfg := priced(server.LLM())
	cfg.API = config.APIMessages
	return cfg
}

func thought(turn int) llmtest.Reply {
	return llmtest.Status(200, fmt.Sprintf(`{"stop_reason":"tool_use","content":[{"type":"thinking","thinking":"a < b","signature":"sig-%d."},
		{"type":"tool_use","id":"toolu_%[1]d","name":"Bash","input":{"command":"step %[1]d"}}],"usage":{"input_tokens":9,"output_tokens":1}}`, turn))
}

func TestAMessagesRequest(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "not-for-this-server")
	server := inOrder(t, thought(1), llmtest.Say("ok"))
	cfg := claude(server)
	cfg.BaseURL, cfg.ReasoningEffort = strings.TrimSuffix(cfg.BaseURL, "v1"), "low"
	cfg.ContextTokens, cfg.MaxOutputTokens = 200_000, 32_000 // more than the SDK sends unstreamed by default
	c := begin(t, cfg)
	require.NoError(t, c.client.Ping(t.Context()))
	c.turn(1, "a.go")
	require.NoError(t, c.Tell(2, "hint", "Hurry."))
	c.turn(2, "")
	assert.Empty(t, lastRequest(server).Header.Get("X-Api-Key"))
	assert.JSONEq(t, `{"model":"scripted","max_tokens":32000,"thinking":{"type":"adaptive"},"output_config":{"effort":"low"},
		"system":[{"type":"text","text":"You mend code.","cache_control":{"type":"ephemeral"}}],
		"tools":[{"name":"Bash","description":"Run a command.","input_schema":`+string(bash.Schema)+`}],
		"messages":[
			{"role":"user","content":[{"type":"text","text":"Mend the test."}]},
			{"role":"assistant","content":[{"type":"thinking","thinking":"a < b","signature":"sig-1."},
				{"type":"tool_use","id":"toolu_1","name":"Bash","input":{"command":"step 1"}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_1","content":"a.go"},
				{"type":"text","text":"Hurry.","cache_control":{"type":"ephemeral"}}]}]}`, lastRequest(server).Body)
}

func TestCacheReadsAndWritesAreBookedBesideTheInput(t *testing.T) {
	reply := func(usage string) llmtest.Reply {
		return llmtest.Status(200, `{"stop_reason":"end_turn","content":[],"usage":`+usage+`}`)
	}
	c := begin(t, claude(inOrder(t, reply(`{"input_tokens":10,"cache_read_input_tokens":1000,"cache_creation_input_tokens":100,"output_tokens":1}`))))
	c.turn(1, "")
	assert.Equal(t, llm.Usage{Calls: 1, InputTokens: 1110, CachedTokens: 1000, OutputTokens: 1, Cost: units.Money(10*4 + 1000 + 100*5 + 20)}, c.usage())

	for _, usage := range []string{`null`, `{"input_tokens":10}`, `{"input_tokens":10,"cache_read_input_tokens":-5,"output_tokens":1}`} {
		cfg := claude(inOrder(t, reply(usage)))
		c := begin(t, cfg)
		reserved := c.worstCase(1, cfg)
		c.turn(1, "")
		assert.Equal(t, reserved, c.usage().Cost, usage)
	}
}

func TestThinkingGoesBackOnlyAfterThePromptThatItWasSignedWith(t *testing.T) {
	turn := 0
	server := llmtest.Func(t, func(llmtest.Request) llmtest.Reply { turn++; return thought(turn) })
	c := begin(t, claude(server))
	since := 1 // the first turn of the present prefix
	for n := 1; n <= 14; n++ {
		c.turn(n, strings.Repeat("x", 12_000))
		r := lastRequest(server)
		if n > 1 && r.Brief() != server.Requests()[n-2].Brief() {
			since = n
		}
		for earlier := 1; earlier < n; earlier++ {
			assert.Equal(t, earlier >= since, strings.Contains(r.Body, fmt.Sprintf("sig-%d.", earlier)), "turn %d in request %d", earlier, n)
		}
	}
	assert.Greater(t, since, 1)
}

func TestARefusalOnMessagesDoesNotEndTheWork(t *testing.T) {
	server := inOrder(t, llmtest.Status(200, `{"stop_reason":"refusal","content":[{"type":"thinking","thinking":"hm","signature":"s"}]}`), llmtest.Say("ok"))
	c := begin(t, claude(server))
	assert.True(t, c.turn(1, "").Unfinished)
	c.turn(2, "")
	assert.NotContains(t, lastRequest(server).Body, "thinking")
}

func TestClaudeIsMarkedForTheCacheThroughARouter(t *testing.T) {
	for model, marks := range map[string]int{"anthropic/claude": 2, "other/model": 0} {
		server := llmtest.New(t, run("ls"), run("pwd"), refusal(400, "unknown field cache_control"), llmtest.Say("ok"))
		cfg := server.LLM()
		cfg.Model = model
		c := begin(t, cfg)
		c.turn(1, "a.go")
		c.turn(2, "/")
		require.Equal(t, marks, strings.Count(lastRequest(server).Body, "cache_control"))
		if marks > 0 {
			assert.JSONEq(t, `{"role":"tool","tool_call_id":"call_1_0","content":[{"type":"text","text":"a.go","cache_control":{"type":"ephemeral"}}]}`,
				string(field[[]json.RawMessage](t, lastRequest(server), "messages")[3]))
		}
		c.turn(3, "")
		assert.NotContains(t, lastRequest(server).Body, "cache_control", "not once the server has refused them")
	}
}

func TestAnotherModelsCallsAreSentAsTheNewOneDemands(t *testing.T) {
	for want, change := range map[string]func(*config.LLM){
		"skip_thought_signature_validator": func(cfg *config.LLM) { cfg.Model = "gemini-3-pro" },
		`"reasoning_content":" "`:          func(cfg *config.LLM) { cfg.Model = "deepseek-reasoner" },
		`"tool_use_id":"functions_Bash_0"`: func(cfg *config.LLM) { cfg.API = config.APIMessages },
	} {
		server := inOrder(t, raw(`{"tool_calls":[{"id":"functions.Bash:0","function":{"name":"Bash"}}]}`), llmtest.Say("ok"))
		cfg := server.LLM()
		c := begin(t, cfg)
		c.turn(1, "ok")
		change(&cfg)
		c.configure(cfg)
		c.turn(2, "")
		assert.Contains(t, lastRequest(server).Body, want)
	}
}
