package meter_test

import (
	"bufio"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/meter/standin"
)

const streamed = `, "stream": true`

// leastReserved is the output alone of a call with the default limit.
const leastReserved units.Money = 2 * 4096

func TestEachFormatIsClampedAndBookedFromItsReply(t *testing.T) {
	for route, limitField := range map[string]string{messages: "max_tokens", responses: "max_output_tokens", chat: "max_tokens"} {
		for _, stream := range []string{"", streamed} {
			r := newRig(t, plenty, answers)
			status, text := r.ask(route, hello(route, stream+`, "max_completion_tokens": 128000`))
			assert.Equal(t, http.StatusOK, status)
			assert.Contains(t, text, "Yes.")
			assert.Equal(t, llm.Usage{Calls: 1, InputTokens: 300, CachedTokens: 100, OutputTokens: 50, Cost: answerCost}, r.booked(), route+stream)

			bodies, headers := r.forwarded()
			assert.EqualValues(t, 4096, gjson.Get(bodies[0], limitField).Int())
			assert.NotContains(t, bodies[0], "128000")
			assert.Equal(t, "Bearer "+realKey, headers[0].Get("Authorization"))
			assert.Equal(t, route == chat && stream != "", gjson.Get(bodies[0], "stream_options.include_usage").Bool())
		}
	}
}

func TestWhatIsRefusedReachesNoProvider(t *testing.T) {
	with := func(block string) string {
		return `{"model": "ours", "messages": [{"role": "user", "content": [` + block + `]}]}`
	}
	r := newRig(t, plenty, answers)
	for why, c := range map[string]struct{ route, body string }{
		"another model":          {chat, `{"model": "dearer", "messages": []}`},
		"no model":               {chat, `{"messages": []}`},
		"the model twice":        {chat, `{"model": "dearer", "model": "ours", "messages": []}`},
		"fallback models":        {chat, hello(chat, `, "models": ["dearer"]`)},
		"several replies":        {chat, hello(chat, `, "n": 50`)},
		"a search":               {chat, hello(chat, `, "web_search_options": {}`)},
		"the provider's tool":    {messages, hello(messages, `, "tools": [{"type": "web_search_20250305", "name": "web_search"}]`)},
		"a tool of two types":    {responses, hello(responses, `, "tools": [{"Type": "web_search", "type": "function"}]`)},
		"a tool in a namespace":  {responses, hello(responses, `, "tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]`)},
		"a tool among the input": {responses, `{"model": "ours", "input": [{"type": "additional_tools", "tools": [{"type": "code_interpreter"}]}]}`},
		"remote MCP":             {messages, hello(messages, `, "mcp_servers": [{"name": "x"}]`)},
		"a stored response":      {responses, hello(responses, `, "previous_response_id": "resp_1"`)},
		"a stored item":          {responses, `{"model": "ours", "input": [{"id": "msg_1"}]}`},
		"the background":         {responses, hello(responses, `, "background": true`)},
		"compaction":             {messages, hello(messages, `, "context_management": {"edits": [{"type": "compact_20260112"}]}`)},
		"an image to fetch":      {chat, with(`{"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}`)},
		"a document in a result": {messages, with(`{"type": "tool_result", "content": [{"type": "document"}]}`)},
		"a dearer cache":         {messages, with(`{"type": "text", "text": "x", "cache_control": {"type": "ephemeral", "ttl": "1h"}}`)},
		"no JSON":                {chat, `{"model": "ours"`},
		"no list":                {chat, `{"model": "ours"}`},
		"another route":          {"/v1/files", hello(chat, "")},
		"a way round":            {chat + "/../../files", hello(chat, "")},
	} {
		status, text := r.ask(c.route, c.body)
		assert.Contains(t, []int{http.StatusBadRequest, http.StatusNotFound}, status, why)
		assert.Contains(t, gjson.Get(text, "error.message").Str, r.Status().Refusal, why)
	}
	status, _ := r.ask(chat, hello(chat, ""), "Authorization", "Bearer "+realKey)
	assert.Equal(t, http.StatusUnauthorized, status)
	assert.Zero(t, r.booked())
	status, _ = r.ask(chat, hello(chat, ""))
	assert.NotEqual(t, http.StatusOK, status, "the token has ended with its run")
	bodies, _ := r.forwarded()
	assert.Empty(t, bodies)
}

