package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAHeadersVariablesAreCredentials(t *testing.T) {
	cfg := mustLoad(t, `{"llm": {"headers": {"Authorization": "Bearer ${GATE}", "X-Team": "$TEAM", "X-Title": "costs $5"}}}`)
	assert.Equal(t, []Ref{"$GATE", "$TEAM"}, cfg.Refs())
	assert.Equal(t, "Bearer GATE", cfg.LLM.Headers["Authorization"].Expand(Ref.Name))
	assert.Equal(t, "costs $5", cfg.LLM.Headers["X-Title"].Expand(Ref.Name))

	for headers, want := range map[string]string{
		`{"X-Api-Key": "literal"}`: "a credential is never written",
		`{"X Team": "a"}`:          "the name of a header",
		`{"X-Team": "a\nb"}`:       "one line",
	} {
		_, _, err := Parse(Folder{}, FileName, []byte(`{"llm": {"headers": `+headers+`}}`))
		assert.ErrorContains(t, err, want)
	}
}

func TestTheMessagesAPIDefaultsToAnthropicAndItsKey(t *testing.T) {
	cfg := mustLoad(t, `{"llm": {"model": "m", "api": "messages"}}`)
	assert.Equal(t, "https://api.anthropic.com/v1", cfg.LLM.BaseURL)
	assert.Equal(t, []Ref{"$ANTHROPIC_API_KEY"}, cfg.Refs())
	assert.Empty(t, mustLoad(t, `{"llm": {"model": "m", "api": "messages", "base_url": "http://other.test"}}`).Refs())
}
