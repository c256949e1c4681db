package operator

import (
	"fmt"
	"sort"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/llm"
)

const (
	// enoughCalls is about what a small fix takes: search, read, edit, test, and a second try.
	enoughCalls = 12
	// CapKey is the config key of the cap on one change.
	CapKey = "skills.dev-cycle.cost_limit_usd"
)

// CapAdvice says how many model calls the cap on a change buys. If that is too few, better is a cap that is enough.
func (p *Project) CapAdvice() (advice string, better units.Money) {
	skill, _ := p.Skills.Find(engine.DevCycle)
	limit := skill.Cap(p.Config)
	calls, wanted := llm.AuthorCalls(p.Config, limit), min(enoughCalls, p.Config.LLM.MaxTurns)
	advice = fmt.Sprintf("The cap of %s on a change buys about %d calls of %s.", limit, calls, p.Config.LLM.Model)
	if daily := p.Config.Cost.DailyLimit; daily > 0 && llm.AuthorCalls(p.Config, daily) == 0 {
		advice += fmt.Sprintf(" But one call sets aside about %s, and the daily limit is %s, so no change can start: raise cost.daily_limit_usd.", firstCallCost(p.Config), daily)
	}
	if calls >= wanted {
		return advice, 0
	}
	for better = units.Dollar / 4; llm.AuthorCalls(p.Config, better) < wanted && better < 1000*units.Dollar; {
		better *= 2
	}
	return advice + fmt.Sprintf(" A small fix can take %d: set %s to %.2f.", wanted, CapKey, better.Float()), better
}

// firstCallCost is the least limit, in whole cents, that buys a first call.
func firstCallCost(cfg config.Config) units.Money {
	const cent, mostCents = units.Dollar / 100, 100_000
	return cent * units.Money(sort.Search(mostCents, func(cents int) bool { return llm.AuthorCalls(cfg, cent*units.Money(cents)) > 0 }))
}
