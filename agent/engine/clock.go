package engine

import (
	"time"

	"github.com/ooda/ooda/agent/state"
)

// clockSkew is how far two clocks that are both right may differ.
const clockSkew = time.Hour

// ClockWasAhead reports whether a time in the state can only have come from a clock that has since been set back.
func ClockWasAhead(then, now time.Time) bool { return then.Sub(now) > clockSkew }

// followClock brings back to now whatever happened in the future, or all that waits on it would wait until then.
func (p update) followClock() {
	bringBack := func(times ...*time.Time) {
		for _, t := range times {
			if ClockWasAhead(*t, p.now) {
				*t = p.now
			}
		}
	}
	bringBack(&p.LastCycle, &p.Position.At, &p.Branch.SeenAt, &p.Branch.UnknownSince, &p.Told.Due, &p.DigestAt, &p.WokeAt)
	if p.Incident != nil {
		bringBack(&p.Incident.Start)
	}
	//workflowcheck:ignore order does not matter
	for name, d := range p.Domains {
		bringBack(&d.LastRun)
		p.Domains[name] = d
	}
	for i := range p.Actions {
		bringBack(&p.Actions[i].QueuedAt)
	}
	for i := range p.Failing {
		bringBack(&p.Failing[i].Since)
	}
	for _, c := range p.OpenChanges() {
		bringBack(&c.MovedAt, &c.PushedAt, &c.CheckWait.Since)
		if ClockWasAhead(c.Refusal.Until, p.now.Add(clockSkew)) {
			c.Refusal.Until = p.now
		}
	}
	p.bringBackLedger()
}

// bringBackLedger books on today what was spent on a day to come. Tomorrow's is left, since midnight will mend that.
func (p update) bringBackLedger() {
	l, today := &p.Ledger, state.Day(p.now)
	if l.Day <= state.Day(state.Midnight(p.now)) {
		return
	}
	if l.Before.Day == today {
		l.Settled += l.Before.Settled
	}
	l.Day, l.Before = today, state.DaySpend{}
	for i := range l.Grants {
		l.Grants[i].Day = min(l.Grants[i].Day, today)
	}
}
