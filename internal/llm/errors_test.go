package llm_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/secrets"
)

func refusal(status int, message string) llmtest.Reply {
	return llmtest.Status(status, `{"error":{"message":"`+message+`"}}`)
}

func TestConnectNamesTheKeyToSet(t *testing.T) {
	for key, spoil := range map[string]func(*config.LLM){
		"llm.model":                func(c *config.LLM) { c.Model = "" },
		"llm.price.input_per_mtok": func(c *config.LLM) { c.Price = nil },
		"llm.base_url":             func(c *config.LLM) { c.BaseURL = "localhost:11434" },
		"llm.max_output_tokens":    func(c *config.LLM) { c.MaxOutputTokens = 0 },
		"llm.api_key":              func(*config.LLM) {},
	} {
		cfg := llmtest.New(t).LLM()
		spoil(&cfg)
		_, err := connect(cfg, "two\nlines")
		assert.ErrorAs(t, err, new(*fault.Final))
		assert.ErrorContains(t, err, key)
	}
}

func TestAMissingModelIsNamedBeforeAMissingKey(t *testing.T) {
	cfg, unset := llmtest.New(t).LLM(), secrets.New(func(string) string { return "" })
	cfg.APIKey = "$KEY"
	assert.ErrorContains(t, second(llm.Connect(cfg, unset)), "KEY, which is not set")
	cfg.Model = ""
	assert.ErrorContains(t, second(llm.Connect(cfg, unset)), "set llm.model")
}

func TestErrorsAreSorted(t *testing.T) {
	cases := map[string]struct {
		reply  llmtest.Reply
		remedy string // empty for a wait
		after  time.Duration
	}{
		"timeout":          {reply: llmtest.Status(408, "")},
		"conflict":         {reply: llmtest.Status(409, "")},
		"proxy":            {reply: llmtest.Status(502, "<html>\x1b[2J"+strings.Repeat("down ", 9999))},
		"rate":             {reply: refusal(429, "slow down").Header("Retry-After", "120"), after: 2 * time.Minute},
		"rate in ms":       {reply: refusal(429, "slow down").Header("Retry-After-Ms", "1500"), after: 1500 * time.Millisecond},
		"far date":         {reply: refusal(503, "").Header("Retry-After", "Fri, 31 Dec 2999 23:59:59 GMT"), after: 24 * time.Hour},
		"nonsense wait":    {reply: refusal(503, "").Header("Retry-After", "NaN")},
		"error in a 200":   {reply: llmtest.Status(200, `{"error":{"code":502,"message":"upstream"}}`)},
		"failed choice":    {reply: llmtest.Status(200, `{"choices":[{"finish_reason":"error","message":{"content":"par"}}]}`)},
		"no choices":       {reply: llmtest.Status(200, `{"choices":[]}`)},
		"key":              {reply: refusal(401, "no"), remedy: "llm.api_key"},
		"forbidden":        {reply: refusal(403, "no"), remedy: "llm.model"},
		"credit":           {reply: refusal(402, "no"), remedy: "add credit"},
		"credit in a 200":  {reply: llmtest.Status(200, `{"error":{"code":402,"message":"no"}}`), remedy: "add credit"},
		"quota":            {reply: llmtest.Status(429, `{"error":{"message":"no","type":"insufficient_quota"}}`), remedy: "add credit"},
		"spend limit":      {reply: llmtest.Status(429, `{"error":{"message":"no","code":"project_spend_limit_exceeded"}}`), remedy: "add credit"},
		"usage limit":      {reply: refusal(400, "You have reached your specified API usage limits. You will regain access on 2030-01-01."), remedy: "account's limit"},
		"over the rate":    {reply: refusal(429, "Request too large for m on tokens per min"), remedy: "lower llm.context_tokens"},
		"context as a 500": {reply: refusal(500, "Context size has been exceeded."), remedy: "llm.context_tokens"},
		"model":            {reply: llmtest.Status(404, `{"error":"model not found"}`), remedy: "llm.base_url"},
		"redirect":         {reply: llmtest.Status(307, "").Header("Location", "/v1/responses"), remedy: "final address"},
		"web page":         {reply: llmtest.Status(200, "<html>"), remedy: "llm.base_url"},
		"no tools":         {reply: refusal(400, "does not support tools"), remedy: "can call tools"},
		"limit too high":   {reply: refusal(400, "max_tokens is too large: 4096"), remedy: "lower llm.max_output_tokens"},
		"nothing to trim":  {reply: refusal(400, "request exceeds the available context size"), remedy: "llm.context_tokens"},
	}
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		for name, tc := range cases {
			server := llmtest.New(t, tc.reply)
			_, err := begin(t, of(server)).try(1, plenty)
			require.Error(t, err, name)
			assert.Len(t, server.Requests(), 1, name)
			assert.Less(t, len(err.Error()), 700, name)
			assert.NotContains(t, err.Error(), "\x1b", name)
			if tc.remedy != "" {
				assert.ErrorAs(t, err, new(*fault.Final), name)
				assert.ErrorContains(t, err, tc.remedy, name)
				continue
			}
			var wait *fault.Wait
			require.ErrorAs(t, err, &wait, name)
			assert.Equal(t, tc.after, wait.After, name)
		}
	})
}

