package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/secrets"
)

// Client reaches one model on one server. It holds no state
// and no connection, so it is cheap to make and safe to share.
type Client struct {
	cfg     config.LLM
	baseURL string
	host    string
	apiKey  string
	header  http.Header // from llm.headers
	vault   *secrets.Vault
	api     dialect
}

// dialect is one of the wire formats. A transcript is a list of its items.
type dialect interface {
	// said rebuilds a reply from its text and calls alone.
	said(text string, calls []Call) []json.RawMessage
	result(callID, text string) json.RawMessage
	send(ctx context.Context, c *Client, r request) exchange
	// parse reads the 2xx body that answers r. The usage counts even when there is an error.
	parse(r request, body []byte, calls *callReader) (answer, tokens, error)
}

// request is one prompt, ready to send.
type request struct {
	items  []json.RawMessage
	tools  []Tool
	output int // the limit, in tokens
	variant
}

// answer is what the model replied.
type answer struct {
	Text  string `json:"text"`
	Calls []Call `json:"calls,omitempty"`
	ending
	// Items is the reply in the server's own form, with the fields that only it
	// understands. Source names that server, since no other would accept them.
	Items  []json.RawMessage `json:"items,omitempty"`
	Source string            `json:"source"`
}

// Connect returns a client for cfg, with the key that it refers to, if any. It
// makes no request. An error is a fault.Final that names the key to set, and a
// missing model or price is named before a missing key.
func Connect(cfg config.LLM, vault *secrets.Vault) (*Client, error) {
	apiKey, keyErr := vault.Resolve("llm.api_key", cfg.APIKey)
	base, err := url.Parse(cfg.BaseURL)
	switch {
	case cfg.Model == "":
		return nil, fault.Finalf("no model is configured: set llm.model")
	case cfg.Price == nil:
		return nil, fault.Finalf("the price of model %q is unknown, so no cap could hold: set llm.price.input_per_mtok "+
			"and llm.price.output_per_mtok, in dollars per million tokens (0 for a free model)", cfg.Model)
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return nil, fault.Finalf("llm.base_url must be an http or https URL, such as http://127.0.0.1:11434/v1")
	case cfg.MaxOutputTokens < 1 || cfg.ContextTokens < 1 || cfg.Timeout <= 0:
		return nil, fault.Finalf("llm.max_output_tokens, llm.context_tokens and llm.timeout_seconds must be above 0")
	case keyErr != nil:
		return nil, keyErr
	case strings.ContainsFunc(apiKey, notInHeader):
		return nil, fault.Finalf("the key has a line break or another character that no key has: check the variable that llm.api_key names")
	}
	header, err := headerOf(cfg, vault)
	if err != nil {
		return nil, err
	}
	c := &Client{cfg: cfg, baseURL: strings.TrimRight(cfg.BaseURL, "/"), host: base.Host, apiKey: apiKey, header: header, vault: vault}
	switch cfg.API {
	case config.APIResponses:
		c.api = responses{}
	case config.APIMessages: // its servers give their address with or without the version
		c.api, c.baseURL = messages{}, strings.TrimSuffix(c.baseURL, "/v1")+"/v1"
	default:
		c.api = chat{model: cfg.Model}
	}
	return c, nil
}

func notInHeader(r rune) bool { return r < ' ' || r > '~' }

// headerOf resolves llm.headers.
func headerOf(cfg config.LLM, vault *secrets.Vault) (http.Header, error) {
	header := http.Header{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Headers)) {
		var unset error
		value := cfg.Headers[name].Expand(func(ref config.Ref) string {
			value, err := vault.Resolve("llm.headers."+name, ref)
			unset = cmp.Or(unset, err)
			return value
		})
		if unset != nil {
			return nil, unset
		}
		if strings.ContainsFunc(value, notInHeader) {
			return nil, fault.Finalf("llm.headers.%s has a line break or another character that no header has: check the variable that it names", name)
		}
		header.Set(name, value)
	}
	return header, nil
}

// source identifies the server, model and format, without storing the URL.
func (c *Client) source() string {
	return digest(c.cfg.BaseURL, c.cfg.Model, c.cfg.API)
}

// complete sends r once. billed is false when it surely cost nothing.
func (c *Client) complete(ctx context.Context, r request, calls *callReader) (a answer, used tokens, billed bool, err error) {
	x := c.api.send(ctx, c, r)
	if err := c.classify(ctx, x); err != nil {
		return answer{}, tokens{}, x.mayBeBilled(), err
	}
	if a, used, err = c.api.parse(r, x.body, calls); err != nil {
		return answer{}, used, true, c.classifyBody(x, err)
	}
	a.Source = c.source()
	if a.normal() && len(a.Calls) == 0 {
		a.AsText = holdsCall(a.Text, r.tools)
	}
	return a, used, true, c.checkOllama(ctx, r, x.body)
}

// plainMessage is a message of text alone, which all formats write alike.
type plainMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

func message(role, text string) json.RawMessage { return encode(plainMessage{role, text}) }

func (t Tool) schema() json.RawMessage {
	if absent(t.Schema) {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Schema
}

// definition describes t to OpenAI's library.
func (t Tool) definition() openai.FunctionDefinition {
	return openai.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.schema()}
}
