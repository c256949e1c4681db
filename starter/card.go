package starter

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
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

// card tells the story of one cycle. The state files a lesson that comes between
// two cycles under the later one, so those that have been told are left out.
func (a *app) card(p *operator.Project, d state.Decision, status state.Status, told []string) {
	s := a.sheet()
	s.heading("Cycle %d · %s · %s · %s", d.Cycle, p.Name(), operator.LevelName(d.Level), engine.Span(d.EndedAt.Sub(d.StartedAt)))
	s.verdict(status.Main)
	if ranTests(d) && status.Main.Verdict == state.Unknown && status.Main.Commit == d.Head {
		s.row(mainLabel, bold, "  once that is mended, %s recheck tries again at once", a.self())
	}
	s.choice(d.Choice, false)
	s.runs(d)
	s.alerts("Saw", status.Alerts)
	s.rows("Did", normal, d.Did)
	cost := d.Cost
	for _, c := range status.Changes {
		if slices.Contains(d.Changes, c.ID) {
			s.change("Did", c)
			cost += c.Cost
		}
	}
	s.rows("Learned", normal, operator.Without(slices.Concat(d.Learned, status.Learned), told))
	s.row("Cost", normal, "%s; %s", cost, operator.SpendLine(status))
	s.waiting(a, status)
	if status.Halted {
		s.row("Halted", red, "%s", status.HaltReason)
	}
	s.gap()
}

const mainLabel = "Main"

func (s *sheet) verdict(main state.Main) {
	colours := map[state.Verdict]colour{state.Green: green, state.Red: red, state.Unknown: yellow}
	s.row(mainLabel, colours[main.Verdict], "%s", main)
}

func ranTests(d state.Decision) bool {
	return slices.ContainsFunc(d.Runs, func(r state.Run) bool { return r.Skill == engine.CheckTests })
}

// choice shows why a domain won, with every score's terms or only the winner's.
func (s *sheet) choice(c state.Choice, all bool) {
	if c.Domain != "" {
		s.row("Chose", bold, "%s, because %s", c.Domain, c.Why)
	} else if c.Why != "" {
		s.row("Chose", bold, "nothing, because %s", c.Why)
	}
	var others []string
	lead := "ahead of"
	for i, score := range c.Scores {
		if all || i == 0 || score.Gate != "" {
			s.row("Chose", faint, "%s", scoreLine(score))
		} else {
			others = append(others, fmt.Sprintf("%s %.2f", score.Domain, score.Total))
			if score.Total > c.Scores[0].Total {
				lead = "what a person asks for goes first, whatever the scores:"
			}
		}
	}
	if len(others) > 0 {
		s.row("Chose", faint, "%s %s", lead, strings.Join(others, ", "))
	}
	for _, out := range c.LeftOut {
		s.row("Left out", faint, "%s: %s", out.Domain, out.Why)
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

func (s *sheet) runs(d state.Decision) {
	told := false
	for _, run := range d.Runs {
		switch {
		case run.Result == state.Errored:
			s.row("Saw", red, "%s failed: %s", run.Skill, run.Summary)
		case run.Result != state.Succeeded:
			s.row("Saw", yellow, "%s did not run: %s", run.Skill, run.Summary)
		case run.Tests != nil && d.Main != nil && d.Main.Verdict == state.Green:
			s.row("Saw", green, "%s: %s", run.Skill, run.Summary)
		case run.Summary != "":
			s.row("Saw", normal, "%s: %s", run.Skill, run.Summary)
		}
		told = told || run.Summary == d.Reason
	}
	if d.Result != state.Succeeded && !told {
		s.row("Ended", yellow, "%s: %s", strings.ReplaceAll(string(d.Result), "_", " "), d.Reason)
	}
}

func (s *sheet) alerts(label string, alerts []state.Raised) {
	colours := map[state.Severity]colour{state.Info: faint, state.Warning: yellow, state.Critical: red}
	for _, alert := range alerts {
		s.row(label, colours[alert.Severity], "%s in %s: %s", alert.Severity, alert.Domain, alert.Detail)
	}
}

func (s *sheet) change(label string, c state.ChangeStatus) {
	tone := yellow
	if c.Status == string(state.Merged) {
		tone = green
	}
	if c.Status == state.AwaitingApproval {
		c.Detail = "" // the question has its own row
	}
	s.row(label, tone, "%s", changeLine(c))
	facts := []string{c.Title}
	if c.Tests != nil {
		facts = append(facts, testsLine(*c.Tests))
	}
	if c.URL != "" {
		facts = append(facts, c.URL)
	}
	s.row(label, faint, "  %s", strings.Join(append(facts, c.Cost.String()), " · "))
}

// changeLine says in a line how a change stands.
func changeLine(c state.ChangeStatus) string {
	line := fmt.Sprintf("change %s: %s", c.ID, c.Status)
	if c.Commit != "" {
		line += fmt.Sprintf(" (commit %.8s)", c.Commit)
	}
	if c.Detail != "" {
		line += ": " + c.Detail
	}
	return line
}

func testsLine(t state.Tests) string {
	switch {
	case t.Counted:
		return fmt.Sprintf("tests: %d passed, %d failed, %d skipped", t.Passed, t.Failed, t.Skipped)
	case t.Green:
		return "tests green, by the exit status alone"
	}
	return "tests red"
}

// waiting lists what waits for the operator, each with the command that answers it.
func (s *sheet) waiting(a *app, status state.Status) {
	const label = "For you"
	if status.Unaccepted != "" {
		s.row(label, yellow, "%s", status.Unaccepted)
	}
	for _, approval := range status.Approvals {
		s.row(label, yellow, "%s", approval.Summary)
		s.row(label, bold, "  %s approve %s", a.self(), approval.ID)
		s.row(label, faint, "  or reject %s; look first with show %[1]s", approval.ID)
	}
	for _, c := range status.Changes {
		if c.WaitsFor == state.ForPerson && c.Status != state.AwaitingApproval {
			s.row(label, yellow, "change %s waits: %s", c.ID, c.Detail)
		}
	}
	if s.label != label {
		s.row(label, faint, "nothing")
	}
}
