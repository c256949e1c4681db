package forges

import (
	"context"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/local"
	"github.com/ooda/ooda/internal/git"
)

func openLocal(ctx context.Context, p project) (forge.Forge, error) {
	repo, err := git.Open(ctx, p.dir)
	if err != nil {
		return nil, err
	}
	branch, err := repo.DefaultBranch(ctx, p.cfg.DefaultBranch)
	return local.New(repo, branch), err
}
