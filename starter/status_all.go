package starter

import (
	"context"
	"fmt"
	"log/slog"
	"text/tabwriter"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/worker"
)

type fleetReport struct {
	Address  string                 `json:"address"`
	UI       string                 `json:"ui"`
	Projects []worker.ProjectStatus `json:"projects"`
}

// runStatusAll is `status --all`. It asks Temporal alone, so it needs none of the folders.
func runStatusAll(ctx context.Context, a *app) error {
	c, err := operator.ConnectFleet(ctx, a.dir, slog.New(slog.DiscardHandler), nil)
	if err != nil {
		return err
	}
	defer c.Close()
	projects, err := worker.ListProjects(ctx, c.Client)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a, fleetReport{c.Info.Address, c.Info.UI, projects})
	case len(projects) == 0:
		a.say("No project is running at %s. `ooda worker DIR...` starts them.", c.Info.Address)
		return nil
	}
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROJECT\tQUEUE\tSTATE\tLEVEL\tCYCLES\tTODAY\tALERTS\tWAITING")
	for _, p := range projects {
		fmt.Fprintf(table, "%s\t%s\t%s\n", plain.Line(p.Project, widestColumn), plain.Line(p.Queue, widestColumn), statusColumns(p.Status))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, p := range projects {
		printWaiting(a, p)
	}
	return nil
}

func statusColumns(s *state.Status) string {
	if s == nil {
		return "no answer\t-\t-\t-\t-\t-"
	}
	doing := "due"
	switch wait := time.Until(s.NextCycleAt); {
	case s.Halted:
		doing = "halted"
	case s.Problem != "":
		doing = "paused"
	case s.CycleRunning:
		doing = "in a cycle"
	case wait > 0:
		doing = "due in " + engine.FormatDuration(wait)
	}
	return fmt.Sprintf("%s\t%d\t%d\t%s\t%d\t%d", doing, s.Level, s.CycleCount, s.Booked(), len(s.Alerts), worker.WaitingForPerson(s))
}

// printWaiting says what a project needs of a person, if anything.
func printWaiting(a *app, p worker.ProjectStatus) {
	status := p.Status
	if status != nil && len(status.ForYou) == 0 {
		return
	}
	out := a.printer()
	out.blankLine()
	out.heading("%s", p.Project)
	if status == nil {
		out.row("Unknown", red, "%s on the task queue %s. `ooda status` in its folder reads the snapshot", p.Error, p.Queue)
		return
	}
	out.waiting(&app{dir: "DIR"}, status.ForYou) // Temporal holds no path
}
