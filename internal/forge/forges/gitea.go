package forges

import (
	"context"
	"path/filepath"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/gitea"
	"github.com/ooda/ooda/internal/workspace"
)

func openGitea(_ context.Context, p project) (forge.Forge, error) {
	f := p.cfg.Forge
	token, err := p.vault.Resolve("forge.token", f.Token)
	if err != nil {
		return nil, err
	}
	cache, err := workspace.CacheDir(p.dir)
	if err != nil {
		return nil, err
	}
	return gitea.New(gitea.Options{
		Repo: f.Repo, BaseURL: f.BaseURL, Token: token, Reviewers: f.Reviewers, DefaultBranch: p.cfg.DefaultBranch,
		CacheDir: filepath.Join(cache, "gitea"),
	})
}
