package operator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestATokenIsConfiguredOnlyForAServerThatTheOperatorNamed(t *testing.T) {
	clone := gittest.New(t, gittest.Files{"app.txt": "app\n"})
	clone.Git("remote", "add", "origin", "https://github.example.test/acme/shop.git")
	repo, err := git.Open(t.Context(), clone.Dir)
	require.NoError(t, err)
	t.Setenv("GITHUB_TOKEN", "only-for-this-test")
	t.Setenv("GITEA_TOKEN", "only-for-this-test")
	for _, c := range []struct{ gitHub, gitea, want string }{
		{"", "", config.ForgeGit},
		{"other.example.test", "https://other.example.test", config.ForgeGit},
		{"github.example.test", "", config.ForgeGitHub},
		{"", "https://github.example.test", config.ForgeGitea},
	} {
		t.Setenv("GH_HOST", c.gitHub)
		t.Setenv("GITEA_INSTANCE_URL", c.gitea)
		var initial config.Initial
		detectForge(t.Context(), repo, &initial)
		assert.Equal(t, c.want, initial.ForgeKind, c)
	}
}
