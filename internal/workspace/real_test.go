package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"TOKEN", "DB"} { // parallel tests cannot set them
		_ = os.Setenv(name, "value-of-"+name)
	}
	os.Exit(m.Run())
}

// TestRealRepositories takes each clone in a folder from detection to a verdict.
func TestRealRepositories(t *testing.T) {
	folder := os.Getenv("OODA_TEST_REPOS")
	if folder == "" {
		t.Skip("needs the network, and OODA_TEST_REPOS set to a folder of clones")
	}
	clones, err := filepath.Glob(filepath.Join(folder, "*", ".git"))
	require.NoError(t, err)
	for _, clone := range clones {
		dir := filepath.Dir(clone)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			cfg := config.Default()
			found, err := workspace.DetectDefault(t.Context(), dir, cfg)
			require.NoError(t, err)
			cfg.SetupCommand, cfg.TestTimeout = found.SetupCommand(), 900
			cfg.Sandbox.Env = []string{"GOCACHE"} // if set, it spares each a cold build
			t.Logf("%v\nsetup: %s\ntest: %s", found.Names(), found.SetupCommand(), found.TestCommand())
			w, err := workspace.Open(t.Context(), workspace.Options{Mask: strings.Clone, CacheDir: t.TempDir(), ProjectDir: dir, Config: cfg, Remote: git.Remote{URL: dir}}, "observe")
			require.NoError(t, err)
			defer func() { require.NoError(t, w.Close()) }()
			problem, err := w.Prepare(t.Context(), workspace.Source{Commit: gittest.At(t, dir).Head()})
			require.NoError(t, err)
			require.Empty(t, problem)

			result, err := w.Test(t.Context(), found.TestCommand(), "")
			require.NoError(t, err)
			t.Logf("%s in %s", result.Summary(), result.Duration)
			require.True(t, result.Counts.Green && result.Counts.Counted, "%s\n%s", result.Cause, result.Evidence)
			patch, err := w.Patch(t.Context())
			require.NoError(t, err)
			require.Empty(t, string(patch), "setup and tests must leave no change")
		})
	}
}
