package llm

import (
	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
)

// The small fix that CallsFor assumes, in tokens.
const (
	typicalOpening = 2000
	agentOpening   = 10_000 // with an outside agent's own instructions and tools
	typicalGrowth  = 800
	typicalOutput  = 250
	// New text is reserved at about this many times its real count.
	typicalMargin = 3
)

// CallsFor estimates how many calls of a typical small fix limit buys, with no
// cache hits, before the next call's reservation would pass it. It is at most
// cfg.MaxTurns, and 0 for a model with no price.
func CallsFor(cfg config.LLM, limit units.Money) int { return callsFrom(cfg, typicalOpening, limit) }

// AuthorCalls is CallsFor for whichever author is configured.
func AuthorCalls(cfg config.Config, limit units.Money) int {
	if cfg.Author.Outside() {
		return callsFrom(cfg.LLM, agentOpening, limit)
	}
	return CallsFor(cfg.LLM, limit)
}

func callsFrom(cfg config.LLM, opening int, limit units.Money) int {
	if cfg.Price == nil {
		return 0
	}
	var spent units.Money
	prompt, added := 0, opening
	for calls := range cfg.MaxTurns {
		bound := prompt + added*typicalMargin
		if calls == 0 {
			bound += templateTokens
		}
		if spent+worstCase(*cfg.Price, bound, min(minOutput, cfg.MaxOutputTokens)) > limit {
			return calls
		}
		prompt, added = min(prompt+added, cfg.ContextTokens), typicalGrowth
		spent += tokens{input: prompt, output: min(typicalOutput, cfg.MaxOutputTokens)}.priced(*cfg.Price)
	}
	return cfg.MaxTurns
}
