package llm

import (
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"github.com/sashabaranov/go-openai"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
)

// Providers that need more than their format says.
const (
	openAIHost     = "api.openai.com"
	anthropicHost  = "api.anthropic.com"
	openRouterHost = "openrouter.ai"
)

// ErrUnlisted means that the server lists some models, and ours is not among them.
var ErrUnlisted = errors.New("the server does not list the model")

// decoration is what a list may add to the name by which a model is asked for.
var decoration = regexp.MustCompile(`^models/|:latest$|-\d{8}$`)

// Ping checks that the server answers, does not refuse the key, and has our
// model. It asks for the list of models, which costs nothing.
func (c *Client) Ping(ctx context.Context) error {
	if c.host == openAIHost && needsResponses(c.cfg) {
		return fault.Finalf(`%s cannot both reason and call tools on chat completions: set llm.api to "responses"`, c.cfg.Model)
	}
	path := "/models"
	switch c.host {
	case anthropicHost:
		path += "?limit=1000"
	case openRouterHost: // its list is public, so it proves no key
		if err := c.classify(ctx, c.get(ctx, c.baseURL+"/key")); err != nil {
			return err
		}
	}
	x := c.get(ctx, c.baseURL+path)
	if err := c.classify(ctx, x); err != nil {
		return err
	}
	if !json.Valid(x.body) {
		return c.notAnAPI()
	}
	var list openai.ModelsList
	_ = json.Unmarshal(x.body, &list) // a list of another shape says nothing
	isOurs := func(m openai.Model) bool {
		return decoration.ReplaceAllString(m.ID, "") == decoration.ReplaceAllString(c.cfg.Model, "")
	}
	if len(list.Models) > 0 && !slices.ContainsFunc(list.Models, isOurs) {
		return ErrUnlisted
	}
	return nil
}

// OpenAI's models that refuse tools on chat completions while they reason. The newer ones reason unasked.
var (
	reasonsIfAsked = regexp.MustCompile(`^gpt-5\.[45]\b`)
	reasonsUnasked = regexp.MustCompile(`^gpt-(5\.([6-9]|\d\d)|[6-9])\b`)
)

func needsResponses(cfg config.LLM) bool {
	return cfg.API == config.APIChat && cfg.ReasoningEffort != "none" &&
		(reasonsUnasked.MatchString(cfg.Model) || cfg.ReasoningEffort != "" && reasonsIfAsked.MatchString(cfg.Model))
}
