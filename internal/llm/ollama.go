package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

// checkOllama refuses a reply to a prompt that Ollama may have cut. Where other servers
// answer with an error, it drops the oldest messages, and the first of ours is the brief.
func (c *Client) checkOllama(ctx context.Context, r request, reply []byte) error {
	// Only its chat replies are signed, so its usual port counts too.
	if !bytes.Contains(reply, []byte(`"fp_ollama"`)) && !strings.HasSuffix(c.host, ":11434") {
		return nil
	}
	tokens := c.ollamaContext(ctx)
	if tokens == 0 || tokens >= c.cfg.ContextTokens || size(r.items)+len(encode(r.tools)) <= tokens*bytesPerToken {
		return nil
	}
	return &recoverableError{errPromptTooLong, fault.Finalf("Ollama runs %s with a context of %d tokens, which cannot hold the prompt: "+
		"start it with OLLAMA_CONTEXT_LENGTH=%d, or choose a model with a larger context", c.cfg.Model, tokens, c.cfg.ContextTokens)}
}

// ollamaContext returns the context of our model, which Ollama tells only while it is loaded, or 0.
func (c *Client) ollamaContext(ctx context.Context) (tokens int) {
	x := c.get(ctx, strings.TrimSuffix(c.baseURL, "/v1")+"/api/ps")
	var loaded struct {
		Models []struct {
			Name    string `json:"name"`
			Context int    `json:"context_length"`
		} `json:"models"`
	}
	_ = json.Unmarshal(x.body, &loaded) // another kind of server lists none
	for _, model := range loaded.Models {
		if strings.EqualFold(model.Name, c.cfg.Model) || strings.EqualFold(model.Name, c.cfg.Model+":latest") {
			return model.Context
		}
	}
	return 0
}
