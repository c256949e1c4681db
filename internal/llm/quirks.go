package llm

import (
	"errors"
	"strconv"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/units"
)

// maxGrowth is how many times its default the output limit may become.
const maxGrowth = 4

// serverQuirks is what a server's replies have taught. For names the settings that
// they were learnt under, so that a changed config starts afresh.
type serverQuirks struct {
	For          string `json:"for"`
	PromptBudget int    `json:"prompt_budget"`
	variant
	// Output is the output limit once it has grown, and NoMoreOutput says that the server refused that.
	Output       int  `json:"output,omitempty"`
	NoMoreOutput bool `json:"no_more_output,omitempty"`
	// Surcharge is the most by which the provider's figure for a call has passed
	// our price. Reserving it keeps the cap when the configured price is too low.
	Surcharge units.Money `json:"surcharge_usd,omitempty"`
}

// variant is how a request differs from our first guess at what the server takes.
type variant struct {
	OtherLimitField bool `json:"other_limit_field,omitempty"`
	// NoExtras leaves out cache marks, and the request for encrypted reasoning.
	NoExtras bool `json:"no_extras,omitempty"`
}

func loadQuirks(dir folder, client *Client) (serverQuirks, error) {
	quirks, _, err := load[serverQuirks](dir, quirksFile)
	if settings := digest(client.source(), strconv.Itoa(PromptBudget(client.cfg)), string(encode(client.cfg.Price))); quirks.For != settings {
		quirks = serverQuirks{For: settings, PromptBudget: PromptBudget(client.cfg)}
	}
	return quirks, err
}

// output is the output limit for a prompt of so many bytes, money aside.
func (s *serverQuirks) output(cfg config.LLM, prompt int) int {
	if cfg.OutputStated || s.NoMoreOutput {
		return cfg.MaxOutputTokens
	}
	return max(cfg.MaxOutputTokens, min(s.Output, cfg.ContextTokens-prompt/bytesPerToken))
}

// grow doubles the output limit for later replies.
func (s *serverQuirks) grow(cfg config.LLM) {
	s.Output = min(2*max(s.Output, cfg.MaxOutputTokens), maxGrowth*cfg.MaxOutputTokens)
}

// learnSurcharge reports whether a call has raised the surcharge.
func (s *serverQuirks) learnSurcharge(price config.Price, used tokens) bool {
	before := s.Surcharge
	s.Surcharge = max(before, used.charged-used.priced(price))
	return s.Surcharge > before
}

// adapt changes the next request so that it may avoid the refusal of r, and reports whether it could.
func (s *serverQuirks) adapt(cfg config.LLM, r request, refusal error) bool {
	switch {
	case errors.Is(refusal, errLimitField) && cfg.API == config.APIChat && cfg.TokenLimitField == "":
		s.OtherLimitField = !s.OtherLimitField
	case errors.Is(refusal, errExtras) && !s.NoExtras:
		s.NoExtras = true
	case r.output > cfg.MaxOutputTokens && (errors.Is(refusal, errLimitTooHigh) || errors.Is(refusal, errPromptTooLong)):
		s.NoMoreOutput = true
	default:
		return false
	}
	return true
}
