package starter

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/oodaloop"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/workflows"
)

func newImportCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "import STATE_DIR",
		Short: "Take over the state of OODA-loop: cycles, confidence, queue, spend and lenses",
		Long: "Take over the state of OODA-loop. STATE_DIR is its agent/state folder, the evolve folder in that,\n" +
			"or the root of its project, which may be this one. A copy of all that is read is kept.",
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: withProject(a.validProject, a.runImport),
	}
}

func (a *app) runImport(ctx context.Context, p *operator.Project, args []string) error {
	found, err := oodaloop.Read(importSource(a, args[0]), engine.PolicyOf(p.Config, 0), time.Now())
	if err != nil {
		return usagef("nothing was imported: %v", err)
	}
	if err := p.PrepareHome(ctx); err != nil {
		return err
	}
	if found.Occupied(p.Home) {
		return fmt.Errorf("nothing was imported: %s has state already. To replace it, stop ooda, move %s and %s away, and import again",
			p.Name(), p.Home.Path("evolve"), p.Home.Path("temporal*"))
	}
	switch howToEnd, err := p.RunningWorkflow(ctx); {
	case err != nil:
		return err
	case howToEnd != "": // it would write its own state over the import
		return fmt.Errorf("nothing was imported: the workflow %s is running, and holds the project's state. To replace it, %s, then import again",
			workflows.ProjectID(p.Name()), howToEnd)
	}
	if !store.HasConfig(p.Dir) { // or the key below would be the whole config, with no test command
		if err := p.Init(ctx, operator.InitOptions{}); err != nil {
			return err
		}
	}
	// OODA-loop merges only when told to, and a short config does not show whom it was written for.
	if _, content, _ := store.ReadConfig(p.Dir); p.Config.Safety.EnableAutoMerge && !config.StatesAutoMerge(content) {
		if err := p.SetConfig(ctx, "safety.enable_auto_merge", false); err != nil {
			return err
		}
		found.Notes = append(found.Notes, "safety.enable_auto_merge was not set, and is now false, as is OODA-loop's default.")
	}
	found.State.Project = p.Name()
	kept, err := found.Install(p.Home)
	if err != nil {
		return err
	}
	printImport(a, p, found, kept)
	return nil
}

// importSource is where a path leads from the folder that -C names, or else from where the operator stands.
func importSource(a *app, given string) string {
	path := a.resolve(given)
	if _, err := os.Stat(path); err != nil {
		path = given
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func printImport(a *app, p *operator.Project, found *oodaloop.Import, kept string) {
	out, imported := a.printer(), found.State
	out.heading("Imported into %s: %d cycles, %d logged decisions, %d memos, %d cascades, %d lenses",
		p.Name(), imported.CycleCount, len(found.Decisions), len(imported.Memos), len(imported.Cascades), len(found.Lenses))
	for _, name := range slices.Sorted(maps.Keys(imported.Domains)) {
		line := fmt.Sprintf("%s: confidence %s", name, imported.Domains[name].Confidence)
		if _, configured := p.Config.Domains[name]; !configured && name != state.Implementation {
			line += "; it does not run until the config has domains." + name
		}
		out.row("Domains", normal, "%s", line)
	}
	for _, action := range imported.Actions {
		if action.Open() && action.Asked {
			out.row("Queue", normal, "%s: %s (approved)", action.ID, action.Title)
		} else if action.Open() {
			out.row("Queue", normal, "%s: %s (waits for `%s approve %[1]s`)", action.ID, action.Title, a.commandPrefix())
		}
	}
	out.row("Cost", normal, "%s today, %s in all", imported.Ledger.Settled, imported.Totals.Spent)
	out.rows("Note", yellow, found.Notes)
	if len(found.Unused) > 0 {
		out.row("Unused", faint, "%s", strings.Join(found.Unused, ", "))
	}
	out.row("Copy", faint, "%s", kept)
}
