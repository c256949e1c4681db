package operator

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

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

// InitOptions shape a new config.
type InitOptions struct {
	Unattended bool
	TryChecks  bool // which runs setup
}

// Init restores, or else writes, whichever of the config and the settings is missing.
func (p *Project) Init(ctx context.Context, o InitOptions) error {
	repo, err := git.Open(ctx, p.Dir)
	if err != nil {
		return Errorf(Invalid, "%v", err)
	}
	restored, err := trust.Restore(p.Place)
	for _, name := range restored {
		p.Notify("Restored %s, as it was last in force.", name)
	}
	if err != nil {
		return err
	}
	_, noSettings := os.Lstat(config.SettingsPath(p.Dir))
	noConfig := !store.HasConfig(p.Dir)
	if noConfig || noSettings != nil {
		found, _ := workspace.DetectDefault(ctx, p.Dir, p.Config) // there may be no commit yet
		if noConfig {
			initial := config.Initial{
				Name: p.Name(), TestCommand: config.Auto, SetupCommand: config.Auto, Unattended: o.Unattended,
			}
			hint := detectForge(ctx, repo, &initial)
			path, err := store.CreateConfig(p.Dir, initial)
			if err != nil {
				return err
			}
			p.Notify("Wrote %s at level 0, which only watches. Stack: %s. Tests: %s. Forge: %s.%s", filepath.Base(path),
				cmp.Or(strings.Join(found.Tools(), ", "), "unknown"), cmp.Or(found.TestCommand(), "none found, so set test_command"),
				initial.ForgeKind, hint)
			for _, suite := range found.NotRun() {
				p.Notify("Not run: %s (%s).", suite.Name(), suite.NotRun)
			}
		}
		if err := store.CreateSettings(p.Dir, found.AllowPatterns()); err != nil {
			return err
		}
	}
	p.Reload()
	if err := cmp.Or(p.PrepareHome(ctx), p.Broken); err != nil || !noConfig || !o.TryChecks {
		return err
	}
	return p.adoptChecks(ctx)
}
