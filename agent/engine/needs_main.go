package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/state"
)

// redNeeds is the need of a red default branch that nothing is mending.
func redNeeds(s *state.State) []state.Need {
	red, main := state.Find(s.Alerts, isRed), MainOf(s)
	mending := slices.ContainsFunc(s.OpenChanges(), func(c *state.TrackedChange) bool { return c.Action.MendsTests })
	merged := s.Incident != nil && s.Incident.Remedy != "" && main.Verdict == state.Unknown
	unjudged := s.Branch.Verdict == state.Unknown && s.Branch.Tested == s.Branch.Head // which is a need of its own
	if red == nil || s.Search != nil || mending || merged || unjudged {
		return nil
	}
	need := state.Need{Key: keyRed, Title: "The default branch is still red"}
	if s.Incident != nil {
		need.Key += fmt.Sprint(s.Incident.Tries)
	}
	var since time.Time // from when the cycles have had their turn
	ready := state.Find(s.Actions, func(a state.Action) bool { return startable(s, a) })
	if ready != nil {
		since = ready.QueuedAt
	}
	for _, c := range s.Changes { // a fix that is no longer needed has seen a head that the cycles have not
		if c.Action.MendsTests && (ready != nil || c.Outcome == state.Superseded && s.Incident != nil && c.MovedAt.After(s.Incident.Start)) {
			since = latest(since, c.MovedAt)
		}
	}
	if !since.IsZero() {
		need.Due = afterACycle(s, since.Add(patience+s.Policy.Interval))
	}
	need.Text = "The default branch is red. " + sentence(red.Detail) + " " + nextStepWhenRed(s)
	return []state.Need{need}
}

// startable reports whether an action would mend the default branch, and waits for nothing but a cycle or a merge's watch.
func startable(s *state.State, a state.Action) bool {
	why := WhyBlocked(s, a)
	return a.MendsTests && a.Status == state.Pending && (why == "" || why == underWatch(s))
}

func nextStepWhenRed(s *state.State) string {
	step := "Nothing is queued to mend it: push a fix."
	for _, a := range s.Actions { // the latest decides, but one that waits outranks one that has ended
		switch {
		case !a.MendsTests || s.Incident != nil && !a.Open() && a.EndedAt.Before(s.Incident.Start):
		case startable(s, a):
			return fmt.Sprintf("No cycle has taken up %s yet: `ooda approve %[1]s` puts it first.", a.ID)
		case a.Status == state.Pending:
			return fmt.Sprintf("Nothing is mending it, because %s Push a fix, or see to that.%s", sentence(WhyBlocked(s, a)), howToUndo(s))
		case a.Status == state.Dropped, a.Status == state.GivenUp:
			step = fmt.Sprintf("Its remedy, %s, has ended as %s: push a fix, or run `ooda approve %[1]s` to have it tried again.", a.ID, a.Status)
		}
	}
	return step + howToUndo(s)
}

func howToUndo(s *state.State) string {
	commands := RevertCommands(state.Status{Level: s.Policy.Level, Incident: s.Incident, Actions: s.Actions})
	if len(commands) == 0 {
		return ""
	}
	return " To undo it: " + strings.Join(commands, "; ")
}

// unknownNeeds is the need of a head that nobody can vouch for, and that no run is judging.
func unknownNeeds(s *state.State) []state.Need {
	b, main := s.Branch, MainOf(s)
	if main.Verdict != state.Unknown || b.UnknownSince.IsZero() || s.Search != nil || len(s.Rechecks) > 0 {
		return nil
	}
	need := state.Need{Key: keyUnknown, Title: "Tests could not be judged", Text: sentence("The default branch is " + main.String())}
	overdue := afterACycle(s, b.UnknownSince.Add(patience))
	switch judged := b.Verdict == state.Unknown && b.Tested == b.Head; {
	case b.Unreadable.Outage, b.Unreadable.Why == "" && judged && b.Outage:
		need.Key, need.Due = need.Key+"outage", overdue
		need.Text += " It is tried again at each cycle. Run `ooda doctor` to check the set-up."
	case b.Unreadable.Why != "":
		need.Key += "unreadable"
	case judged:
		need.Text = withStep(need.Text, "`ooda recheck`", "Run `ooda recheck` once that is mended.")
		if fix := state.Find(s.Actions, func(a state.Action) bool {
			return a.MendsTests && a.Status == state.Pending && a.Held && !a.Wanted()
		}); fix != nil {
			need.Text += fmt.Sprintf(" If the code is at fault, `ooda approve %s` has it mended.", fix.ID)
		}
	case b.Unwatched != "":
		need.Key, need.Title = keyUnwatched, "Tests are not run"
	default:
		need.Key, need.Due = keyLate, afterACycle(s, b.UnknownSince.Add(patience+s.Policy.Interval))
		need.Text += " Run `ooda recheck` to test it now."
	}
	return []state.Need{need}
}

const (
	keyUnwatched = keyUnknown + "unwatched"
	keyLate      = keyUnknown + "late"
)

// trackUnknown keeps the time from which nobody has been able to vouch for the head.
func (p update) trackUnknown() {
	switch {
	case MainOf(p.State).Verdict != state.Unknown:
		p.Branch.UnknownSince = time.Time{}
	case p.Branch.UnknownSince.IsZero():
		p.Branch.UnknownSince = p.now
	}
}
