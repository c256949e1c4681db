package starter

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/forge/github"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/trust"
	"github.com/ooda/ooda/internal/workspace"
)

func (a *app) initCommand() *cobra.Command {
	var unattended bool
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Detect how the repository is tested, and write a Level 0 config",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			p, err := a.projectIn(args)
			if err != nil {
				return err
			}
			if config.Exists(p.dir) {
				a.say("%s is there already, and was left as it is.", filepath.Base(config.Path(p.dir)))
				if unattended && p.cfg.Saturation.AutoHalt {
					a.say("To run unattended, set saturation.auto_halt to false in it.")
				}
			}
			if err := initialise(command.Context(), p, unattended, a.say); err != nil {
				return err
			}
			a.warnOf(p.notices)
			if refusal := p.files.Refusal(); refusal != "" {
				a.say("It only watches for now: %s.", refusal)
			}
			a.say("%s.", a.howToHalt(p))
			a.say("Next: `%s doctor --tests` tries the set-up, and `%[1]s run` runs a cycle.", a.self())
			return nil
		},
	}
	command.Flags().BoolVar(&unattended, "unattended", false, "keep watching a quiet repository instead of halting")
	return command
}

// initialise restores, or else writes, whichever of the config and the settings is missing.
func initialise(ctx context.Context, p *project, unattended bool, say func(string, ...any)) error {
	repo, err := git.Open(ctx, p.dir)
	if err != nil {
		return exitf(exitUsage, "%v", err)
	}
	restored, err := trust.Restore(p.place)
	for _, name := range restored {
		say("Restored %s, as it was last in force.", name)
	}
	if err != nil {
		return err
	}
	_, noSettings := os.Lstat(config.SettingsPath(p.dir))
	if noConfig := !config.Exists(p.dir); noConfig || noSettings != nil {
		found, _ := workspace.DetectDefault(ctx, p.dir, p.cfg) // there may be no commit yet
		if noConfig {
			initial := config.Initial{
				Name: p.name(), TestCommand: config.Auto, SetupCommand: config.Auto, Unattended: unattended,
			}
			hint := detectForge(ctx, repo, &initial)
			path, err := config.Create(p.dir, initial)
			if err != nil {
				return err
			}
			say("Wrote %s at level 0, which only watches. Stack: %s. Tests: %s. Forge: %s.%s", filepath.Base(path),
				cmp.Or(strings.Join(found.Tools(), ", "), "unknown"), cmp.Or(found.TestCommand(), "none found, so set test_command"),
				initial.ForgeKind, hint)
			for _, suite := range found.NotRun() {
				say("Not run: %s (%s).", suite.Name(), suite.NotRun)
			}
		}
		if err := config.CreateSettings(p.dir, found.AllowPatterns()); err != nil {
			return err
		}
	}
	p.reload()
	return cmp.Or(p.settle(ctx, say), p.broken)
}

// detectForge picks GitHub only where there are credentials for it, so that a fresh clone works with no key.
func detectForge(ctx context.Context, repo *git.Repo, initial *config.Initial) (hint string) {
	initial.ForgeKind = config.ForgeLocal
	origin, _ := repo.Origin(ctx) // without one, the forge is local
	name, baseURL, onGitHub := github.Detect(origin)
	if !onGitHub {
		return ""
	}
	if os.Getenv("GITHUB_TOKEN") == "" && !github.LoggedIn(ctx, baseURL) {
		return " It is on GitHub: with GITHUB_TOKEN set, docs/github.md shows how to use pull requests."
	}
	initial.ForgeKind, initial.Repo, initial.BaseURL = config.ForgeGitHub, name, baseURL
	return ""
}
