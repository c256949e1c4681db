package llm

import (
	"context"
	"net/http"
	"time"

	"github.com/ooda/ooda/agent/config"
)

// What a proxy needs of a client, to send requests that another program has written.

// Model is the one model that may be called.
func (c *Client) Model() string { return c.cfg.Model }

// Timeout is the limit of one call.
func (c *Client) Timeout() time.Duration { return c.cfg.Timeout.Duration() }

// URL is the address of a route, such as "/messages".
func (c *Client) URL(route string) string { return c.baseURL + route }

// Authorize adds the key and the configured headers to a request in one of the formats.
func (c *Client) Authorize(header http.Header, api string) {
	if api == config.APIMessages {
		header.Set("Anthropic-Version", anthropicVersion)
	}
	c.authorize(header, api == config.APIMessages && (c.cfg.API == api || c.host == anthropicHost))
}

// LimitField is the field that limits the output in one of the formats.
func (c *Client) LimitField(api string) string {
	switch {
	case api == config.APIResponses:
		return "max_output_tokens"
	case api == config.APIChat && c.usesCompletionTokens(false):
		return "max_completion_tokens"
	}
	return "max_tokens"
}

// StatusError sorts a reply that is not 2xx into a fault.Wait or a fault.Final.
func (c *Client) StatusError(status int, header http.Header, body []byte) error {
	return c.classifyStatus(status, header, readErrorBody(body))
}

// NetworkError sorts a request that was not sent, or whose reply was lost.
func (c *Client) NetworkError(cause error, connected bool) error {
	return c.classify(context.Background(), exchange{broken: cause, connected: connected})
}
