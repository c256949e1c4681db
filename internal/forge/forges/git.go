package forges

import (
	"context"
	"path/filepath"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/remote"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/workspace"
)

func openGit(ctx context.Context, p project) (_ forge.Forge, err error) {
	o := remote.Options{StateDir: store.HomeOf(p.dir).Path("evolve", "origin")}
	if o.Clone, err = git.Open(ctx, p.dir); err != nil {
		return nil, err
	}
	ownKeys := []string{"TEMPORAL_API_KEY"}
	for _, ref := range p.cfg.Refs() {
		if ref != p.cfg.Forge.Token { // a credential helper may read that one
			ownKeys = append(ownKeys, ref.Name())
		}
	}
	if o.Origin, err = o.Clone.OriginRemote(ctx, ownKeys); err != nil {
		return nil, err
	}
	p.vault.Hold(o.Origin.Secrets...)
	if o.Origin.Branch, err = o.Clone.DefaultBranch(ctx, p.cfg.DefaultBranch); err != nil {
		return nil, err
	}
	cache, err := workspace.CacheDir(p.dir)
	o.MirrorDir = filepath.Join(cache, "origin")
	return remote.New(o), err
}
