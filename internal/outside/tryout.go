package outside

import (
	"context"
	"errors"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/meter/standin"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/workspace"
)

const standInReply = "There is nothing to do."

// TryOut runs the agent as a change would, but against a stand-in for the provider, so it needs no key
// and spends nothing. heard says that the model's reply came out as the agent's own.
func (a Agent) TryOut(ctx context.Context, w *workspace.Workspace, model config.LLM, vault *secrets.Vault) (result Result, heard bool, err error) {
	provider := httptest.NewServer(standin.Handler(func(string) standin.Reply { return standin.Reply{Text: standInReply, Input: 1, Output: 1} }))
	defer provider.Close()
	model.BaseURL, model.APIKey, model.Headers, model.Price = provider.URL+"/v1", "", nil, &config.Price{}
	client, err := llm.Connect(model, vault)
	if err != nil {
		return result, false, err
	}
	dir, err := os.MkdirTemp("", "ooda-agent-")
	if err != nil {
		return result, false, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	conversation := llm.Open(dir, nil)
	if err := conversation.Begin("", "", nil); err != nil {
		return result, false, err
	}
	run, err := conversation.OpenRun(ctx, client, 1, 0)
	if err != nil {
		return result, false, err
	}
	defer func() { _ = run.Close() }()
	result, err = a.Run(ctx, Job{Workspace: w, Run: run, Mask: vault.Redact, Prompt: "This only checks the set-up. Change nothing, and say so.\n"})
	return result, strings.Contains(result.Reply, standInReply), err
}
