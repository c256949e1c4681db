package starter

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
)

// project returns the project that the command is about, whatever state its config is in.
func (a *app) project() (*operator.Project, error) {
	p, err := operator.Open(a.dir)
	if err == nil {
		p.Log, p.Notify = a.logger(), a.warn
	}
	return p, err
}

// projectFunc is the body of a command that works on one project.
type projectFunc func(ctx context.Context, p *operator.Project, args []string) error

// withProject makes a command's RunE, which calls run with the project that find returns.
func withProject(find func() (*operator.Project, error), run projectFunc) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		p, err := find()
		if err != nil {
			return err
		}
		return run(command.Context(), p, args)
	}
}

// validProject is project for a command that needs a valid config.
func (a *app) validProject() (*operator.Project, error) {
	p, err := a.project()
	if err != nil {
		return nil, err
	}
	return p, p.Broken
}

// projectFromArgs is project for the commands that also take the folder as an argument.
func (a *app) projectFromArgs(args []string) (*operator.Project, error) {
	if len(args) == 1 {
		a.dir = a.resolve(args[0])
	}
	return a.project()
}

// resolve reads a relative path as git does: from the folder that -C names.
func (a *app) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(a.dir, path)
}

// withDomain is withProject for a command whose first argument is one of the config's domains.
func withDomain(a *app, run projectFunc) func(*cobra.Command, []string) error {
	return withProject(a.validProject, func(ctx context.Context, p *operator.Project, args []string) error {
		if _, known := p.Config.Domains[args[0]]; !known {
			return usagef("there is no domain %q: the config has %s", args[0], strings.Join(slices.Sorted(maps.Keys(p.Config.Domains)), ", "))
		}
		return run(ctx, p, args)
	})
}

// prepareToRun readies a project for its cycles. With no config, that writes nothing in the working tree.
func (a *app) prepareToRun(ctx context.Context, p *operator.Project) error {
	if err := p.Prepare(ctx); err != nil {
		return err
	}
	a.warnAll(p.Notices)
	if !store.HasConfig(p.Dir) {
		a.warn("there is no config, so it only watches, with the commands that it detects. `%s init` writes one.", a.commandPrefix())
	}
	return nil
}

// prepareToEdit is prepareToRun, but gives the project a config if it has none.
func (a *app) prepareToEdit(ctx context.Context, p *operator.Project) error {
	if store.HasConfig(p.Dir) {
		return a.prepareToRun(ctx, p)
	}
	if err := p.Init(ctx, operator.InitOptions{}); err != nil {
		return err
	}
	a.warnAll(p.Notices)
	return nil
}

// warnAll prints what is odd about a config or settings that load.
func (a *app) warnAll(notices []string) {
	for _, notice := range notices {
		a.warn("%s", notice)
	}
}
