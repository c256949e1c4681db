package starter

import (
	"context"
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
	capKey      = "skills.dev-cycle.cost_limit_usd"
)

// capAdvice says how many model calls the cap on a change buys. If that is too few, better is a cap that is enough.
func capAdvice(p *project) (advice string, better units.Money) {
	skill, _ := p.skills.Find(engine.DevCycle)
	limit := skill.Cap(p.cfg)
	calls, wanted := llm.CallsFor(p.cfg.LLM, limit), min(enoughCalls, p.cfg.LLM.MaxTurns)
	advice = fmt.Sprintf("The cap of %s on a change buys about %d calls of %s.", limit, calls, p.cfg.LLM.Model)
	if daily := p.cfg.Cost.DailyLimit; llm.CallsFor(p.cfg.LLM, daily) == 0 {
		advice += fmt.Sprintf(" But one call sets aside about %s, and the daily limit is %s, so no change can start: raise cost.daily_limit_usd.", oneCall(p.cfg.LLM), daily)
	}
	if calls >= wanted {
		return advice, 0
	}
	for better = units.Dollar / 4; llm.CallsFor(p.cfg.LLM, better) < wanted && better < 1000*units.Dollar; {
		better *= 2
	}
	return advice + fmt.Sprintf(" A small fix can take %d: set %s to %.2f.", wanted, capKey, better.Float()), better
}

// oneCall is the least limit, in whole cents, that buys a first call.
func oneCall(model config.LLM) units.Money {
	const cent, mostCents = units.Dollar / 100, 100_000
	return cent * units.Money(sort.Search(mostCents, func(cents int) bool { return llm.CallsFor(model, cent*units.Money(cents)) > 0 }))
}

// raiseCap sets the cap on a change, if the person at the terminal agrees.
func (a *app) raiseCap(ctx context.Context, p *project, to units.Money) (raised bool, err error) {
	if agreed, err := a.agrees(ctx, fmt.Sprintf("Raise it to %s?", to)); !agreed {
		return false, err
	}
	err = p.set(ctx, capKey, to.Float())
	return err == nil, err
}
