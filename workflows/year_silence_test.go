package workflows_test

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// yearSilence is what the checks for silence remember.
type yearSilence struct {
	doubted  time.Time            // since when the head has not been green, with nothing being done about it
	judged   bool                 // a test run has given a verdict since then
	asking   map[string]time.Time // by change: since when it has waited for a person
	verdict  state.Verdict        // in the state that was last seen
	standing []state.Need         // likewise
	sent     []string             // the keys of its notices
	told     map[string]bool      // by a need's key
}

// checkNeverSilent times troubles by a clock of its own, and then looks for each in the status.
func (y *year) checkNeverSilent(s *state.State, now time.Time) {
	status := engine.StatusOf(s, now)
	forYou := strings.Join(status.ForYou, "\n")
	working := s.Search != nil || slices.ContainsFunc(s.OpenChanges(), func(c *state.TrackedChange) bool { return c.Action.MendsTests })
	grace := time.Hour + y.policy.Interval // in which the cycles are the work under way
	queued := slices.ContainsFunc(s.Actions, func(a state.Action) bool {
		return a.MendsTests && a.Status == state.Pending && now.Sub(a.QueuedAt) <= grace
	})
	switch {
	case status.Halted:
		assert.Contains(y.t, forYou, "halted")
		y.doubted = time.Time{}
	case status.Main.Verdict == state.Green || working || status.Main.Verdict != y.verdict:
		y.doubted = time.Time{}
	case y.doubted.IsZero(), y.judged && s.Branch.UnknownSince.After(y.doubted): // a merge moved the head as its tests ended
		y.doubted, y.judged = now, false
	case now.Sub(y.doubted) > grace && !queued && now.Sub(s.WokeAt) > 10*time.Minute:
		y.seen["an hour not green"]++
		assert.Contains(y.t, forYou, "The default branch is", "it has been %s since %s, at %s", status.Main, y.doubted, now)
	}
	y.verdict = status.Main.Verdict

	for _, c := range status.Changes {
		since, known := y.asking[c.ID]
		tracked := s.Change(c.ID)
		answered := !tracked.Asking() && (tracked.Approval.ID != "" || tracked.Orders.Stop != "") // which it has yet to hear
		switch {
		case !c.Open || c.WaitsFor != state.ForPerson || status.Halted || answered:
			delete(y.asking, c.ID)
		case !known:
			y.asking[c.ID] = now
		case now.Sub(since) >= time.Hour:
			y.seen["an hour's wait for a person"]++
			assert.Contains(y.t, forYou, c.ID, "%+v", c)
		}
	}
}

// checkToldOnce holds the messages that are new against the needs.
func (y *year) checkToldOnce(s *state.State, now time.Time) {
	fresh := slices.DeleteFunc(slices.Clone(s.Outbox), func(n state.Notice) bool { return slices.Contains(y.sent, n.Key) })
	needs := engine.Needs(s, now)
	for _, need := range needs {
		messages := 0
		for _, n := range fresh {
			withAlarm := n.Title == "Tests are red" && strings.HasPrefix(need.Key, "red/") && !y.told[need.Key]
			if withAlarm || n.Title == need.Title && strings.Contains(n.Body, need.Text[:min(len(need.Text), 60)]) {
				messages++
			}
		}
		stood := slices.ContainsFunc(y.standing, func(n state.Need) bool { return n.Key == need.Key })
		alike := slices.ContainsFunc(needs, func(n state.Need) bool { return n.Key != need.Key && n.Text == need.Text })
		if y.told[need.Key] = y.told[need.Key] || messages > 0; !stood {
			y.seen["need"]++
		}
		if strings.HasPrefix(need.Key, "unknown/") && messages > 0 { // which stands for the heads that follow, until one is tested
			y.told["unknown/late"] = true
		}
		assert.True(y.t, y.told[need.Key], "never told: %+v", need)
		assert.False(y.t, stood && messages > 0 && !alike, "told again: %+v", need)
	}
	y.standing, y.sent = needs, nil
	for _, n := range s.Outbox {
		y.sent = append(y.sent, n.Key)
	}
}