func TestAnOutageCostsNothing(t *testing.T) {
	server := llmtest.New(t, llmtest.Status(503, ""), llmtest.Status(503, ""), llmtest.Say("Back."))
	c := begin(t, server.LLM())
	for range 2 {
		assert.ErrorAs(t, second(c.try(1, plenty)), new(*fault.Wait))
	}
	assert.Equal(t, "Back.", c.turn(1, "").Text)
	assert.Len(t, server.Requests(), 3)
	assert.Equal(t, llm.Usage{Calls: 1, InputTokens: 1000, OutputTokens: 100, Cost: llmtest.CallCost}, c.usage())
}

func TestARefusedConnectionCostsNothing(t *testing.T) {
	gone := httptest.NewServer(http.NotFoundHandler())
	cfg := llmtest.New(t).LLM()
	cfg.BaseURL = gone.URL
	gone.Close()
	c := begin(t, cfg)
	for _, err := range []error{second(c.try(1, plenty)), c.client.Ping(t.Context())} {
		assert.ErrorAs(t, err, new(*fault.Wait))
		assert.ErrorContains(t, err, "cannot reach")
	}
	assert.Zero(t, c.usage())
}

func TestTheLimitFieldSwitchesOnce(t *testing.T) {
	const older, newer = "max_tokens", "max_completion_tokens"
	for name, tc := range map[string]struct {
		model, configured, accepted string
		want                        []string
	}{
		"to the newer":    {model: "local", accepted: newer, want: []string{older, newer, newer}},
		"refused by both": {model: "local", want: []string{older, newer}},
		"known by name":   {model: "gpt-5", accepted: newer, want: []string{newer, newer}},
		"configured":      {model: "local", configured: newer, accepted: older, want: []string{newer}},
		"never sent":      {model: "gpt-5", configured: older},
	} {
		t.Run(name, func(t *testing.T) {
			server := llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
				if !strings.Contains(r.Body, `"`+tc.accepted+`":`) {
					return refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
				}
				return llmtest.Say("ok")
			})
			cfg := server.LLM()
			cfg.Model, cfg.TokenLimitField = tc.model, tc.configured
			c := begin(t, cfg)
			if _, err := c.try(1, plenty); err != nil {
				assert.ErrorAs(t, err, new(*fault.Final))
				assert.ErrorContains(t, err, "llm.token_limit_field")
				assert.Zero(t, c.usage())
			} else {
				c.turn(2, "")
				assert.Equal(t, 2*llmtest.CallCost, c.usage().Cost)
			}
			require.Len(t, server.Requests(), len(tc.want))
			for i, r := range server.Requests() {
				assert.Equal(t, 4096, field[int](t, r, tc.want[i]))
				assert.Equal(t, 4096, field[int](t, r, older)+field[int](t, r, newer))
			}
		})
	}
}

func TestHeadersAreSentAndTheirCredentialsHeld(t *testing.T) {
	eachAPI(t, func(t *testing.T, of func(*llmtest.Server) config.LLM) {
		server := llmtest.New(t, refusal(401, "bad key sesame-open"))
		cfg := of(server)
		cfg.Headers = map[string]config.Header{"x-title": "shop", "Authorization": "Token $GATE"}
		with := func(value string) (*llm.Client, error) {
			return llm.Connect(cfg, secrets.New(func(string) string { return value }))
		}
		assert.ErrorContains(t, second(with("")), "llm.headers.Authorization needs the environment variable GATE")
		assert.ErrorContains(t, second(with("two\nlines")), "line break")

		client, err := with("sesame-open")
		require.NoError(t, err)
		_, err = begin(t, of(server)).Ask(t.Context(), client, 1, plenty)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "sesame")
		assert.Equal(t, []string{"Token sesame-open"}, lastRequest(server).Header.Values("Authorization"))
		assert.Equal(t, "shop", lastRequest(server).Header.Get("X-Title"))
	})
}
