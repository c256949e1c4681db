package llm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestPingCallsNoModel(t *testing.T) {
	server := llmtest.New(t)
	cfg := server.LLM()
	require.NoError(t, begin(t, cfg).client.Ping(t.Context()))
	cfg.BaseURL = strings.TrimSuffix(cfg.BaseURL, "/v1")
	assert.ErrorContains(t, begin(t, cfg).client.Ping(t.Context()), "ends in /v1")
	assert.Empty(t, server.Requests())
}

func TestAModelThatTheServerLacksIsNoticed(t *testing.T) {
	cfg := llmtest.New(t).LLM()
	for model, listed := range map[string]bool{"scripted": true, "scripted:latest": true, "scriptd": false} {
		cfg.Model = model
		assert.Equal(t, listed, begin(t, cfg).client.CheckListed(t.Context()) == nil, model)
	}
}
