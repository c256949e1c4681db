package engine

import (
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

func (p update) rollOverDay() {
	if today := state.Day(p.now); today > p.Ledger.Day {
		for _, c := range p.OpenChanges() {
			if waitsForMidnight(p.State, c) {
				p.markMoved(c)
			}
		}
		p.Ledger = state.Ledger{Day: today, Grants: p.Ledger.Grants, Before: state.DaySpend{Day: p.Ledger.Day, Settled: p.Ledger.Settled}}
	}
}

// grant sets aside as much of want as the day still has.
func (p update) grant(id string, want units.Money) units.Money {
	amount := p.Affordable(want, p.now)
	p.Ledger.Grants = append(p.Ledger.Grants, state.Grant{ID: id, Day: p.Ledger.Day, Amount: amount})
	return amount
}

// Granted returns the money set aside under an id, and whether there is such a grant.
func Granted(s *state.State, id string) (units.Money, bool) {
	if g := state.Find(s.Ledger.Grants, func(g state.Grant) bool { return g.ID == id }); g != nil {
		return g.Amount, true
	}
	return 0, false
}

// settle books what a run really cost, against the day of its grant.
func (p update) settle(id string, spent units.Money) {
	at := slices.IndexFunc(p.Ledger.Grants, func(g state.Grant) bool { return g.ID == id })
	if at < 0 {
		return
	}
	spent = max(spent, 0)
	if p.Ledger.Grants[at].Day == p.Ledger.Day {
		p.Ledger.Settled += spent
	}
	p.Totals.Spent += spent
	p.Ledger.Grants = slices.Delete(p.Ledger.Grants, at, at+1)
	if spent > 0 { // the total tells it from the same cycle of a project that was started afresh
		p.record(state.Entry{Key: fmt.Sprintf("spend:%s:%d", id, p.Totals.Spent), At: p.now, Spend: &state.Spend{For: id, Amount: spent}})
	}
	p.warnOfSpend()
}

// forfeit books the whole of a grant whose holder never said what it spent.
func (p update) forfeit(id string) {
	amount, _ := Granted(p.State, id)
	p.settle(id, amount)
}

// warnOfSpend warns once a day. A budget that is used up has its own message, from budgetNeeds.
func (p update) warnOfSpend() {
	if limit := p.Policy.Cost.DailyLimit; p.Ledger.Warned == 0 && p.Ledger.Settled < limit && nearLimit(p.State, p.Ledger.Settled) {
		p.Ledger.Warned = 1
		p.notify("Budget warning", fmt.Sprintf("%s of today's %s is spent.", p.Ledger.Settled, limit))
	}
}

// overDailyLimit says so if a change waits for more money than a whole day has, or else returns "".
func overDailyLimit(s *state.State, c *state.TrackedChange) string {
	limit := s.Policy.Cost.DailyLimit
	if limit == 0 || !c.Open() || !c.Turn.Paid || c.Turn.Least <= limit || c.Orders.Grant == c.Turn.ID {
		return ""
	}
	return fmt.Sprintf("The next model call of change %s may cost %s, and the daily limit is %s: raise cost.daily_limit_usd.", c.ID, c.Turn.Least, limit)
}

// BudgetStep is what approving a change that hit its cap adds: as much again, and at least one call.
func BudgetStep(limit, need units.Money) units.Money { return max(limit, need) }

func nearLimit(s *state.State, spent units.Money) bool {
	cost := s.Policy.Cost
	return cost.DailyLimit > 0 && float64(spent)*100 >= float64(cost.DailyLimit)*cost.WarningThresholdPct
}
