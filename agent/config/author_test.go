package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAgentOfOneFormatMakesThatTheDefault(t *testing.T) {
	claude := mustLoad(t, `{"author": {"kind": "claude"}, "llm": {"model": "m"}}`).LLM
	assert.Equal(t, []any{APIMessages, "https://api.anthropic.com/v1", Ref("$ANTHROPIC_API_KEY")}, []any{claude.API, claude.BaseURL, claude.APIKey})
	assert.Equal(t, APIResponses, mustLoad(t, `{"author": {"kind": "codex"}}`).LLM.API)
	assert.Equal(t, APIChat, mustLoad(t, `{"author": {"kind": "codex"}, "llm": {"api": "chat"}}`).LLM.API)
	assert.False(t, mustLoad(t, `{}`).Author.Outside())
}

func TestAuthorCommandGoesWithItsKind(t *testing.T) {
	for text, want := range map[string]string{
		`{"author": {"kind": "command"}}`:    "is required",
		`{"author": {"command": "./agent"}}`: "would not run",
		`{"author": {"knid": "claude"}}`:     "kind",
	} {
		_, _, err := Parse(Folder{Path: ".", Name: "shop"}, FileName, []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}
