package starter

import (
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

const mainLabel = "Main"

func (out *printer) verdict(main state.Main) {
	colours := map[state.Verdict]ansiStyle{state.Green: green, state.Red: red, state.Unknown: yellow}
	out.row(mainLabel, colours[main.Verdict], "%s", main)
}

// health shows the verdict on the default branch, who broke it, and the tests that cannot be relied on.
func (out *printer) health(status state.Status) {
	out.verdict(status.Main)
	if i := status.Incident; i != nil {
		switch {
		case len(i.Blames)+len(i.Releases) != 1 || status.Main.Verdict != state.Red:
			out.rows("Blame", bold, engine.BlameLines(i.Breakage))
		case len(i.Blames) == 1: // the verdict's line has named the commit
			out.row("Evidence", normal, "%s", i.Blames[0].Why)
		default:
			out.row("Evidence", normal, "%s", i.Releases[0].Why)
		}
		if i.Assertion != "" {
			out.row("Error", normal, "%s", i.Assertion)
		}
		if commands := engine.RevertCommands(status); len(commands) > 0 && i.Remedy == "" {
			out.row("Undo", bold, "%s", strings.Join(commands, "; "))
		}
	}
	if s := status.Search; s != nil {
		out.row("Search", yellow, "%s", strings.TrimSuffix(fmt.Sprintf("%d trials so far; %s", s.Trials, s.Doing), "; "))
	}
	for _, f := range status.Flaky[:min(len(status.Flaky), shownFlakes)] {
		out.row("Flaky", faint, "%s has failed %d of %d runs", f.Name, f.Failures, f.Runs)
	}
	if more := len(status.Flaky) - shownFlakes; more > 0 {
		out.row("Flaky", faint, "and %d more, in status --json", more)
	}
}

const shownFlakes = 3

// incident shows an incident that has ended.
func (out *printer) incident(i state.Incident) {
	out.heading("Incident · red from %s for %s · %s", clock(i.Start), engine.FormatDuration(i.End.Sub(i.Start).Round(time.Second)), i.Cost)
	out.rows("Failing", red, i.Tests)
	out.rows("Blame", normal, engine.BlameLines(i.Breakage))
	if i.Remedy != "" {
		out.row("Mended", green, "by %s", i.Remedy)
	}
	out.blankLine()
}
