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
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forges"
)

// recentNotes is how long the answer to a signal stays in the status.
const recentNotes = time.Hour

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show what is going on, and what waits for you", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	all := command.Flags().Bool("all", false, "list every project on the Temporal, and what waits in each")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *all {
			return a.fleetStatus(command.Context(), *asJSON)
		}
		p, err := a.project()
		if err != nil {
			return err
		}
		current, temporal, err := p.current(command.Context())
		if err != nil {
			return err
		}
		p.seeLocalHead(command.Context(), &current)
		status := p.statusOf(&current)
		status.StateDir, status.HaltFile = p.folder.Path(), p.halt().Prepare()
		if status.Temporal = temporal; *asJSON {
			return printJSON(a, status)
		}
		a.printStatus(p, &current, status)
		return nil
	}
	return command
}

// seeLocalHead keeps a verdict from passing for that of a commit made since. A
// hosted forge is not asked, so that status needs no network and no token.
func (p *project) seeLocalHead(ctx context.Context, current *state.State) {
	if p.broken != nil || p.cfg.Forge.Kind != config.ForgeLocal {
		return
	}
	var branch forge.Branch
	f, err := forges.Open(ctx, p.dir, p.cfg, p.vault())
	if err == nil {
		branch, err = f.Default(ctx)
	}
	if err != nil {
		current.Branch = state.Branch{Unwatched: err.Error()}
	}
	current.Branch.Head = branch.Head
}

// statusOf adds to a state's status what only the config and the last decision know.
func (p *project) statusOf(current *state.State) state.Status {
	status := engine.StatusOf(current, time.Now())
	for name, domain := range p.cfg.Domains {
		if domain.Active() {
			status.Domains[name] = current.Domain(name)
		}
	}
	if n := len(current.Log); n > 0 {
		for _, out := range current.Log[n-1].LeftOut {
			if out.Domain == state.Implementation {
				status.Warnings = append(status.Warnings, "At the last cycle no change could be written: "+out.Why)
			}
		}
	}
	files, _ := os.ReadDir(filepath.Dir(p.folder.SnapshotPath())) // there is none before the first run
	for _, file := range files {
		if strings.HasPrefix(file.Name(), filepath.Base(p.folder.SnapshotPath())+".damaged-") {
			status.Warnings = append(status.Warnings, fmt.Sprintf(
				"The snapshot was found damaged, and is kept as %s. Delete that copy to clear this note.", p.folder.Path("evolve", file.Name())))
		}
	}
	return status
}

func (a *app) printStatus(p *project, current *state.State, status state.Status) {
	s := a.sheet()
	s.heading("%s · %s · %s", status.Project, levelName(status.Level), cycles(status.CycleCount))
	s.verdict(status.Main)
	switch wait := time.Until(status.NextCycleAt); {
	case status.Halted:
		s.row("Halted", red, "%s\n%s resume lifts it", status.HaltReason, a.self())
	case status.CycleRunning:
		s.row("Next", normal, "cycle %d has begun", status.CycleCount+1)
	case wait > 0:
		s.row("Next", normal, "a cycle is due at %s, in %s", clock(status.NextCycleAt), engine.Span(wait))
	default:
		s.row("Next", normal, "a cycle is due now")
	}
	if status.Problem != "" {
		s.row("Paused", red, "%s", status.Problem)
	}
	s.waiting(a, status)
	s.alerts("Alerts", status.Alerts)
	for _, c := range status.Changes {
		s.change("Changes", c)
	}
	for _, action := range status.Actions {
		if action.Status == state.Pending {
			s.row("Queue", normal, "%s: %s (%s, RICE %.0f)", action.ID, action.Title, action.Domain, action.RICE)
			if obstacle := engine.Obstacle(current, action); obstacle != "" {
				s.row("Queue", faint, "  it waits: %s", obstacle)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(status.Domains)) {
		s.row("Domains", normal, "%s", domainLine(name, status.Domains[name]))
	}
	s.row("Cost", normal, "%s", spendLine(status))
	for _, warning := range status.Warnings {
		s.row("Note", faint, "%s", warning)
	}
	for _, note := range status.Notes {
		if note.Refused && time.Since(note.At) < recentNotes {
			s.row("Note", yellow, "%s: %s", clock(note.At), note.Text)
		}
	}
	s.width = 0 // a path is copied whole
	if !status.Halted {
		s.row("Halt", faint, "%s", a.howToHalt(p))
	}
	s.row("State", faint, "%s", status.StateDir)
	if t := status.Temporal; t != nil {
		s.row("Temporal", faint, "%s, workflow %s %s", t.Address, t.WorkflowID, t.UI)
	}
}

func cycles(n int) string {
	if n == 1 {
		return "1 cycle"
	}
	return fmt.Sprintf("%d cycles", n)
}

func domainLine(name string, d state.Domain) string {
	line := fmt.Sprintf("%s: confidence %s", name, d.Confidence)
	if d.LastRun.IsZero() {
		return line + ", never run"
	}
	line += fmt.Sprintf(", ran %s ago", engine.Span(time.Since(d.LastRun)))
	if d.Summary != "" {
		line += ": " + d.Summary
	}
	return line
}
