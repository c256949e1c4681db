package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"

	openai "github.com/sashabaranov/go-openai"

	"github.com/ooda/ooda/agent/config"
)

const (
	maxBody          = 16 << 20
	anthropicVersion = "2023-06-01"
)

var errBodyTooLarge = errors.New("the reply is larger than 16 MiB")

// web opens a connection for each request: on a reused one that had gone stale
// we could not tell an unsent request from a lost reply. It follows no
// redirect, so a prompt goes to the configured server or nowhere.
var web = &http.Client{
	Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, ForceAttemptHTTP2: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// exchange is what came of one request.
type exchange struct {
	refused   error // the library would not send it
	broken    error // the network failed, before or during the reply
	connected bool
	status    int
	header    http.Header
	body      []byte
}

func (x exchange) failedStatus() bool { return x.status >= http.StatusMultipleChoices }

func (x exchange) mayBeBilled() bool { return x.connected && !x.failedStatus() }

// exchange runs one call of a library under the timeout. messages, if not
// nil, becomes the request's "messages".
func (c *Client) exchange(ctx context.Context, messages []json.RawMessage, call func(context.Context, *rawTransport) error) exchange {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.Timeout.Duration())
	defer cancel()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	t := &rawTransport{client: c, messages: messages}
	if err := call(ctx, t); !t.reached {
		t.seen.refused = err
	}
	t.seen.connected = connected.Load()
	return t.seen
}

// rawTransport sits between the library and the network. The library's types drop the
// fields that they do not know, and providers need theirs back, so messages go
// out and bodies come in as raw JSON.
type rawTransport struct {
	client   *Client
	messages []json.RawMessage
	reached  bool
	seen     exchange
}

func (t *rawTransport) openAI() *openai.Client {
	cfg := openai.DefaultConfig("") // prepare adds the key
	cfg.BaseURL, cfg.HTTPClient = t.client.baseURL, t
	return openai.NewClientWithConfig(cfg)
}

// get asks for what no library has a call for.
func (c *Client) get(ctx context.Context, url string) exchange {
	return c.exchange(ctx, nil, func(ctx context.Context, t *rawTransport) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		resp, err := t.Do(req)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	})
}

// Do is the HTTP client of both libraries.
func (t *rawTransport) Do(req *http.Request) (*http.Response, error) {
	if err := t.prepare(req); err != nil {
		return nil, err
	}
	t.reached = true
	resp, err := web.Do(req)
	if err != nil {
		t.seen.broken = err
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	_ = resp.Body.Close()
	if len(body) > maxBody {
		body, err = nil, errBodyTooLarge
	}
	t.seen = exchange{broken: err, status: resp.StatusCode, header: resp.Header, body: body}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func (t *rawTransport) prepare(req *http.Request) error {
	// Anthropic's list of models belongs to its own API, even where we use its compatible one.
	native := t.client.cfg.API == config.APIMessages || req.Method == http.MethodGet && t.client.host == anthropicHost
	t.client.authorize(req.Header, native)
	if t.messages == nil {
		return nil
	}
	var fields object
	if err := json.NewDecoder(req.Body).Decode(&fields); err != nil {
		return err
	}
	fields["messages"] = encode(t.messages)
	body := encode(fields)
	req.Body, req.GetBody, req.ContentLength = io.NopCloser(bytes.NewReader(body)), nil, int64(len(body))
	return nil
}

// authorize adds the key, in Anthropic's own way if native, and the configured headers.
func (c *Client) authorize(header http.Header, native bool) {
	if native {
		header.Set("Anthropic-Version", anthropicVersion)
	}
	switch key := c.apiKey; {
	case key == "":
	case native:
		header.Set("X-Api-Key", key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
	maps.Copy(header, c.header)
}
