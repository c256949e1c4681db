// Package forges opens the forge that a project's config names.
package forges

import (
	"context"
	"os"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/github"
	"github.com/ooda/ooda/internal/forge/local"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/secrets"
	"github.com/ooda/ooda/internal/store"
)

// Open returns the forge of the project in dir. It makes no request.
func Open(ctx context.Context, dir string, cfg config.Config, vault *secrets.Vault) (forge.Forge, error) {
	if cfg.Forge.Kind != config.ForgeLocal {
		options, err := githubOptions(dir, cfg, vault)
		if err != nil {
			return nil, err
		}
		return github.New(options)
	}
	repo, err := git.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	branch, err := repo.DefaultBranch(ctx, cfg.DefaultBranch)
	if err != nil {
		return nil, err
	}
	return local.New(repo, branch), nil
}

// Check proves, without writing, that the forge can be read and pushed to.
func Check(ctx context.Context, dir string, cfg config.Config, vault *secrets.Vault) error {
	if cfg.Forge.Kind == config.ForgeLocal {
		_, err := Open(ctx, dir, cfg, vault)
		return err
	}
	options, err := githubOptions(dir, cfg, vault)
	if err != nil {
		return err
	}
	return github.Check(ctx, options)
}

func githubOptions(dir string, cfg config.Config, vault *secrets.Vault) (github.Options, error) {
	f := cfg.Forge
	options := github.Options{
		Repo: f.Repo, BaseURL: f.BaseURL, Reviewers: f.Reviewers, DefaultBranch: cfg.DefaultBranch,
		// Beside the state, not in the cache: every worker must see which deploys were dispatched.
		CacheDir: store.HomeOf(dir).Path("evolve", "github"),
		OnSecret: func(token string) { vault.Hold(token) },
	}
	if f.App.ID != 0 {
		key, err := vault.Resolve("forge.app.private_key", f.App.PrivateKey)
		options.App = &github.App{ID: f.App.ID, InstallationID: f.App.InstallationID, PrivateKey: []byte(key)}
		return options, err
	}
	if f.Token.Name() == "GITHUB_TOKEN" && os.Getenv("GITHUB_TOKEN") == "" {
		return options, nil // the usual variable is unset, so gh is asked
	}
	var err error
	options.Token, err = vault.Resolve("forge.token", f.Token)
	return options, err
}
