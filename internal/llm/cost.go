package llm

import (
	"cmp"
	"encoding/json"
	"math"
	"sort"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
)

// Usage is what a conversation has used. An attempt whose reply was lost, or
// came without usage, counts as a call with a cost and no tokens.
type Usage struct {
	Calls        int         `json:"calls"`
	InputTokens  int         `json:"input_tokens"`
	CachedTokens int         `json:"cached_tokens"` // a part of InputTokens
	OutputTokens int         `json:"output_tokens"`
	Cost         units.Money `json:"cost_usd"`
}

func (u Usage) plus(v Usage) Usage {
	return Usage{
		Calls:        u.Calls + v.Calls,
		InputTokens:  u.InputTokens + v.InputTokens,
		CachedTokens: u.CachedTokens + v.CachedTokens,
		OutputTokens: u.OutputTokens + v.OutputTokens,
		Cost:         u.Cost + v.Cost,
	}
}

// tokens is the usage of one call. cached and written are parts of input.
type tokens struct {
	input, cached, written, output int
	charged                        units.Money // the provider's own figure, if it gives one
}

func (t tokens) known() bool { return t.input > 0 }

type cacheDetails struct {
	Cached  int `json:"cached_tokens"`
	Written int `json:"cache_write_tokens"`
	Created int `json:"cache_creation_tokens"` // LiteLLM's name for Written
}

// maxTokens is beyond any real call, and keeps costs far from overflow.
const maxTokens = 1_000_000_000

// readCost reads usage.cost, in dollars, and rounds it up.
func readCost(raw json.RawMessage) units.Money {
	const maxDollars, floatError = 1e6, 1e-6
	var u struct {
		Cost json.Number `json:"cost"`
	}
	_ = json.Unmarshal(raw, &u) // without it our price stands
	dollars, err := u.Cost.Float64()
	if err != nil || dollars <= 0 || dollars > maxDollars {
		return 0
	}
	return units.Money(math.Ceil(dollars*float64(units.Dollar) - floatError))
}

// readUsage reads the usage of OpenAI's formats. What is absent or absurd is unknown.
func readUsage(raw json.RawMessage) tokens {
	var u struct {
		Prompt        int          `json:"prompt_tokens"`
		PromptDetails cacheDetails `json:"prompt_tokens_details"`
		Completion    *int         `json:"completion_tokens"`
		Input         int          `json:"input_tokens"`
		InputDetails  cacheDetails `json:"input_tokens_details"`
		Output        *int         `json:"output_tokens"`
		Total         int          `json:"total_tokens"`
		Created       int          `json:"cache_creation_input_tokens"` // Anthropic's name, which gateways pass on
	}
	t := tokens{charged: readCost(raw)}
	if json.Unmarshal(raw, &u) != nil {
		return t
	}
	input, output, cache := cmp.Or(u.Prompt, u.Input), cmp.Or(u.Completion, u.Output), cmp.Or(u.PromptDetails, u.InputDetails)
	cache.Written = cmp.Or(cache.Written, cache.Created, u.Created)
	if input < 1 || output == nil || min(*output, u.Total, cache.Cached, cache.Written) < 0 || max(input, *output, u.Total) > maxTokens {
		return t
	}
	t.input, t.cached = input, min(cache.Cached, input)
	t.written = min(cache.Written, input-t.cached)
	// Some servers count hidden reasoning in the total only.
	t.output = max(*output, u.Total-input)
	return t
}

// readMessagesUsage reads Anthropic's usage, in which input_tokens leaves out what the cache read or wrote.
func readMessagesUsage(raw json.RawMessage) tokens {
	var u struct {
		Input   *int `json:"input_tokens"`
		Cached  int  `json:"cache_read_input_tokens"`
		Written int  `json:"cache_creation_input_tokens"`
		Output  *int `json:"output_tokens"`
	}
	t := tokens{charged: readCost(raw)}
	if json.Unmarshal(raw, &u) != nil || u.Input == nil || u.Output == nil ||
		min(*u.Input, u.Cached, u.Written, *u.Output) < 0 || max(*u.Input, u.Cached, u.Written, *u.Output) > maxTokens {
		return t
	}
	t.input, t.cached, t.written, t.output = *u.Input+u.Cached+u.Written, u.Cached, u.Written, *u.Output
	return t
}

// usage books a call at the higher of our price and the provider's figure.
func (t tokens) usage(price config.Price) Usage {
	return Usage{Calls: 1, InputTokens: t.input, CachedTokens: t.cached, OutputTokens: t.output, Cost: max(t.priced(price), t.charged)}
}

func (t tokens) priced(price config.Price) units.Money {
	return total(
		charge{t.input - t.cached - t.written, price.Input},
		charge{t.cached, price.CachedInput},
		charge{t.written, price.CacheWrite},
		charge{t.output, price.Output},
	)
}

// worstCase is the most that a call with so many tokens can cost.
func worstCase(price config.Price, input, output int) units.Money {
	return total(charge{input, max(price.Input, price.CachedInput, price.CacheWrite)}, charge{output, price.Output})
}

// minOutput is the lowest that a cap may press the output limit. With less, few replies would be whole.
const minOutput = 1024

// affordable is the highest output limit up to wanted whose worst case is within left, or else the lowest allowed.
func affordable(price config.Price, input, wanted int, left units.Money) int {
	least := min(minOutput, wanted)
	return least + sort.Search(wanted-least, func(more int) bool { return worstCase(price, input, least+more+1) > max(left, 0) })
}

type charge struct {
	tokens     int
	perMillion units.Money
}

// total adds charges exactly, then rounds up.
func total(charges ...charge) units.Money {
	const million = 1_000_000
	var whole, millionths units.Money
	for _, c := range charges {
		whole += units.Money(c.tokens) * (c.perMillion / million)
		millionths += units.Money(c.tokens) * (c.perMillion % million)
	}
	return whole + (millionths+million-1)/million
}
