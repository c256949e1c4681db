package llm_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/llm"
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
	for model, want := range map[string]error{"scripted": nil, "scripted:latest": nil, "scripted-20300101": nil, "scriptd": llm.ErrUnlisted} {
		cfg.Model = model
		assert.Equal(t, want, begin(t, cfg).client.Ping(t.Context()), model)
	}
}
