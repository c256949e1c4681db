package state

import (
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Ledger is the day's money.
type Ledger struct {
	Day     string      `json:"date"`
	Settled units.Money `json:"settled_usd"`
	Grants  []Grant     `json:"grants,omitempty"`
	Warned  int         `json:"warned,omitempty"` // not 0 once warned today
	// Before is the day before, in case that ended only because the clock was wrong.
	Before DaySpend `json:"before,omitzero"`
}

// DaySpend is what one day cost.
type DaySpend struct {
	Day     string      `json:"date"`
	Settled units.Money `json:"settled_usd"`
}

// Grant is money set aside for one run. Until it is settled it counts as spent.
type Grant struct {
	ID     string      `json:"id"`
	Day    string      `json:"date"`
	Amount units.Money `json:"amount_usd"`
}

// Day names the UTC day of a moment.
func Day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Midnight returns the start of the next UTC day.
func Midnight(t time.Time) time.Time { return t.UTC().Truncate(24 * time.Hour).Add(24 * time.Hour) }

// Spent returns what is booked or set aside on the day of now.
func (l Ledger) Spent(now time.Time) units.Money { return l.Booked(now) + l.Reserved(now) }

// Booked returns the part of Spent that has really been paid.
func (l Ledger) Booked(now time.Time) units.Money {
	if l.Day >= Day(now) { // a clock set back must not bring a fresh budget
		return l.Settled
	}
	return 0
}

// Reserved returns the part of Spent that is only set aside.
func (l Ledger) Reserved(now time.Time) (sum units.Money) {
	for _, g := range l.Grants {
		if g.Day >= Day(now) {
			sum += g.Amount
		}
	}
	return sum
}

// Affordable returns as much of want as the day's budget still has.
func (s *State) Affordable(want units.Money, now time.Time) units.Money {
	if s.Policy.Cost.DailyLimit == 0 {
		return want
	}
	return max(min(want, s.Policy.Cost.DailyLimit-s.Ledger.Spent(now)), 0)
}

// Exhausted reports whether the day's budget is used up.
func (s *State) Exhausted(now time.Time) bool { return s.Affordable(1, now) == 0 }

// NextCycleAt returns the earliest moment at which a cycle may start. The zero time means at once.
func (s *State) NextCycleAt(now time.Time) time.Time {
	var due time.Time
	if !s.LastCycle.IsZero() {
		due = s.LastCycle.Add(s.Policy.Interval)
	}
	if s.Exhausted(now) && due.Before(Midnight(now)) {
		return Midnight(now)
	}
	return due
}
