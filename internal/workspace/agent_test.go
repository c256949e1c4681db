package workspace_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
)

func TestWhatWasTakenOutComesBackBesideWhatWasWritten(t *testing.T) {
	f := open(t, gittest.Files{".tool/kept": "old\n", ".tool/edited": "old\n", "tool.json": "{}\n", "main.c": "\n"}, nil)
	f.prepare(workspace.Source{Editing: true})
	putBack, err := f.Without([]string{".tool", "tool.json", "absent"})
	require.NoError(t, err)
	assert.Equal(t, ".git\nmain.c", strings.TrimSpace(f.sh("ls -A; mkdir .tool; echo new > .tool/edited")))

	require.NoError(t, putBack())
	assert.Equal(t, "M .tool/edited", strings.TrimSpace(f.sh("git status --short")))
}

func TestEditsAreReclaimedUntilTheTreeIsPreparedAgain(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whether the host has restarted")
	}
	repo, cfg := gittest.New(t, gittest.Files{"tool.json": "{}\n", "main.c": "\n"}), config.Default()
	cfg.Sandbox.Mode, cfg.SetupCommand = config.SandboxOff, "echo 1 > made.lock"
	options := workspace.Options{CacheDir: t.TempDir(), ProjectDir: repo.Dir, Config: cfg, Remote: git.Remote{URL: repo.Dir}, Mask: strings.Clone}
	start := func() fixture {
		w, err := workspace.Open(t.Context(), options, workspace.Write)
		require.NoError(t, err)
		return fixture{w, t, repo}
	}
	crashed := start()
	crashed.prepare(workspace.Source{Editing: true})
	_, err := crashed.Without([]string{"tool.json"})
	require.NoError(t, err)
	require.NoError(t, crashed.Claim("ours"))
	crashed.sh("echo edited > main.c")
	require.NoError(t, crashed.Close())

	f := start()
	defer func() { require.NoError(t, f.Close()) }()
	assert.False(t, f.Reclaim("another's"))
	require.True(t, f.Reclaim("ours"))
	patch := string(f.patch())
	assert.Contains(t, patch, "+edited")
	assert.NotContains(t, patch, "tool.json", "what was taken out is not deleted")
	assert.NotContains(t, patch, "made.lock", "setup's file is no edit")

	f.prepare(workspace.Source{Editing: true})
	assert.False(t, f.Reclaim("ours"))
}
