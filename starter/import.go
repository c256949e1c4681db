package starter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/oodaloop"
	"github.com/ooda/ooda/workflows"
)

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import STATE_DIR",
		Short: "Take over the state of OODA-loop: cycles, confidence, queue, spend and lenses",
		Long: "Take over the state of OODA-loop. STATE_DIR is its agent/state folder, the evolve folder in that,\n" +
			"or the root of its project, which may be this one. A copy of all that is read is kept.",
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(command *cobra.Command, args []string) error { return a.importState(command.Context(), args[0]) },
	}
}

func (a *app) importState(ctx context.Context, from string) error {
	p, err := a.configured()
	if err != nil {
		return err
	}
	found, err := oodaloop.Read(a.importSource(from), engine.PolicyOf(p.cfg, 0), time.Now())
	if err != nil {
		return exitf(exitUsage, "nothing was imported: %v", err)
	}
	if err := p.settle(ctx, a.warn); err != nil {
		return err
	}
	if found.Occupied(p.folder) {
		return fmt.Errorf("nothing was imported: %s has state already. To replace it, stop ooda, move %s and %s away, and import again",
			p.name(), p.folder.Path("evolve"), p.folder.Path("temporal*"))
	}
	if err := a.noWorkflow(ctx, p); err != nil {
		return err
	}
	// OODA-loop merges only when told to, and a short config does not show whom it was written for.
	if p.cfg.Safety.EnableAutoMerge && !config.StatesAutoMerge(p.dir) {
		if err := p.set(ctx, "safety.enable_auto_merge", false); err != nil {
			return err
		}
		found.Notes = append(found.Notes, "safety.enable_auto_merge was not set, and is now false, as is OODA-loop's default.")
	}
	found.State.Project = p.name()
	kept, err := found.Install(p.folder)
	if err != nil {
		return err
	}
	a.printImport(p, found, kept)
	return nil
}

// importSource is where a path leads from the folder that -C names, or else from where the operator stands.
func (a *app) importSource(given string) string {
	path := a.resolve(given)
	if _, err := os.Stat(path); err != nil {
		path = given
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// noWorkflow refuses a project whose workflow runs, since that would write its own state over the import.
func (a *app) noWorkflow(ctx context.Context, p *project) error {
	options, err := homeOptions(p.folder)
	if err != nil {
		return err
	}
	if _, err := os.Stat(p.folder.Path("temporal.db")); err != nil && options.HostPort == "" {
		return nil // no server has ever run here
	}
	c, err := connect(ctx, p, false, a.logger())
	if err != nil {
		return err
	}
	defer c.close()
	id := workflows.ProjectID(p.name())
	described, err := c.DescribeWorkflowExecution(ctx, id, "")
	if _, none := errors.AsType[*serviceerror.NotFound](err); none {
		return nil
	}
	if err != nil || described.GetWorkflowExecutionInfo().GetStatus() != enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return err
	}
	remedy := "stop ooda and move " + p.folder.Path("temporal*") + " away"
	if options.HostPort != "" {
		remedy = "run `temporal workflow terminate --workflow-id " + id + "`"
	}
	return fmt.Errorf("nothing was imported: the workflow %s is running, and holds the project's state. To replace it, %s, then import again", id, remedy)
}

func (a *app) printImport(p *project, found *oodaloop.Import, kept string) {
	s, imported := a.sheet(), found.State
	s.heading("Imported into %s: %d cycles, %d logged decisions, %d memos, %d cascades, %d lenses",
		p.name(), imported.CycleCount, len(found.Decisions), len(imported.Memos), len(imported.Cascades), len(found.Lenses))
	for _, name := range slices.Sorted(maps.Keys(imported.Domains)) {
		line := fmt.Sprintf("%s: confidence %s", name, imported.Domains[name].Confidence)
		if _, configured := p.cfg.Domains[name]; !configured && name != state.Implementation {
			line += "; it does not run until the config has domains." + name
		}
		s.row("Domains", normal, "%s", line)
	}
	for _, action := range imported.Actions {
		if action.Open() && action.Asked {
			s.row("Queue", normal, "%s: %s (approved)", action.ID, action.Title)
		} else if action.Open() {
			s.row("Queue", normal, "%s: %s (waits for `%s approve %[1]s`)", action.ID, action.Title, a.self())
		}
	}
	s.row("Cost", normal, "%s today, %s in all", imported.Ledger.Settled, imported.Totals.Spent)
	s.rows("Note", yellow, found.Notes)
	if len(found.Unused) > 0 {
		s.row("Unused", faint, "%s", strings.Join(found.Unused, ", "))
	}
	s.row("Copy", faint, "%s", kept)
}
