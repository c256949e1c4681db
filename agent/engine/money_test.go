package engine

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

const dollar = units.Dollar

func rigWithChanges(n int, edits ...func(*config.Config)) (r *rig, ids []string) {
	r = newRig(edits...)
	r.win(backlog, found(numbered(n)...))
	for _, action := range r.ids(state.Pending) {
		ids = append(ids, r.work(action))
	}
	return r, ids
}

func TestTheDaysBudgetWarnsStopsAndComesBackAtMidnight(t *testing.T) {
	r, ids := rigWithChanges(1)
	id := ids[0]
	pay := func(cost units.Money) {
		r.askTurn(id, cost, 0)
		r.spend(id, cost)
	}
	pay(8*dollar - 1)
	assert.Empty(t, r.notices())
	pay(1)
	pay(dollar)
	assert.Equal(t, []string{"Budget warning"}, r.notices())

	r.askTurn(id, 5*dollar, 0)
	assert.Equal(t, dollar, r.Change(id).Orders.Granted, "only what is left")
	r.spend(id, dollar)
	assert.Equal(t, state.Midnight(r.now), r.NextCycleAt(r.now))
	r.askTurn(id, 0, 0)
	assert.Empty(t, r.Ledger.Grants, "not even a call that is free")
	r.askTurn(id, dollar, 0)
	assert.Empty(t, r.Ledger.Grants)
	assert.Equal(t, []string{"Budget warning", "Today's budget is used up"}, r.notices())

	r.now = state.Midnight(r.now)
	r.apply(state.Event{})
	assert.Equal(t, dollar, r.Change(id).Orders.Granted)
	assert.False(t, r.NextCycleAt(r.now).After(r.now))
}

func TestALimitOfZeroTurnsTheStopOff(t *testing.T) {
	r, ids := rigWithChanges(1, func(cfg *config.Config) { cfg.Cost.DailyLimit = 0 })
	r.askTurn(ids[0], 500*dollar, 0)
	assert.Equal(t, 500*dollar, r.Change(ids[0]).Orders.Granted)
	r.spend(ids[0], 500*dollar)
	assert.False(t, r.Exhausted(r.now))
	assert.Empty(t, r.notices())
}

func TestAGrantIsSettledAgainstItsOwnDay(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.askTurn(ids[0], 4*dollar, 0)
	assert.Equal(t, 4*dollar, r.Ledger.Spent(r.now), "unsettled, it counts as spent")
	assert.Zero(t, SummaryOf(r.State, r.now).Spent(r.now), "but is not shown as spent")
	r.now = state.Midnight(r.now)
	r.spend(ids[0], 3*dollar)
	assert.Zero(t, r.Ledger.Spent(r.now))
	assert.Equal(t, 3*dollar, r.Totals.Spent)

	r.askTurn(ids[0], dollar, 0)
	r.spend(ids[0], dollar)
	r.now = r.now.Add(-time.Hour)
	r.apply(state.Event{})
	assert.Equal(t, dollar, r.Ledger.Spent(r.now), "a clock set back brings no fresh budget")
	assert.Equal(t, dollar, SummaryOf(r.State, r.now).Spent(r.now))
}

func TestAGrantThatIsNeverAccountedForIsBookedWhole(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.Policy.CycleCap = 2 * dollar
	r.askTurn(ids[0], 3*dollar, 0)
	r.apply(state.Event{Began: true})
	r.apply(state.Event{Lost: ids[0]})
	r.apply(state.Event{Ended: &state.Decision{Result: state.TimedOut, Cost: CostUnknown}})
	assert.Equal(t, 5*dollar, r.Ledger.Settled)
	assert.Empty(t, r.Ledger.Grants)
	assert.Equal(t, state.Failed, r.Change(ids[0]).Outcome)
}

func TestMoneyOnlySetAsideIsNoReasonToAnnounceTheStop(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.Policy.CycleCap = 10 * dollar
	r.begin()
	r.askTurn(ids[0], dollar, dollar/2)
	assert.Empty(t, r.Change(ids[0]).Orders.Grant)
	r.end(state.Decision{Result: state.Succeeded})
	assert.Equal(t, dollar, r.Change(ids[0]).Orders.Granted)
	assert.Empty(t, r.notices())
}

func TestOneChangeWritesAtATimeOldestFirst(t *testing.T) {
	r, ids := rigWithChanges(3)
	for _, i := range []int{1, 2, 0} {
		r.askTurn(ids[i], dollar, 0)
	}
	for _, i := range []int{1, 0, 2} {
		require.Len(t, r.Ledger.Grants, 1)
		require.Equal(t, r.Change(ids[i]).Turn.ID, r.Ledger.Grants[0].ID)
		r.spend(ids[i], 1)
	}
}

func TestSpendNeverPassesTheLimitOrFalls(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		upTo := func(most units.Money) units.Money { return units.Money(random.Int64N(int64(most) + 1)) }
		r, ids := rigWithChanges(3)
		r.Policy.CycleCap = 2 * dollar
		byDay, total := map[string]units.Money{}, units.Money(0)
		use := func(id string) (cost units.Money) {
			for _, g := range r.Ledger.Grants {
				if g.ID == id {
					cost = upTo(g.Amount)
					byDay[g.Day], total = byDay[g.Day]+cost, total+cost
					require.LessOrEqual(t, byDay[g.Day], 10*dollar, "seed %d", seed)
				}
			}
			return cost
		}
		for range 500 {
			before := r.Ledger
			r.now = r.now.Add(time.Duration(random.IntN(40)) * time.Minute)
			switch c := r.Change(ids[random.IntN(3)]); {
			case random.IntN(4) > 0 && c.Turn.ID == "":
				r.askTurn(c.ID, upTo(4*dollar), 0)
			case random.IntN(4) > 0:
				r.spend(c.ID, use(c.Turn.ID))
			case r.Running == nil:
				r.begin()
			default:
				r.apply(state.Event{Ended: &state.Decision{Cost: use(CycleGrant(r.Running.Number))}})
			}
			require.LessOrEqual(t, r.Ledger.Spent(r.now), 10*dollar, "seed %d", seed)
			require.Equal(t, byDay[r.Ledger.Day], r.Ledger.Settled, "seed %d", seed)
			require.True(t, before.Day < r.Ledger.Day || before.Settled <= r.Ledger.Settled, "seed %d", seed)
			require.Equal(t, total, r.Totals.Spent, "seed %d", seed)
		}
	}
}

func TestALimitBelowOneCallIsNamed(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.askTurn(ids[0], 20*dollar, 11*dollar)
	assert.Equal(t, []string{"The daily limit is too low"}, r.notices())
	status := StatusOf(r.State, r.now)
	assert.Regexp(t, `\$11.*\$10.*cost.daily_limit_usd`, status.Changes[0].Detail)
	assert.Contains(t, status.Warnings, status.Changes[0].Detail)
}
