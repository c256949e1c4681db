package operator

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/internal/workspace"
)

// PrepareHome puts the state where it belongs, which takes it out of the working tree if a release left it there.
// Every command that may start a server or a worker calls it first.
func (p *Project) PrepareHome(ctx context.Context) error {
	if _, err := git.Open(ctx, p.Dir); err != nil {
		return Errorf(Invalid, "%v", err)
	}
	if p.Files.ConfigErr == nil || p.Place.Released {
		from := p.Home
		place, err := p.Place.Settle(ctx, p.Config.StateDir, func() error { return trust.AcceptTree(ctx, p.Place) })
		if inUse, ok := errors.AsType[*store.InUseError](err); ok && !inUse.Released {
			p.Notify("%v", err)
		} else if err != nil {
			return err
		}
		if place != p.Place {
			p.Reload()
		}
		if p.Home != from && !p.snapshotTime().IsZero() {
			p.Notify("The project's state is now in %s.", p.Home)
		}
	}
	p.HaltFile().Prepare()
	return p.GitExclude(ctx)
}

// Prepare is PrepareHome for a command that runs the project. A config gets the settings that it lacks.
func (p *Project) Prepare(ctx context.Context) error {
	if err := cmp.Or(p.Place.Unimported(), p.PrepareHome(ctx), p.Broken); err != nil {
		return err
	}
	if _, err := os.Lstat(config.SettingsPath(p.Dir)); err == nil || !p.HaltFile().Configured {
		return nil
	}
	found, _ := workspace.DetectDefault(ctx, p.Dir, p.Config) // the settings can do without
	commands := found.AllowPatterns()
	if last, had := trust.LastSettings(p.Place); had && last != config.InitialSettings(commands) {
		return nil // only `init` brings the operator's own back
	}
	defer p.Reload()
	return store.CreateSettings(p.Dir, commands)
}

// GitExclude keeps all that the agent writes out of the operator's `git status`.
func (p *Project) GitExclude(ctx context.Context, more ...string) error {
	repo, err := git.Open(ctx, p.Dir)
	if err != nil {
		return Errorf(Invalid, "%v", err)
	}
	patterns := append(p.Place.Patterns(), "/.agent/settings.toml", "/.agent/.settings.toml[0-9]*")
	if store.HasConfig(p.Dir) {
		name := filepath.Base(store.ConfigPath(p.Dir))
		patterns = append(patterns, "/"+name, "/."+name+"[0-9]*")
	}
	if halt := p.Config.Safety.HaltFile; filepath.IsLocal(halt) { // or `git clean -fd` would resume the project
		patterns = append(patterns, "/"+filepath.Clean(halt))
	}
	return repo.Exclude(append(patterns, more...)...)
}
