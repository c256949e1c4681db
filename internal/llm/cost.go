package llm

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"math"
	"sort"
	"sync"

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

// mostTokens is beyond any real call, and keeps costs far from overflow.
const mostTokens = 1_000_000_000

// readCost reads usage.cost, in dollars, and rounds it up.
func readCost(raw json.RawMessage) units.Money {
	const mostDollars, floatError = 1e6, 1e-6
	var u struct {
		Cost json.Number `json:"cost"`
	}
	_ = json.Unmarshal(raw, &u) // without it our price stands
	dollars, err := u.Cost.Float64()
	if err != nil || dollars <= 0 || dollars > mostDollars {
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
	if input < 1 || output == nil || min(*output, u.Total, cache.Cached, cache.Written) < 0 || max(input, *output, u.Total) > mostTokens {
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
		min(*u.Input, u.Cached, u.Written, *u.Output) < 0 || max(*u.Input, u.Cached, u.Written, *u.Output) > mostTokens {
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

// leastOutput is the lowest that a cap may press the output limit. With less, few replies would be whole.
const leastOutput = 1024

// affordable is the highest output limit up to wanted whose worst case is within left, or else the lowest allowed.
func affordable(price config.Price, input, wanted int, left units.Money) int {
	least := min(leastOutput, wanted)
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
		if spent+worstCase(*cfg.Price, bound, min(leastOutput, cfg.MaxOutputTokens)) > limit {
			return calls
		}
		prompt, added = min(prompt+added, cfg.ContextTokens), typicalGrowth
		spent += tokens{input: prompt, output: min(typicalOutput, cfg.MaxOutputTokens)}.priced(*cfg.Price)
	}
	return cfg.MaxTurns
}

// What a server's chat template may add to the text that we send: once, for its
// own instructions about tools, and around each item.
const (
	templateTokens = 1024
	framingTokens  = 8
)

// tokenCount ties a server's count of a prompt's tokens to the parts that it had.
type tokenCount struct {
	Tokens int      `json:"tokens"`
	Parts  []string `json:"parts"`
}

// inputBound returns the most input tokens that r can come to, and the digests
// of its parts. Parts that the server has already counted are taken at its
// count, and the rest at tokenBound.
func inputBound(r request, source string, last tokenCount) (bound int, parts []string) {
	weighed := []Part{Weigh(source, string(encode(r.tools)))}
	for _, item := range r.items {
		weighed = append(weighed, Weigh(source, string(item)))
	}
	return boundOf(weighed, last)
}

// Part is a piece of a prompt that later prompts may repeat.
type Part struct {
	Digest string
	Tokens int // at most
}

// Weigh returns the part that text is, for the server and model that source stands for.
func Weigh(source, text string) Part {
	sum := sha256.Sum256([]byte(source + "\n" + text))
	return Part{Digest: hex.EncodeToString(sum[:8]), Tokens: tokenBound(text) + framingTokens}
}

func boundOf(weighed []Part, last tokenCount) (bound int, parts []string) {
	counted := map[string]int{}
	for _, part := range last.Parts {
		counted[part]++
	}
	whole, sinceLast := templateTokens, last.Tokens
	for _, part := range weighed {
		parts = append(parts, part.Digest)
		whole += part.Tokens
		if counted[part.Digest]--; counted[part.Digest] < 0 {
			sinceLast += part.Tokens
		}
	}
	// The first part differs only for another model, whose count says nothing here.
	if last.Tokens == 0 || len(last.Parts) == 0 || last.Parts[0] != parts[0] {
		return whole, parts
	}
	return min(whole, sinceLast), parts
}

// tokenBound is the most tokens that text comes to, without knowing the tokenizer: one for each byte,
// but one for two where they are a pair that every vocabulary has. So digits, hashes, base64 and other
// scripts, which really can take a token a byte, get little or no discount.
func tokenBound(text string) int {
	pairs, tokens := commonPairs(), len(text)
	var joined uint8 // 1 if the last byte was the second of a pair
	for i := 1; i < len(text); i++ {
		joined = pairs[text[i-1]][text[i]] &^ joined
		tokens -= int(joined)
	}
	return tokens
}

// commonPairs is commonPair as a table, since every byte of every prompt is looked up.
var commonPairs = sync.OnceValue(func() *[256][256]uint8 {
	var table [256][256]uint8
	for a := range table {
		for b := range table[a] {
			if commonPair(byte(a), byte(b)) {
				table[a][b] = 1
			}
		}
	}
	return &table
})

func commonPair(a, b byte) bool {
	lower := func(c byte) bool { return 'a' <= c && c <= 'z' }
	vowel := func(c byte) bool { return c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' }
	switch a {
	case ' ':
		return b == ' ' || lower(b)
	case '\\': // one character, as JSON writes it
		return b == 'n' || b == 't' || b == '"'
	}
	return lower(a) && lower(b) && vowel(a) != vowel(b)
}
