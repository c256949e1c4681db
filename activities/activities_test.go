package activities

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

type openGate struct{ Host }

func (openGate) Gate(context.Context, string) (Gate, error) { return Gate{}, nil }

func TestAStepSeesANewSecondHaltPathWithNoWatcher(t *testing.T) {
	dir := t.TempDir()
	p, err := NewProjectEnv("shop", dir)
	require.NoError(t, err)
	a := Activities{Host: openGate{}}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "STOP"), nil, 0o600))
	require.NoError(t, a.checkHalt(t.Context(), p))

	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"safety": {"halt_file": "STOP"}}`), 0o600))
	require.ErrorIs(t, a.checkHalt(t.Context(), p), errHalted)
}
