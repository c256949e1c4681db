package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

const (
	// patience is how long something that may pass by itself is left to do so.
	patience = time.Hour
	// afterWake is how long work gets to catch up, before time that passed under a halt or with no worker counts against it.
	afterWake = 10 * time.Minute
	// deliveryPatience is how long a message may be tried before the status says so.
	deliveryPatience = 10 * time.Minute
	// reminderLife is how long a missed watch, or an author's giving up, stays among the needs, since neither has to be answered.
	reminderLife = 24 * time.Hour
)

// Prefixes of keys. Such a need comes and goes as work is tried again, and is told only once.
const (
	keyRed     = "red/"
	keyUnknown = "unknown/"
)

const keyPaused = "paused"

func changeKey(c *state.TrackedChange) string { return fmt.Sprintf("%s.%x/", c.ID, c.MovedAt.Unix()) }

// Needs returns all that needs a person now, the most pressing first. The status, the card, the report and the messages all come from it.
func Needs(s *state.State, now time.Time) []state.Need {
	return slices.DeleteFunc(allNeeds(s, now), func(n state.Need) bool { return n.Due.After(now) })
}

// NextMessageAt returns when time alone will bring a message about, or the zero time.
func NextMessageAt(s *state.State, now time.Time) (at time.Time) {
	times := []time.Time{s.Told.Due, nextDigestAt(s), nextRedeliveryAt(s)}
	for _, n := range allNeeds(s, now) {
		times = append(times, n.Due)
	}
	for _, t := range times {
		if s.Policy.Notifies && t.After(now) && (at.IsZero() || t.Before(at)) {
			at = t
		}
	}
	return at
}

// allNeeds includes those that are not due yet.
func allNeeds(s *state.State, now time.Time) []state.Need {
	needs := slices.Concat(stopNeeds(s), redNeeds(s), unknownNeeds(s))
	for i := range s.Changes {
		needs = append(needs, changeNeeds(s, &s.Changes[i], now)...)
	}
	needs = slices.Concat(needs, budgetNeeds(s, now), alertNeeds(s), skillNeeds(s))
	if s.Halt.On() || s.Problem != "" { // nothing moves then, and the first need says why
		needs = slices.DeleteFunc(needs, func(n state.Need) bool { return !n.Due.IsZero() })
	}
	return append(needs, deliveryNeeds(s)...)
}

// sentence ends a text with a full stop, unless it has an end.
func sentence(text string) string {
	if text = strings.TrimSpace(text); text == "" || strings.ContainsAny(text[len(text)-1:], ".?!") {
		return text
	}
	return text + "."
}

