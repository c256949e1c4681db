package operator

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/internal/workspace"
)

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
