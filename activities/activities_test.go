package activities

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/testsuite"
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

func TestAPanicPausesItsStepForAPerson(t *testing.T) {
	p, err := NewProjectEnv("shop", t.TempDir())
	require.NoError(t, err)
	a := &Activities{Host: openGate{}, Projects: map[string]*ProjectEnv{"shop": p}}
	step := func(ctx context.Context) (None, error) {
		return withHeartbeat(ctx, a, "shop", func(context.Context, *ProjectEnv) (None, error) { panic("no such index") })
	}
	var suite testsuite.WorkflowTestSuite
	env := suite.NewTestActivityEnvironment()
	env.RegisterActivity(step)
	_, err = env.ExecuteActivity(step)
	kind, _ := KindOf(err)
	require.Equal(t, KindFinal, kind)
	require.Contains(t, Message(err), "no such index")
}
