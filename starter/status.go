package starter

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/embedded"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

const (
	// patience is how long status waits for a running project before it reads the snapshot.
	patience = 2 * time.Second
	// recentNotes is how long the answer to a signal stays in the status.
	recentNotes = time.Hour
)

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
		status := p.statusOf(&current)
		if status.Temporal = temporal; *asJSON {
			return printJSON(a, status)
		}
		a.printStatus(&current, status)
		return nil
	}
	return command
}

// current returns the state of the running project, or else its snapshot. It never starts a server.
func (p *project) current(ctx context.Context) (state.State, *state.Temporal, error) {
	options, err := homeOptions(p.folder)
	info := embedded.Info{Address: options.HostPort, UI: os.Getenv(uiVariable)}
	if err == nil && options.HostPort == "" {
		info, _ = embedded.Find(p.folder.Path())
		options.HostPort = info.Address
	}
	var temporal *state.Temporal
	if options.HostPort != "" {
		temporal = &state.Temporal{Address: info.Address, UI: info.UI, WorkflowID: workflows.ProjectID(p.name())}
	}
	if temporal != nil && worker.Present(p.dir) {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if c, err := dial(ctx, options, slog.New(slog.DiscardHandler)); err == nil {
			defer c.Close()
			if live, err := worker.Query[state.State](ctx, c, p.name(), workflows.QueryState); err == nil {
				p.overlay(&live)
				return live, temporal, nil
			}
		}
	}
	saved, err := p.saved()
	return saved, temporal, err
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
				"The snapshot was found damaged, and is kept as agent/state/evolve/%s. Delete that copy to clear this note.", file.Name()))
		}
	}
	return status
}

func (a *app) printStatus(current *state.State, status state.Status) {
	s := a.sheet()
	s.heading("%s · %s · %d cycles", status.Project, levelName(status.Level), status.CycleCount)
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
	if t := status.Temporal; t != nil {
		s.row("Temporal", faint, "%s, workflow %s %s", t.Address, t.WorkflowID, t.UI)
	}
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
