package forges_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/secrets"
)

func TestAForgesNameSaysWhereProposalsLive(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	repo := gittest.New(t, gittest.Files{"app.txt": "app\n"})
	name := func(kind, baseURL string) string {
		cfg := config.Config{Forge: config.Forge{Kind: kind, Repo: "Acme/Shop", BaseURL: baseURL, Token: "$TOKEN"}}
		f, err := forges.Open(t.Context(), repo.Dir, cfg, secrets.New(func(string) string { return "only-for-this-test" }))
		require.NoError(t, err)
		return f.Name()
	}
	assert.Equal(t, "local", name(config.ForgeLocal, ""))
	assert.Equal(t, "github (github.com/acme/shop)", name(config.ForgeGitHub, ""))
	assert.Equal(t, "github (git.example.com/acme/shop)", name(config.ForgeGitHub, "https://git.example.com/api/v3"))
	assert.Equal(t, "gitea (example.com/code/acme/shop)", name(config.ForgeGitea, "https://example.com/code/"))

	repo.Git("remote", "add", "origin", "https://me:secret@example.com/acme/shop.git")
	assert.Equal(t, "git (example.com/acme/shop)", name(config.ForgeGit, ""))
	repo.Git("config", "url.https://example.com/me/.insteadOf", "https://me:secret@example.com/acme/")
	assert.Equal(t, "git (example.com/me/shop)", name(config.ForgeGit, ""))
}
