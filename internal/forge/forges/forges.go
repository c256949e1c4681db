// Package forges opens the forge that a project's config names.
package forges

import (
	"context"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/secrets"
)

// kinds opens each value of forge.kind.
var kinds = map[string]func(context.Context, project) (forge.Forge, error){
	config.ForgeLocal:  openLocal,
	config.ForgeGit:    openGit,
	config.ForgeGitHub: openGitHub,
	config.ForgeGitea:  openGitea,
}

// project is what a forge is opened for.
type project struct {
	dir   string
	cfg   config.Config
	vault *secrets.Vault
}

// Open returns the forge of the project in dir. It makes no request.
func Open(ctx context.Context, dir string, cfg config.Config, vault *secrets.Vault) (forge.Forge, error) {
	open, ok := kinds[cfg.Forge.Kind]
	if !ok {
		return nil, fault.Finalf("forge.kind %q is not a kind of forge", cfg.Forge.Kind)
	}
	f, err := open(ctx, project{dir, cfg, vault})
	if err != nil {
		return nil, err // f may hold a nil pointer
	}
	return f, nil
}

// Check proves, without writing, that the forge can be read and pushed to.
func Check(ctx context.Context, dir string, cfg config.Config, vault *secrets.Vault) error {
	f, err := Open(ctx, dir, cfg, vault)
	if prober, ok := f.(forge.Prober); ok {
		return prober.Probe(ctx)
	}
	return err
}
