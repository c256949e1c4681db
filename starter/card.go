package starter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

// clock shows a moment in local time, with its date unless that is today.
func clock(t time.Time) string {
	if t = t.Local(); t.Format(time.DateOnly) == time.Now().Format(time.DateOnly) {
		return t.Format(time.TimeOnly)
	}
	return t.Format("2006-01-02 15:04")
}

// printCard prints the summary of one cycle. What is learned between two cycles is
// recorded with the later one, so the lines in shown, which were printed at the time, are left out.
func printCard(a *app, p *operator.Project, d state.Decision, status state.Status, shown []string) {
	out := a.printer()
	out.heading("Cycle %d · %s · %s · %s", d.Cycle, p.Name(), operator.LevelName(d.Level), engine.FormatDuration(d.EndedAt.Sub(d.StartedAt)))
	out.health(status)
	if note := cmp.Or(status.Drift, p.UnwatchedOrigin()); note != "" {
		out.row("Note", yellow, "%s", note)
	}
	out.choice(d.Choice, false)
	out.runs(d)
	out.alerts("Saw", status.Alerts)
	out.rows("Did", normal, d.Did)
	for _, action := range status.Actions {
		if action.Skill == engine.CheckTests && ranTests(d) && action.QueuedAt.After(d.EndedAt) { // the cycle's search queued it
			out.row("Did", normal, "queued %s: %s", action.ID, action.Title)
		}
	}
	cost := d.Cost
	for _, c := range status.Changes {
		if c.Cycle == d.Cycle {
			out.change("Did", c)
			cost += c.Cost
		}
	}
	out.rows("Learned", normal, plain.Without(slices.Concat(d.Learned, status.Learned), shown))
	out.row("Cost", normal, "%s; %s", cost, operator.SpendLine(status))
	out.waiting(a, status.ForYou)
	out.blankLine()
}

func ranTests(d state.Decision) bool {
	return slices.ContainsFunc(d.Runs, func(r state.Run) bool { return r.Skill == engine.CheckTests })
}

// choice shows why a domain won, and with scores, every term of each.
func (out *printer) choice(c state.Choice, scores bool) {
	if c.Domain != "" {
		out.row("Chose", bold, "%s, because %s", c.Domain, c.Why)
	} else if c.Why != "" {
		out.row("Chose", bold, "nothing, because %s", c.Why)
	}
	for _, score := range c.Scores {
		if scores {
			out.row("Chose", faint, "%s", scoreLine(score))
		} else if score.Gate != "" {
			out.row("Left out", faint, "%s: %s", score.Domain, score.Gate)
		}
	}
	for _, left := range c.LeftOut {
		out.row("Left out", faint, "%s: %s", left.Domain, left.Why)
	}
}

func scoreLine(score state.Score) string {
	var terms []string
	for _, term := range score.Terms() {
		terms = append(terms, fmt.Sprintf("%s %+.2f", term.Name, term.Value))
	}
	line := fmt.Sprintf("%s %.2f = %s", score.Domain, score.Total, strings.Join(terms, ", "))
	if score.Gate != "" {
		line += "; held back: " + score.Gate
	}
	return line
}

func (out *printer) runs(d state.Decision) {
	shown := false
	for _, run := range d.Runs {
		switch {
		case run.Result == state.Errored:
			out.row("Saw", red, "%s failed: %s", run.Skill, run.Summary)
		case run.Result != state.Succeeded:
			out.row("Saw", yellow, "%s did not run: %s", run.Skill, run.Summary)
		case run.Tests != nil && run.Tests.Green:
			out.row("Saw", green, "%s: %s", run.Skill, run.Summary)
		case run.Summary != "":
			out.row("Saw", normal, "%s: %s", run.Skill, run.Summary)
		}
		shown = shown || run.Summary == d.Reason
	}
	if d.Result != state.Succeeded && !shown {
		out.row("Ended", yellow, "%s: %s", strings.ReplaceAll(string(d.Result), "_", " "), d.Reason)
	}
}

func (out *printer) alerts(label string, alerts []state.ActiveAlert) {
	colours := map[state.Severity]ansiStyle{state.Info: faint, state.Warning: yellow, state.Critical: red}
	for _, alert := range alerts {
		out.row(label, colours[alert.Severity], "%s in %s: %s", alert.Severity, alert.Domain, alert.Detail)
	}
}

func (out *printer) change(label string, c state.ChangeStatus) {
	style := yellow
	if c.Status == string(state.Merged) {
		style = green
	}
	if c.Status == state.AwaitingApproval {
		c.Detail = "" // the question has its own row
	}
	out.row(label, style, "%s", c.Line())
	facts := []string{c.Title}
	if c.Tests != nil {
		facts = append(facts, "tests: "+operator.TestsLine(*c.Tests))
	}
	if c.URL != "" {
		facts = append(facts, c.URL)
	}
	out.row(label, faint, "  %s", strings.Join(append(facts, c.Cost.String()), " · "))
}

// waiting lists what needs the operator. The command that answers each stands on a line of its own.
func (out *printer) waiting(a *app, forYou []string) {
	const label = "For you"
	lead := " Run `" + a.commandPrefix() + " " // and no other command, which a skill's text may hold
	for _, need := range forYou {
		need = strings.ReplaceAll(need, "`ooda ", "`"+a.commandPrefix()+" ")
		if at := strings.LastIndex(need, lead); at >= 0 {
			out.row(label, yellow, "%s", need[:at])
			out.row(label, bold, " %s", need[at:])
		} else {
			out.row(label, yellow, "%s", need)
		}
	}
	if len(forYou) == 0 {
		out.row(label, faint, "nothing")
	}
}
