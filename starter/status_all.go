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
	Address  string          `json:"address"`
	UI       string          `json:"ui"`
	Projects []worker.Member `json:"projects"`
}

// fleetStatus is `status --all`. It asks Temporal alone, so it needs none of the folders.
func (a *app) fleetStatus(ctx context.Context, asJSON bool) error {
	c, err := operator.ConnectFleet(ctx, a.dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	defer c.Close()
	members, err := worker.Survey(ctx, c.Client)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(a, fleetReport{c.Info.Address, c.Info.UI, members})
	case len(members) == 0:
		a.say("No project is running at %s. `ooda worker DIR...` starts them.", c.Info.Address)
		return nil
	}
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PROJECT\tQUEUE\tSTATE\tLEVEL\tCYCLES\tTODAY\tALERTS\tWAITING")
	for _, m := range members {
		fmt.Fprintf(table, "%s\t%s\t%s\n", plain.Line(m.Project, widestColumn), plain.Line(m.Queue, widestColumn), memberColumns(m.Status))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, m := range members {
		a.printWaiting(m)
	}
	return nil
}

func memberColumns(s *state.Status) string {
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
		doing = "due in " + engine.Span(wait)
	}
	return fmt.Sprintf("%s\t%d\t%d\t%s\t%d\t%d", doing, s.Level, s.CycleCount, s.SpentToday, len(s.Alerts), worker.WaitingForPerson(s))
}

// printWaiting says what a project needs of a person, if anything.
func (a *app) printWaiting(m worker.Member) {
	status := m.Status
	if status != nil && !status.Halted && status.Problem == "" && worker.WaitingForPerson(status) == 0 {
		return
	}
	s := a.sheet()
	s.gap()
	s.heading("%s", m.Project)
	if status == nil {
		s.row("Unknown", red, "%s on the task queue %s. `ooda status` in its folder reads the snapshot", m.Error, m.Queue)
		return
	}
	if status.Halted {
		s.row("Halted", red, "%s", status.HaltReason)
	}
	if status.Problem != "" {
		s.row("Paused", red, "%s", status.Problem)
	}
	if worker.WaitingForPerson(status) > 0 {
		s.waiting(&app{dir: "DIR"}, *status) // Temporal holds no path
	}
}