func TestOnlyKnownFieldsAndHeadersAreForwarded(t *testing.T) {
	r := newRig(t, plenty, answers, func(cfg *config.LLM) { cfg.API = config.APIMessages })
	const schema = `{"z": 1, "a": 2}`
	r.ask(messages, hello(messages, `, "service_tier": "priority", "speed": "fast", "max_tokens": 32000,
		"thinking": {"type": "enabled", "budget_tokens": 31999}, "tools": [{"name": "Bash", "input_schema": `+schema+`}]`),
		"X-Api-Key", r.Token(), "Anthropic-Beta", "context-1m-2025-08-07,effort-2025-11-24", "Openai-Project", "another")
	bodies, headers := r.forwarded()
	require.Len(t, bodies, 1)
	assert.Equal(t, `["max_tokens","messages","model","thinking","tools"]`, gjson.Get(bodies[0], "@keys").Raw)
	assert.EqualValues(t, 2048, gjson.Get(bodies[0], "thinking.budget_tokens").Int())
	assert.Contains(t, bodies[0], schema)
	assert.Equal(t, realKey, headers[0].Get("X-Api-Key"))
	assert.Equal(t, "effort-2025-11-24", headers[0].Get("Anthropic-Beta"))
	assert.NotContains(t, fmt.Sprint(headers[0]), "another")
	assert.NotContains(t, fmt.Sprint(headers[0]), r.Token())
}

func TestSecretsThatAToolHasReadAreMasked(t *testing.T) {
	secret := "ghp_" + "Xk3vT9qLm2Zr7YbN4cWd8HsJ1uPf6GaE0oRi"
	r := newRig(t, plenty, answers)
	for range 2 { // the second time, from memory
		r.ask(chat, `{"model": "ours", "messages": [{"role": "tool", "content": "token = `+secret+`"}]}`)
	}
	r.ask(responses, `{"model": "ours", "input": [{"type": "function_call_output", "output": "`+secret+`"}]}`)
	r.ask(responses, `{"model": "ours", "input": "`+secret+`"}`)
	r.ask(chat, `{"model": "ours", "messages": [{"role": "system", "content": "`+secret+`"}, {"role": "developer", "content": "`+secret+`"}]}`)
	r.ask(responses, hello(responses, `, "instructions": "`+secret+`"`))
	r.ask(messages, `{"model": "ours", "messages": [], "system": [{"type": "text", "text": "`+secret+`"}]}`)
	bodies, _ := r.forwarded()
	require.Len(t, bodies, 7)
	for _, body := range bodies {
		assert.True(t, gjson.Valid(body), body)
		assert.NotContains(t, body, secret)
		assert.Contains(t, body, "[[redacted]]")
	}
}

func TestTheCapHoldsUnderParallelRequestsAndCutStreams(t *testing.T) {
	const limit = 50_000
	var counted atomic.Int64
	r := newRig(t, limit, standin.Handler(func(body string) standin.Reply { // as dear as a reply can be
		reply := standin.Reply{Input: len(body), Output: int(gjson.Get(body, "max_tokens").Int())}
		counted.Add(int64(reply.Input + 2*reply.Output))
		return reply
	}))
	var all sync.WaitGroup
	for i := range 60 {
		all.Go(func() {
			if i%2 == 0 {
				r.ask(chat, hello(chat, streamed))
			} else if reply, err := r.open(r.url()+chat, hello(chat, streamed)); err == nil {
				_ = reply.Body.Close()
			}
		})
	}
	all.Wait()
	status, _ := r.ask(chat, hello(chat, ""))
	assert.Equal(t, http.StatusPaymentRequired, status)
	assert.ErrorAs(t, r.Status().Stop, new(*llm.CapError))
	booked := r.booked().Cost
	assert.LessOrEqual(t, units.Money(counted.Load()), booked)
	assert.LessOrEqual(t, booked, units.Money(limit))
	assert.Greater(t, booked, limit-leastReserved, "the last call's output has shrunk to what was left")
}

func TestAnImageIsReservedAtMoreThanItsBytes(t *testing.T) {
	r := newRig(t, 20_000, answers)
	status, _ := r.ask(chat, `{"model": "ours", "messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]}]}`)
	assert.Equal(t, http.StatusPaymentRequired, status)
}

