package llm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestAModelThatTheServerLacksIsNoticed(t *testing.T) {
	cfg := llmtest.New(t).LLM()
	for model, listed := range map[string]bool{"scripted": true, "scripted:latest": true, "scriptd": false} {
		cfg.Model = model
		assert.Equal(t, listed, begin(t, cfg).client.CheckListed(t.Context()) == nil, model)
	}
}
