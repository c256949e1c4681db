package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// Ping checks that the server answers and does not refuse the key. It asks for
// the list of models, which costs nothing.
func (c *Client) Ping(ctx context.Context) error {
	x := c.exchange(ctx, nil, func(ctx context.Context, api *openai.Client) error {
		_, err := api.ListModels(ctx)
		return err
	})
	if err := c.sort(ctx, x); err != nil {
		return err
	}
	if !json.Valid(x.body) {
		return c.notAnAPI()
	}
	return nil
}

// CheckListed fails only if the server lists some models, and ours is not among them.
func (c *Client) CheckListed(ctx context.Context) error {
	var list openai.ModelsList
	c.exchange(ctx, nil, func(ctx context.Context, api *openai.Client) (err error) {
		list, err = api.ListModels(ctx)
		return err
	})
	bare := func(name string) string { return strings.TrimPrefix(strings.TrimSuffix(name, ":latest"), "models/") }
	if len(list.Models) == 0 || slices.ContainsFunc(list.Models, func(m openai.Model) bool { return bare(m.ID) == bare(c.cfg.Model) }) {
		return nil
	}
	return fmt.Errorf("the server does not list %s", c.cfg.Model)
}