func TestAStreamIsNotHeldBackAndACutOneStandsAtItsReservation(t *testing.T) {
	for route, first := range map[string]string{
		messages:  `{"type":"message_start","message":{"usage":{"input_tokens":5,"output_tokens":1}}}`,
		responses: `{"type":"response.created","response":{"usage":{"input_tokens":5,"output_tokens":1}}}`,
		chat:      `{"choices":[{"delta":{}}],"usage":{"prompt_tokens":5,"completion_tokens":1}}`,
	} {
		r := newRig(t, plenty, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			sendEvent(w, first)
			<-req.Context().Done()
		}))
		reply, err := r.open(r.url()+route, hello(route, streamed))
		require.NoError(t, err)
		line, err := bufio.NewReader(reply.Body).ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, "data: "+first+"\n", line)
		reserved := r.onDisk()
		assert.Greater(t, reserved.Cost, leastReserved)

		require.NoError(t, reply.Body.Close())
		assert.Equal(t, reserved, r.booked(), route)
		assert.NoError(t, r.Status().Failure, "the agent hung up")
	}
}

func TestAnAgentThatHangsUpAtTheLastEventIsBookedFromIt(t *testing.T) {
	r := newRig(t, plenty, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		sendEvent(w, `{"type":"response.completed","response":{"usage":{"input_tokens":5,"output_tokens":1,"cost":0.5}}}`)
		<-req.Context().Done()
	}))
	reply, err := r.open(r.url()+responses, hello(responses, streamed))
	require.NoError(t, err)
	_, err = bufio.NewReader(reply.Body).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, reply.Body.Close())
	assert.Equal(t, units.USD(0.5), r.booked().Cost, "at the provider's own figure, which is higher")
}

func TestAProvidersFailures(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("X-Echo", realKey)
			http.Error(w, "no, said to "+realKey+" or the-pro***key", code)
		}
	}
	for name, c := range map[string]struct {
		provider  http.HandlerFunc
		forwarded int // of six
		billed    bool
		kind      any
	}{
		"a bad key":     {status(http.StatusUnauthorized), 1, false, new(*fault.Final)},
		"a redirect":    {status(http.StatusTemporaryRedirect), 1, false, new(*fault.Final)},
		"a bad request": {status(http.StatusBadRequest), 5, false, new(*fault.Final)},
		"an outage":     {status(http.StatusServiceUnavailable), 5, false, new(*fault.Wait)},
		"a lost reply":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 5, true, new(*fault.Wait)},
		"an error in the stream": {func(w http.ResponseWriter, _ *http.Request) {
			sendEvent(w, `{"type":"error","error":{"message":"Overloaded"}}`)
		}, 5, true, new(*fault.Wait)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, plenty, c.provider)
			for range 6 {
				_, text := r.ask(messages, hello(messages, streamed))
				assert.NotContains(t, text, realKey)
				assert.False(t, name == "a bad key" && strings.Contains(text, "the-pro"), "not even a part of it")
			}
			booked := r.booked()
			bodies, _ := r.forwarded()
			assert.Len(t, bodies, c.forwarded)
			assert.ErrorAs(t, r.Status().Stop, c.kind)
			if c.billed {
				assert.Greater(t, booked.Cost, 5*leastReserved)
			} else {
				assert.Zero(t, booked)
			}
		})
	}
}

func TestTheOutputLimitGrowsAfterACutOffReplyAndCallsAreLimited(t *testing.T) {
	r := newRig(t, plenty, standin.Handler(func(body string) standin.Reply {
		return standin.Reply{Input: 10, Output: int(gjson.Get(body, "max_tokens").Int())}
	}), func(cfg *config.LLM) { cfg.MaxTurns = 4 })
	for range 5 {
		r.ask(chat, hello(chat, streamed))
	}
	var limits []int64
	bodies, _ := r.forwarded()
	for _, body := range bodies {
		limits = append(limits, gjson.Get(body, "max_tokens").Int())
	}
	assert.Equal(t, []int64{4096, 8192, 16384, 16384}, limits)
	assert.ErrorIs(t, r.Status().Stop, llm.ErrTooManyCalls)
}
