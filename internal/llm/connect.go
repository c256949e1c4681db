package llm

import (
	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/secrets"
)

// Connect is New with the key that the config refers to. A missing model or
// price is named before a missing key.
func Connect(cfg config.LLM, vault *secrets.Vault) (*Client, error) {
	key, keyErr := vault.Resolve("llm.api_key", cfg.APIKey)
	client, err := New(cfg, key, vault.Redact)
	if err != nil {
		return nil, err
	}
	return client, keyErr
}