// withStep adds the next step to a text that does not name its command already.
func withStep(text, command, step string) string {
	if strings.Contains(text, command) {
		return sentence(text)
	}
	return sentence(text) + " " + step
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// afterACycle holds a time back until a cycle has had its chance since the project woke.
func afterACycle(s *state.State, due time.Time) time.Time {
	if s.LastCycle.After(s.WokeAt) {
		return due
	}
	return latest(due, s.WokeAt.Add(afterWake))
}

func stopNeeds(s *state.State) (needs []state.Need) {
	if s.Halt.On() {
		text := withStep("The project is halted: "+s.Halt.Reason, "`ooda resume`", "Run `ooda resume` to go on.")
		needs = append(needs, state.Need{Key: "halt", Title: "Halted", Text: text})
	}
	if s.Problem != "" {
		needs = append(needs, state.Need{Key: keyPaused, Title: "Paused", Text: sentence("Work is paused: "+s.Problem) + " It goes on once that is mended."})
	}
	if s.Unaccepted != "" {
		needs = append(needs, state.Need{Key: Digest(s.Unaccepted), Title: "Tracked files need your trust", Text: "Watching goes on, but " + s.Unaccepted + "."})
	}
	return needs
}

func changeNeeds(s *state.State, c *state.TrackedChange, now time.Time) []state.Need {
	need := state.Need{Key: changeKey(c), Change: c.ID, URL: c.URL}
	named := fmt.Sprintf("Change %s (%s)", c.ID, c.Title())
	wait := c.LastWait
	if c.Wait.For == state.ForPerson { // the first release stored no LastWait
		wait = c.Wait
	}
	switch {
	case !c.Open() && c.Doubt != "" && c.Alarm == "" && c.Outcome != state.Reverted && now.Sub(c.MovedAt) < reminderLife:
		need.Title = "Merged, but not watched: " + c.Title()
		need.Text = fmt.Sprintf("%s was merged, and its health check proves nothing: %s Look the service over. Run `ooda revert %s` if it did harm.", named, sentence(c.Doubt), c.ID)
	case !c.Open() && stillGivenUp(s, c) && now.Sub(c.MovedAt) < reminderLife: // with no title, since its end had a message
		need.Text = sentence(named+" has ended, as "+c.Reason) + retryStep(c.Change)
	case !c.Open():
		return nil
	case c.Alarm != "" && wait.For != state.ForPerson && (wait.For != "" || s.Halt.On()): // no cycle runs meanwhile, so no scan would tell
		need.Key, need.Title = need.Key+"alarm", "Broken after a merge"
		need.Text = fmt.Sprintf("%s was merged, and what was healthy is broken: %s It has not been dealt with: %s Look into it now, or wait: it is tried again.",
			named, sentence(c.Alarm), sentence(cmp.Or(wait.Why, "the project is halted")))
	case c.Asking():
		need.Key, need.Title = c.Approval.ID, "Approval needed: "+c.Title()
		need.Text = AskText(c.Approval)
	case overDailyLimit(s, c) != "":
		need.Key, need.Title, need.Text = need.Key+"limit", "The daily limit is too low", overDailyLimit(s, c)
	case wait.For == state.ForPerson && c.Approval.ID == "" && (c.Orders.Stop == "" || c.Stage == state.Closing):
		need.Key, need.Title, need.Text = need.Key+"person", "A change waits for you: "+c.Title(), sentence(named+" waits: "+wait.Why)
		if c.Alarm != "" {
			need.Text += " What was healthy before its merge is broken: " + sentence(c.Alarm)
		}
	case c.MovedAt.IsZero(), waitsForMidnight(s, c):
		return nil
	default:
		need.Title, need.Due = "A change is stuck: "+c.Title(), c.MovedAt.Add(patience)
		if c.MergeQueued && !c.AutoMerge && len(c.Reasons) == 0 { // it waits for a review, which its proposal's message asked for
			need.Title = ""
		}
		if !c.Idle() {
			need.Due = latest(need.Due, s.WokeAt.Add(afterWake))
		}
		need.Text = fmt.Sprintf("%s has not moved for %s: %s Run `ooda show %s` to look at it.", named,
			FormatDuration(now.Sub(c.MovedAt)), sentence(cmp.Or(wait.Why, c.Wait.Why, "it is still "+string(c.Stage))), c.ID)
	}
	return []state.Need{need}
}

// stillGivenUp reports whether a change's author gave up, and nobody has taken the matter up since.
func stillGivenUp(s *state.State, c *state.TrackedChange) bool {
	a := s.Action(c.Action.ID)
	return strings.HasPrefix(c.Reason, authorGaveUp) && a != nil && a.Status == state.GivenUp && a.LastChange == c.ID && (!a.MendsTests || s.Red())
}

func retryStep(c state.Change) string {
	if c.Action.Undoes != "" {
		return fmt.Sprintf(" `ooda show %s` says more, and `ooda revert %s` tries again.", c.ID, c.Action.Undoes)
	}
	return fmt.Sprintf(" `ooda show %s` says more, and `ooda approve %s` tries again.", c.ID, c.Action.ID)
}

// AskText puts a question to a person, with the command that answers it.
func AskText(a state.Approval) string {
	return fmt.Sprintf("%s Run `ooda approve %s` or reject it; `ooda show %[2]s` shows it first.", sentence(a.Summary), a.ID)
}

// waitsForMidnight reports whether what is left of the day's budget is too little for a change's next call.
func waitsForMidnight(s *state.State, c *state.TrackedChange) bool {
	limit := s.Policy.Cost.DailyLimit
	return limit > 0 && c.Turn.Paid && c.Orders.Grant != c.Turn.ID && c.Turn.Least <= limit && s.Ledger.Settled+max(c.Turn.Least, 1) > limit
}

const budgetUsedUp = "Today's budget is used up. Work goes on at midnight UTC, or raise cost.daily_limit_usd."

func budgetNeeds(s *state.State, now time.Time) []state.Need {
	limit := s.Policy.Cost.DailyLimit
	waiting := slices.ContainsFunc(s.OpenChanges(), func(c *state.TrackedChange) bool { return waitsForMidnight(s, c) })
	if limit == 0 || s.Ledger.Day < state.Day(now) || s.Ledger.Settled < limit && !waiting {
		return nil
	}
	return []state.Need{{Key: budgetKey(s), Title: "Today's budget is used up", Text: budgetUsedUp}}
}

func budgetKey(s *state.State) string { return "budget." + s.Ledger.Day + "/" }

// alertNeeds leaves the alerts that stand for the verdict to redNeeds and unknownNeeds.
func alertNeeds(s *state.State) (needs []state.Need) {
	for _, a := range s.Alerts {
		if a.Severity == state.Info || isRed(a) || a.Type == state.AlertTestsUnknown || coveredByCritical(s, a) {
			continue
		}
		need := state.Need{
			Key: alertKey(a), Title: "Warning in " + a.Domain,
			Text: fmt.Sprintf("%s reports: %s Look into it; it clears once %[1]s no longer finds it.", a.Skill, sentence(cmp.Or(a.Detail, a.Type))),
		}
		if a.Type == state.AlertSlow { // one late answer is nothing that a person can mend
			need.Due = afterACycle(s, a.Since.Add(patience))
		}
		if awaitsRescan(s, a) { // the merge has most likely mended it
			need.Due = lastUpdateAt(s).Add(patience)
		}
		if a.Type == state.AlertTestsGone {
			need.Title = "Failing tests no longer run"
		} else if a.Severity == state.Critical {
			need.Title = "Critical alert in " + a.Domain
		}
		needs = append(needs, need)
	}
	return needs
}

func alertKey(a state.ActiveAlert) string {
	return Digest(a.Domain, string(a.Severity), a.Type, a.Subject)
}

// coveredByCritical reports whether a critical alert says all that a warning does, as when every endpoint is down.
func coveredByCritical(s *state.State, a state.ActiveAlert) bool {
	return a.Severity == state.Warning && a.Detail != "" && slices.ContainsFunc(s.Alerts, func(b state.ActiveAlert) bool {
		return b.Severity == state.Critical && !isRed(b) && b.Domain == a.Domain && strings.Contains(b.Detail, a.Detail)
	})
}

func skillNeeds(s *state.State) (needs []state.Need) {
	for _, f := range s.Failing {
		toldByVerdict := f.Skill == CheckTests && MainOf(s).Verdict == state.Unknown || f.Outage && s.Branch.Unreadable.Why != ""
		if f.Runs < 2 || toldByVerdict {
			continue
		}
		need := state.Need{
			Key: skillKey(f), Title: "A skill keeps failing: " + f.Skill,
			Text: fmt.Sprintf("%s has failed %d times in a row: %s Mend that, or set domains.%s.enabled to false.", f.Skill, f.Runs, sentence(f.Why), f.Domain),
		}
		if f.Outage {
			need.Due = afterACycle(s, f.Since.Add(patience))
		}
		needs = append(needs, need)
	}
	return needs
}

func skillKey(f state.FailingSkill) string { return Digest(f.Skill, f.Domain) + "/" }

const (
	keyUndelivered   = "undelivered"
	undeliveredTitle = "A message was not delivered"
)

func undeliveredText(u *state.Undelivered) string {
	return fmt.Sprintf(`The message "%s" was not delivered: %s`, u.First, sentence(u.Why))
}

func deliveryNeeds(s *state.State) []state.Need {
	const step = "Run `ooda doctor --notify` to try each target."
	need := state.Need{Key: keyUndelivered, Title: undeliveredTitle}
	switch u := s.Undelivered; {
	case !s.Policy.Notifies:
		return nil
	case u != nil:
		need.Text = undeliveredText(u) + " " + step
	case len(s.Outbox) > 0 && !s.Outbox[0].At.IsZero():
		need.Title, need.Due = "", s.Outbox[0].At.Add(deliveryPatience) // its own message would only join the queue
		need.Key, need.Text = "undeliverable", fmt.Sprintf(`The message "%s" has not been delivered yet, and is being tried again. %s`, plain.Line(s.Outbox[0].Title, TitleBytes), step)
	default:
		return nil
	}
	return []state.Need{need}
}
