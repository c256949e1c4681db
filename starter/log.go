package starter

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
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
			entries, err := p.Home.Since(since.start(), "cycle", "verdict", "incident", "outcome", "answer", "spend")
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

// printJournal gives a line or two for each entry, and one for each run of cycles in which nothing happened.
func printJournal(a *app, entries []state.Entry) {
	var quiet []state.Entry
	var spent units.Money
	line := func(at time.Time, format string, args ...any) {
		a.say("%s  %s", at.Local().Format("2006-01-02 15:04"), fmt.Sprintf(format, args...))
	}
	fold := func() {
		if len(quiet) > 0 {
			line(quiet[0].At, "%s, until %s", plain.Count(len(quiet), "quiet cycle"), clock(quiet[len(quiet)-1].At))
		}
		quiet = nil
	}
	for _, e := range entries {
		if e.Spend != nil {
			spent += e.Spend.Amount
		} else if d := e.Cycle; d != nil && len(d.Did) == 0 && (d.Result == state.Succeeded || d.Result == state.Idle) {
			quiet = append(quiet, e)
		} else {
			fold()
			line(e.At, "%s", entryLine(e))
		}
	}
	fold()
	a.say("Spent in that time: %s.", spent)
}

func entryLine(e state.Entry) string {
	switch {
	case e.Cycle != nil:
		return fmt.Sprintf("cycle %d, %s: %s", e.Cycle.Cycle, outcome(*e.Cycle), cmp.Or(strings.Join(e.Cycle.Did, "; "), e.Cycle.Reason))
	case e.Verdict != nil:
		return "main is " + e.Verdict.String()
	case e.Incident != nil:
		i := e.Incident
		return fmt.Sprintf("main is green again after %s: %s", engine.FormatDuration(i.End.Sub(i.Start)), digest.Story(*i))
	case e.Outcome != nil:
		return fmt.Sprintf("%s · %s · %s", changeLine(*e.Outcome), e.Outcome.Title, e.Outcome.Cost)
	case e.Answer != nil:
		return fmt.Sprintf("%s %s by %s", e.Answer.ID, e.Answer.Verb(), e.Answer.By)
	}
	return e.Key
}
