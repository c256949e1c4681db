package starter

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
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
		status, current, err := p.Status(command.Context())
		if err != nil {
			return err
		}
		status.HaltFile = p.HaltFile().Prepare()
		if *asJSON {
			return printJSON(a, status)
		}
		a.printStatus(p, current, status)
		return nil
	}
	return command
}

func (a *app) printStatus(p *operator.Project, current *state.State, status state.Status) {
	s := a.sheet()
	s.heading("%s · %s · %s", status.Project, operator.LevelName(status.Level), operator.Cycles(status.CycleCount))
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
	s.row("Cost", normal, "%s", operator.SpendLine(status))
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
