package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newLogCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "log", Short: "Show past decisions and incidents, with every term of every score", Args: cobra.NoArgs}
	a.jsonFlag(command)
	limit := command.Flags().UintP("limit", "n", 20, "how many of the latest to show")
	command.RunE = withProject(a.project, func(_ context.Context, p *operator.Project, _ []string) error {
		decisions, err := p.Home.Decisions(int(*limit))
		if err != nil {
			return err
		}
		if a.json {
			return printJSON(a, decisions)
		}
		incidents, err := p.Home.Incidents()
		printLog(a, decisions, incidents)
		return err
	})
	return command
}

func printLog(a *app, decisions []state.Decision, incidents []state.Incident) {
	if len(decisions) == 0 {
		a.say("No cycle has run yet: `ooda run` runs one.")
	}
	out := a.printer()
	for n, d := range decisions {
		out.heading("Cycle %d · %s · %s · %s", d.Cycle, clock(d.StartedAt), outcome(d), d.Cost)
		if d.Main != nil {
			out.verdict(*d.Main)
		}
		out.choice(d.Choice, true)
		out.runs(d)
		out.rows("Did", normal, d.Did)
		out.rows("Learned", normal, d.Learned)
		out.blankLine()
		for _, i := range incidents {
			if !i.End.Before(d.StartedAt) && (n+1 == len(decisions) || i.End.Before(decisions[n+1].StartedAt)) {
				out.incident(i)
			}
		}
	}
}

// outcome says how a cycle ended. Its skills running well is no success unless the default branch is green.
func outcome(d state.Decision) string {
	if d.Result == state.Succeeded && d.Main != nil && d.Main.Verdict != state.Green {
		return "main " + string(d.Main.Verdict)
	}
	return string(d.Result)
}
