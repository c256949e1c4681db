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

func newStatusCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show what is going on, and what waits for you", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	all := command.Flags().Bool("all", false, "list every project on the Temporal, and what waits in each")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *all {
			return runStatusAll(command.Context(), a, *asJSON)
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
		printStatus(a, p, current, status)
		return nil
	}
	return command
}

func printStatus(a *app, p *operator.Project, current *state.State, status state.Status) {
	out := a.printer()
	out.heading("%s · %s · %s", status.Project, operator.LevelName(status.Level), operator.Cycles(status.CycleCount))
	out.verdict(status.Main)
	switch wait := time.Until(status.NextCycleAt); {
	case status.Halted:
		out.row("Halted", red, "%s\n%s resume lifts it", status.HaltReason, a.commandPrefix())
	case status.CycleRunning:
		out.row("Next", normal, "cycle %d has begun", status.CycleCount+1)
	case wait > 0:
		out.row("Next", normal, "a cycle is due at %s, in %s", clock(status.NextCycleAt), engine.FormatDuration(wait))
	default:
		out.row("Next", normal, "a cycle is due now")
	}
	if status.Problem != "" {
		out.row("Paused", red, "%s", status.Problem)
	}
	out.waiting(a, status)
	out.alerts("Alerts", status.Alerts)
	for _, c := range status.Changes {
		out.change("Changes", c)
	}
	for _, action := range status.Actions {
		if action.Status == state.Pending {
			out.row("Queue", normal, "%s: %s (%s, RICE %.0f)", action.ID, action.Title, action.Domain, action.RICE)
			if obstacle := engine.WhyBlocked(current, action); obstacle != "" {
				out.row("Queue", faint, "  it waits: %s", obstacle)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(status.Domains)) {
		out.row("Domains", normal, "%s", domainLine(name, status.Domains[name]))
	}
	out.row("Cost", normal, "%s", operator.SpendLine(status))
	for _, warning := range status.Warnings {
		out.row("Note", faint, "%s", warning)
	}
	for _, note := range status.Notes {
		if note.Refused && time.Since(note.At) < recentNotes {
			out.row("Note", yellow, "%s: %s", clock(note.At), note.Text)
		}
	}
	out.width = 0 // a path is copied whole
	if !status.Halted {
		out.row("Halt", faint, "%s", a.howToHalt(p))
	}
	out.row("State", faint, "%s", status.StateDir)
	if t := status.Temporal; t != nil {
		out.row("Temporal", faint, "%s, workflow %s %s", t.Address, t.WorkflowID, t.UI)
	}
}

func domainLine(name string, d state.Domain) string {
	line := fmt.Sprintf("%s: confidence %s", name, d.Confidence)
	if d.LastRun.IsZero() {
		return line + ", never run"
	}
	line += fmt.Sprintf(", ran %s ago", engine.FormatDuration(time.Since(d.LastRun)))
	if d.Summary != "" {
		line += ": " + d.Summary
	}
	return line
}
