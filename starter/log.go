package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

func newLogCommand(a *app) *cobra.Command {
	command := &cobra.Command{Use: "log", Short: "Show past decisions and incidents, with every term of every score", Args: cobra.NoArgs}
	a.jsonFlag(command)
	limit := command.Flags().UintP("limit", "n", 20, "how many of the latest to show")
	var since period
	command.Flags().Var(&since, "since", "show the incidents, changes and cost of this long, such as 7d, with quiet cycles folded")
	command.MarkFlagsMutuallyExclusive("limit", "since")
	command.RunE = withProject(a.project, func(_ context.Context, p *operator.Project, _ []string) error {
		if since > 0 {
			entries, err := p.Home.Since(since.start(), digest.LogKinds...)
			if err != nil {
				return err
			}
			return printResult(a, entries, printJournal)
		}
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
		out.heading("Cycle %d · %s · %s · %s", d.Cycle, clock(d.StartedAt), digest.Outcome(d), d.Cost)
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

func printJournal(a *app, entries []state.Entry) {
	for _, line := range digest.Log(entries, clock) {
		a.say("%s", line)
	}
}
