package forges

import (
	"context"
	"os"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/github"
	"github.com/ooda/ooda/internal/store"
)

func openGitHub(_ context.Context, p project) (_ forge.Forge, err error) {
	f := p.cfg.Forge
	options := github.Options{
		Repo: f.Repo, BaseURL: f.BaseURL, Reviewers: f.Reviewers, DefaultBranch: p.cfg.DefaultBranch,
		// Beside the state, not in the cache: every worker must see which deploys were dispatched.
		CacheDir: store.HomeOf(p.dir).Path("evolve", "github"),
		Vault:    p.vault,
	}
	switch {
	case f.App.ID != 0:
		var key string
		key, err = p.vault.Resolve("forge.app.private_key", f.App.PrivateKey)
		options.App = &github.App{ID: f.App.ID, InstallationID: f.App.InstallationID, PrivateKey: []byte(key)}
	case f.Token.Name() == "GITHUB_TOKEN" && os.Getenv("GITHUB_TOKEN") == "":
		// The usual variable is unset, so gh is asked.
	default:
		options.Token, err = p.vault.Resolve("forge.token", f.Token)
	}
	if err != nil {
		return nil, err
	}
	return github.New(options)
}
