package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// Summary is what a list of many projects shows of one.
type Summary struct {
	Verdict state.Verdict `json:"verdict"`
	Halt    state.Halt    `json:"halt,omitzero"`
	Working bool          `json:"working,omitempty"`
	Ledger  state.Ledger  `json:"ledger,omitzero"`
	Needs   []SummaryNeed `json:"needs,omitempty"` // with those that are not due yet
}

// SummaryNeed is a need in a line.
type SummaryNeed struct {
	Title string    `json:"title"`
	Due   time.Time `json:"due,omitzero"`
}

// SummaryOf sums a project up.
func SummaryOf(s *state.State, now time.Time) Summary {
	summary := Summary{Verdict: MainOf(s).Verdict, Halt: s.Halt, Working: Working(s), Ledger: s.Ledger}
	for _, need := range allNeeds(s, now) {
		summary.Needs = append(summary.Needs, SummaryNeed{cmp.Or(need.Title, plain.Line(need.Text, TitleBytes)), need.Due})
	}
	return summary
}

// Due returns the titles of what needs a person now, the most pressing first.
func (s Summary) Due(now time.Time) (titles []string) {
	for _, need := range s.Needs {
		if !need.Due.After(now) {
			titles = append(titles, need.Title)
		}
	}
	return titles
}

// Spent returns what has been paid on the day of now. As in the status, a reservation is no part of that.
func (s Summary) Spent(now time.Time) units.Money { return s.Ledger.Booked(now) }

// Working reports whether a cycle, a search or a change is under way.
func Working(s *state.State) bool {
	return !s.Halt.On() && (s.Running != nil || SearchRuns(s) || slices.ContainsFunc(s.OpenChanges(), func(c *state.TrackedChange) bool { return !c.Idle() }))
}
