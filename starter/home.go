package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/internal/workspace"
)

// settle puts the state where it belongs, which takes it out of the working tree if a release left it there.
// Every command that may start a server or a worker calls it first.
func (p *project) settle(ctx context.Context, say func(string, ...any)) error {
	if _, err := git.Open(ctx, p.dir); err != nil {
		return exitf(exitUsage, "%v", err)
	}
	if p.files.ConfigErr == nil || p.place.Released {
		from := p.folder
		place, err := p.place.Settle(ctx, p.cfg.StateDir, func() error { return trust.AcceptTree(ctx, p.place) })
		if inUse, ok := errors.AsType[*store.InUseError](err); ok && !inUse.Released {
			say("%v", err)
		} else if err != nil {
			return err
		}
		if place != p.place {
			p.reload()
		}
		if p.folder != from && !p.snapshotTime().IsZero() {
			say("The project's state is now in %s.", p.folder)
		}
	}
	p.halt().Prepare()
	return p.exclude(ctx)
}

// ready is settle for a command that runs the project. A config gets the settings that it lacks.
func (p *project) ready(ctx context.Context, say func(string, ...any)) error {
	if err := cmp.Or(p.place.Unimported(), p.settle(ctx, say), p.broken); err != nil {
		return err
	}
	if _, err := os.Lstat(config.SettingsPath(p.dir)); err == nil || !p.halt().Configured {
		return nil
	}
	found, _ := workspace.DetectDefault(ctx, p.dir, p.cfg) // the settings can do without
	commands := found.AllowPatterns()
	fresh, err := config.InitialSettings(commands)
	if last, had := trust.LastSettings(p.place); err != nil || had && last != fresh { // only `init` brings the operator's own back
		return err
	}
	defer p.reload()
	return config.CreateSettings(p.dir, commands)
}

// exclude keeps all that the agent writes out of the operator's `git status`.
func (p *project) exclude(ctx context.Context, more ...string) error {
	repo, err := git.Open(ctx, p.dir)
	if err != nil {
		return exitf(exitUsage, "%v", err)
	}
	patterns := append(p.place.Patterns(), "/.agent/settings.toml", "/.agent/.settings.toml[0-9]*")
	if config.Exists(p.dir) {
		name := filepath.Base(config.Path(p.dir))
		patterns = append(patterns, "/"+name, "/."+name+"[0-9]*")
	}
	return repo.Exclude(append(patterns, more...)...)
}

// howToHalt gives the `touch` command that works for this project.
func (a *app) howToHalt(p *project) string {
	file := p.halt().Prepare()
	if here, err := os.Getwd(); err == nil {
		if near, _ := filepath.Rel(here, file); filepath.IsLocal(near) {
			file = near
		}
	}
	return fmt.Sprintf("`%s halt`, or `touch %s`, stops it at once", a.self(), shellWord(file))
}
