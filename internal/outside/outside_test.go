package outside_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/outside"
	"github.com/ooda/ooda/internal/sandbox"
)

func TestFindSaysWhatIsMissing(t *testing.T) {
	cfg := config.Default()
	cfg.Author.Kind, cfg.Sandbox.Mode = config.AuthorCodex, config.SandboxOff
	_, err := outside.Find(t.Context(), cfg)
	assert.ErrorContains(t, err, "needs the full sandbox")

	cfg.Sandbox.Mode = config.SandboxPartial
	full, bin := sandbox.Probe(t.Context()).Strength == sandbox.Full, t.TempDir()
	t.Setenv("PATH", bin)
	_, err = outside.Find(t.Context(), cfg)
	require.ErrorAs(t, err, new(*fault.Final))
	if !full {
		assert.ErrorContains(t, err, "needs the full sandbox")
		return
	}
	assert.ErrorContains(t, err, "npm install -g @openai/codex")

	require.NoError(t, os.WriteFile(filepath.Join(bin, "codex"), nil, 0o755))
	agent, err := outside.Find(t.Context(), cfg)
	require.NoError(t, err)
	assert.Equal(t, filepath.Join(bin, "codex"), agent.Name)
}
