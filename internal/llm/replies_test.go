package llm_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestSloppyCallsAreMended(t *testing.T) {
	cases := []struct{ call, arguments, invalid string }{
		{call: `{"id":"","function":{"name":"Bash","arguments":""}}`, arguments: `{}`},
		{call: `{"id":"","function":{"name":"Bash","arguments":null}}`, arguments: `{}`},
		{call: `{"id":"a","function":{"name":"Bash","arguments":" null "}}`, arguments: `{}`},
		{call: `{"id":"a","function":{"name":"Bash","arguments":{"command": "ls"}}}`, arguments: `{"command":"ls"}`},
		{call: `{"id":"t00001c05","function":{"name":"Bash"}}`, arguments: `{}`},
		{call: `{"function":{"name":"Bash","arguments":"{\"command\": \"l"}}`, arguments: `{}`, invalid: "not a JSON object"},
		{call: `{"id":7,"function":{"name":"Bash","arguments":"[1]"}}`, arguments: `{}`, invalid: "not a JSON object"},
		{call: `null`, arguments: `{}`, invalid: "names no tool"},
	}
	var calls []json.RawMessage
	for _, tc := range cases {
		calls = append(calls, json.RawMessage(tc.call))
	}
	list, err := json.Marshal(calls)
	require.NoError(t, err)
	c := begin(t, inOrder(t, raw(`{"content":null,"tool_calls":`+string(list)+`}`)).LLM())

	ids := map[string]bool{"": true}
	for turn := 1; turn <= 3; turn++ {
		require.Equal(t, len(cases), c.turn(turn, "ok").Calls)
		for i, tc := range cases {
			call := c.call(turn, i)
			assert.Equal(t, tc.arguments, string(call.Arguments), tc.call)
			assert.Equal(t, tc.invalid == "", call.Invalid == "", tc.call)
			assert.Contains(t, call.Invalid, tc.invalid)
			assert.False(t, ids[call.ID], "id %q", call.ID)
			ids[call.ID] = true
		}
	}
}

func TestNothingRunsFromACutOffReply(t *testing.T) {
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		cut := run("ls").And("Bash", `{"command": "rm`)
		cut.CutOff = true
		c := begin(t, of(llmtest.New(t, cut)))
		assert.Equal(t, llm.Reply{Calls: 2, Unfinished: true}, c.turn(1, "refused"))
		for i := range 2 {
			assert.Contains(t, c.call(1, i).Invalid, "output limit")
		}
		c.turn(2, "")
	})
}

func TestAProvidersOwnFieldsGoBackToItAlone(t *testing.T) {
	const message = `{"role":"assistant","content":"a < b","reasoning_content":"hm","reasoning_details":[{"data":"x","n":12345678901234567890}],
		"tool_calls":[{"id":"c1","type":"function","function":{"name":"Bash","arguments":"{}"},"extra_content":{"google":{"thought_signature":"sig"}}}]}`
	server := inOrder(t, raw(message), llmtest.Say("ok"))
	c := begin(t, server.LLM())
	c.turn(1, "ok")
	c.turn(2, "")
	assert.JSONEq(t, message, string(field[[]json.RawMessage](t, lastRequest(server), "messages")[2]))
	assert.Contains(t, lastRequest(server).Body, "12345678901234567890")

	for i, api := range []string{config.APIChat, config.APIResponses} {
		cfg := server.LLM()
		cfg.Model, cfg.API = "another", api
		c.configure(cfg)
		c.turn(3+i, "")
		assert.NotContains(t, lastRequest(server).Body, "reasoning_")
		assert.Equal(t, "a < b", lastRequest(server).Messages[2].Text)
	}
}

func TestResponsesKeepNoStateOnTheServer(t *testing.T) {
	const (
		reasoning = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"opaque=="}`
		call      = `{"type":"function_call","id":"fc_1","call_id":"c1","name":"Bash","arguments":"{}"}`
		dangling  = `{"type":"reasoning","id":"rs_dangling"}`
	)
	server := inOrder(t,
		llmtest.Status(200, `{"status":"completed","error":null,"output":[`+reasoning+`,`+call+`]}`),
		llmtest.Status(200, `{"status":"incomplete","output":[`+dangling+`]}`),
		llmtest.Say("ok").Using(100, 60, 5))
	cfg := server.LLM()
	cfg.API, cfg.ReasoningEffort = config.APIResponses, "low"
	c := begin(t, cfg)
	c.turn(1, "out")
	assert.Equal(t, llm.Reply{Unfinished: true}, c.turn(2, ""))
	c.turn(3, "")

	r := lastRequest(server)
	input := field[[]json.RawMessage](t, r, "input")
	assert.JSONEq(t, reasoning, string(input[2]))
	assert.JSONEq(t, call, string(input[3]))
	assert.JSONEq(t, `{"type":"function_call_output","call_id":"c1","output":"out"}`, string(input[4]))
	assert.NotContains(t, r.Body, "rs_dangling")
	for _, want := range []string{`"store":false`, `"strict":false`, `"reasoning.encrypted_content"`, `"effort":"low"`, `"max_output_tokens":8192`} {
		assert.Contains(t, r.Body, want)
	}
	assert.Equal(t, 60, c.usage().CachedTokens)
}

func TestTextComesInManyForms(t *testing.T) {
	for _, message := range []string{
		`{"content":"No.","tool_calls":[]}`,
		`{"content":[{"type":"text","text":"N"},{"type":"text","text":"o."}]}`,
		`{"content":null,"refusal":"No."}`,
	} {
		server := inOrder(t, raw(message))
		c := begin(t, server.LLM())
		assert.Equal(t, "No.", c.turn(1, "").Text)
		c.turn(2, "")
		assert.NotContains(t, lastRequest(server).Body, "tool_calls")
	}
}
