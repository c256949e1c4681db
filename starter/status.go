package starter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

// recentNotes is how long the answer to a signal stays in the status.
const recentNotes = time.Hour

func newStatusCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Show what is going on, and what waits for you", Args: cobra.NoArgs}
	a.jsonFlag(command)
	all := command.Flags().Bool("all", false, "list every project on the Temporal, and what waits in each")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *all {
			return runStatusAll(command.Context(), a)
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
		return printResult(a, status, func(a *app, status state.Status) { printStatus(a, p, current, status) })
	}
	return command
}

func printStatus(a *app, p *operator.Project, current *state.State, status state.Status) {
	out := a.printer()
	out.heading("%s · %s · %s", status.Project, operator.LevelName(status.Level), plain.Count(status.CycleCount, "cycle"))
	out.health(status)
	switch wait := time.Until(status.NextCycleAt); {
	case status.Halted:
		out.row("Next", red, "Halted: no cycle starts")
	case status.CycleRunning:
		out.row("Next", normal, "cycle %d has begun", status.CycleCount+1)
	case wait > 0:
		out.row("Next", normal, "a cycle is due at %s, in %s", clock(status.NextCycleAt), engine.FormatDuration(wait))
	default:
		out.row("Next", normal, "a cycle is due now")
	}
	if *status.Running {
		out.row("Running", green, "a worker serves this project")
	} else {
		out.row("Running", yellow, "nothing: no cycle starts until `%s up` or `%[1]s run`", a.commandPrefix())
	}
	out.waiting(a, status.ForYou)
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
	out.updates(status.Updates)
	for _, name := range slices.Sorted(maps.Keys(status.Domains)) {
		out.row("Domains", normal, "%s", domainLine(name, status.Domains[name]))
	}
	out.row("Cost", normal, "%s", operator.SpendLine(status))
	out.rows("Note", faint, status.Warnings)
	for _, note := range status.Notes {
		if note.Refused && time.Since(note.At) < recentNotes {
			out.row("Note", yellow, "%s: %s", clock(note.At), note.Text)
		}
	}
	out.width = 0 // a path is copied whole
	if !status.Halted {
		out.row("Halt", faint, "%s", a.howToHalt(p))
	}
	if c := status.Console; c != nil {
		out.row("Console", faint, "%s; `%s console` prints a link that signs in", cmp.Or(c.PublicURL, c.URL), a.commandPrefix())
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
