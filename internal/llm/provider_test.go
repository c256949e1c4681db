package llm

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/secrets"
)

// as returns a client that takes a local server for the provider at host.
func as(t *testing.T, host, model, effort string, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	cfg := config.Default().LLM
	cfg.BaseURL, cfg.Model, cfg.ReasoningEffort, cfg.APIKey, cfg.Price = server.URL+"/v1", model, effort, "$KEY", &config.Price{}
	c, err := Connect(cfg, secrets.New(func(string) string { return "the-key" }))
	require.NoError(t, err)
	c.host = host
	return c
}

func noModels(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"data":[]}`)) }

func TestPingKnowsWhichModelsNeedResponses(t *testing.T) {
	for pair, refused := range map[[2]string]bool{
		{"gpt-4o", ""}: false, {"gpt-5-mini", "low"}: false, {"gpt-5.4", ""}: false, {"gpt-5.6", "none"}: false,
		{"gpt-5.4", "low"}: true, {"gpt-5.6-mini", ""}: true, {"gpt-5.10", ""}: true, {"gpt-6", ""}: true,
	} {
		assert.Equal(t, refused, as(t, openAIHost, pair[0], pair[1], noModels).Ping(t.Context()) != nil, pair)
	}
}

func TestPingProvesAnOpenRouterKey(t *testing.T) {
	c := as(t, openRouterHost, "m", "", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/v1/key" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		noModels(w, r)
	})
	assert.ErrorContains(t, c.Ping(t.Context()), "llm.api_key")
}

func TestPingAsksAnthropicInItsOwnWay(t *testing.T) {
	c := as(t, anthropicHost, "m", "", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "the-key" || r.Header.Get("Anthropic-Version") == "" || r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		noModels(w, r)
	})
	assert.NoError(t, c.Ping(t.Context()))
}
