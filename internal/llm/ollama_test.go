package llm_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
)

// ollama answers as Ollama does, with no error when the prompt outgrows its context. Its reply says whether it did.
func ollama(t *testing.T, contextTokens int) config.LLM {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"models": [{"name": "other:7b", "context_length": 99999}, {"name": "small:latest", "context_length": %d}]}`, contextTokens)
	})
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.Copy(io.Discard, r.Body)
		_, _ = fmt.Fprintf(w, `{"system_fingerprint": "fp_ollama", "choices": [{"message": {"content": "cut: %t"}}]}`, int(sent)/4 > contextTokens)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	cfg := priced(config.Default().LLM)
	cfg.BaseURL, cfg.Model = server.URL+"/v1", "small"
	return cfg
}

func TestAReplyToAPromptThatOllamaCutIsNotUsed(t *testing.T) {
	c := beginWith(t, ollama(t, 4096), "You mend code.", strings.Repeat("Mend the test. ", 1400), bash)
	_, err := c.try(1, plenty)
	require.ErrorContains(t, err, "the next attempt sends less")
	assert.Equal(t, "cut: false", c.turn(1, "").Text)
}

func TestAnOllamaContextThatHoldsNoPromptIsNamed(t *testing.T) {
	c := beginWith(t, ollama(t, 512), strings.Repeat("You mend code. ", 400), "Mend the test.", bash)
	_, err := c.try(1, plenty)
	assert.ErrorContains(t, err, "context of 512 tokens")
	assert.ErrorContains(t, err, "OLLAMA_CONTEXT_LENGTH=32768")
}
