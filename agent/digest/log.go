package digest

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// LogKinds are those of the journal's entries that Log tells of.
var LogKinds = []string{"cycle", "verdict", "incident", "outcome", "answer", "spend", "alert", "halt"}

// Log gives a line for each entry, one for each run of cycles that went alike, and the cost. clock writes a time.
func Log(entries []state.Entry, clock func(time.Time) string) (lines []string) {
	var alike []state.Entry
	var spent units.Money
	add := func(at time.Time, text string) {
		lines = append(lines, at.Local().Format("2006-01-02 15:04")+"  "+text)
	}
	fold := func() {
		if len(alike) == 0 {
			return
		}
		first, last := alike[0], alike[len(alike)-1]
		switch news := cycleNews(*first.Cycle); {
		case news == "":
			add(first.At, fmt.Sprintf("%s, until %s", plain.Count(len(alike), "quiet cycle"), clock(last.At)))
		case len(alike) == 1:
			add(first.At, fmt.Sprintf("cycle %d, %s", first.Cycle.Cycle, news))
		default:
			add(first.At, fmt.Sprintf("cycles %d to %d, %s", first.Cycle.Cycle, last.Cycle.Cycle, news))
		}
		alike = nil
	}
	for _, e := range entries {
		switch {
		case e.Spend != nil:
			spent += e.Spend.Amount
		case e.Cycle != nil:
			if len(alike) > 0 && cycleNews(*alike[0].Cycle) != cycleNews(*e.Cycle) {
				fold()
			}
			alike = append(alike, e)
		default:
			fold()
			add(e.At, entryLine(e))
		}
	}
	fold()
	return append(lines, fmt.Sprintf("Spent in that time: %s.", spent))
}

// Outcome says how a cycle ended. Its skills running well is no success unless the default branch is green.
func Outcome(d state.Decision) string {
	if d.Result == state.Succeeded && d.Main != nil && d.Main.Verdict != state.Green {
		return "main " + string(d.Main.Verdict)
	}
	return string(d.Result)
}

// cycleNews returns "" for a quiet cycle.
func cycleNews(d state.Decision) string {
	if len(d.Did) == 0 && (d.Result == state.Succeeded || d.Result == state.Idle) {
		return ""
	}
	return Outcome(d) + ": " + cmp.Or(strings.Join(d.Did, "; "), d.Reason)
}

func entryLine(e state.Entry) string {
	switch {
	case e.Verdict != nil:
		return "main is " + e.Verdict.String()
	case e.Incident != nil:
		i := e.Incident
		return fmt.Sprintf("main is green again after %s: %s", engine.FormatDuration(i.End.Sub(i.Start)), Story(*i))
	case e.Outcome != nil && e.Outcome.Cost == 0: // the line of a later revert does not repeat the cost
		return e.Outcome.Line() + " · " + e.Outcome.Title
	case e.Outcome != nil:
		return fmt.Sprintf("%s · %s · %s", e.Outcome.Line(), e.Outcome.Title, e.Outcome.Cost)
	case e.Answer != nil:
		return strings.TrimSuffix(fmt.Sprintf("%s %s by %s: %s", e.Answer.ID, e.Answer.Verb(), e.Answer.By, plain.Line(e.Answer.Reason, engine.TitleBytes)), ": ")
	case e.Alert != nil && e.Alert.Cleared:
		return fmt.Sprintf("cleared in %s: %s", e.Alert.Domain, e.Alert.Detail)
	case e.Alert != nil:
		return fmt.Sprintf("%s in %s: %s", e.Alert.Severity, e.Alert.Domain, e.Alert.Detail)
	case e.Halt != nil && e.Halt.Lifted:
		return "resumed"
	case e.Halt != nil:
		return "halted: " + e.Halt.Reason
	}
	return e.Key
}
