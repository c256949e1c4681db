package meter

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
)

const maxErrorBody = 64 << 10

// Only these headers cross the meter. Others can choose an account, a model or a price, or give one away.
var (
	requestHeaders = []string{"Accept", "User-Agent", "Originator", "Session-Id", "X-Openai-Internal-Codex-Responses-Lite"}
	replyHeaders   = []string{"Content-Type", "Retry-After", "Retry-After-Ms", "X-Should-Retry", "Request-Id", "X-Request-Id"}
)

// call is one request on its way, with its money set aside.
type call struct {
	meter       *Meter
	format      format
	reservation *llm.Reservation

	connected atomic.Bool
	status    int
	reply     *usageReader // if the status is 2xx
	failure   error
}

// forward sends the request and relays the reply. However that ends, the call is booked.
func (c *call) forward(w http.ResponseWriter, r *http.Request, body string) {
	m := c.meter
	m.update(func(s *Status) { s.Calls, s.InFlight, s.Refusal = s.Calls+1, s.InFlight+1, "" })
	defer c.settle() // the proxy panics when a stream is cut

	ctx, cancel := context.WithTimeout(r.Context(), m.client.Timeout())
	defer cancel()
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { c.connected.Store(true) }})
	proxy := httputil.ReverseProxy{
		Rewrite:        func(p *httputil.ProxyRequest) { c.rewrite(p, body) },
		ModifyResponse: c.watch,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			c.noteLoss(err)
			writeError(w, http.StatusBadGateway, "the provider did not answer")
		},
		Transport: m.transport, FlushInterval: -1, ErrorLog: quiet,
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
}

func (c *call) rewrite(p *httputil.ProxyRequest, body string) {
	out, client := p.Out, c.meter.client
	out.URL, _ = url.Parse(client.URL(c.format.route)) // the client has checked its base
	out.Host, out.Trailer, out.TransferEncoding = "", nil, nil
	out.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(body)), nil } // for one of which nothing was sent
	out.Body, out.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	out.Header = only(p.In.Header, requestHeaders)
	out.Header.Set("Content-Type", "application/json")
	betas := slices.DeleteFunc(strings.Split(p.In.Header.Get("Anthropic-Beta"), ","), func(beta string) bool {
		return beta == "" || strings.Contains(strings.ToLower(beta), "context-1m") // which has a price of its own
	})
	if len(betas) > 0 {
		out.Header.Set("Anthropic-Beta", strings.Join(betas, ","))
	}
	client.Authorize(out.Header, c.format.api)
}

func only(header http.Header, names []string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if value := header.Get(name); value != "" {
			kept.Set(name, value)
		}
	}
	return kept
}

func (c *call) watch(reply *http.Response) error {
	c.status, reply.Header, reply.Trailer = reply.StatusCode, only(reply.Header, replyHeaders), nil
	if c.status < http.StatusMultipleChoices {
		c.reply = &usageReader{ReadCloser: reply.Body}
		if strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream") {
			c.reply.event = c.format.event
		}
		reply.Body = c.reply
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxErrorBody))
	_ = reply.Body.Close() // all that matters has been read
	c.failure = c.meter.client.StatusError(c.status, reply.Header, body)
	said := c.meter.reader.mask(string(body))
	if err != nil || c.status == http.StatusUnauthorized || c.status == http.StatusForbidden { // these quote a part of the key
		said = `{"type":"error","error":{"type":"ooda_meter","message":"the provider refused the request"}}`
	}
	reply.Body = io.NopCloser(strings.NewReader(said))
	return nil
}

// settle books the call, and ends the run if its failure will only come again.
func (c *call) settle() {
	m := c.meter
	var err error
	switch {
	case c.reply != nil:
		err = c.reservation.Book(c.format.api, c.reply.reported())
		if c.reply.failure != "" {
			c.failure = m.client.StatusError(http.StatusBadGateway, nil, []byte(c.reply.failure))
		} else if c.reply.broken != nil && !c.reply.final {
			c.noteLoss(c.reply.broken)
		}
	case c.status == 0 && c.connected.Load(): // the reply was lost
		err = c.reservation.Book(c.format.api, nil)
	default:
		err = c.reservation.Release()
	}
	m.update(func(s *Status) {
		s.InFlight, s.Failure, m.failures = s.InFlight-1, c.failure, m.failures+1
		if c.failure == nil {
			m.failures = 0
		} else if m.failures >= maxFailures || c.needsOperator() {
			err = errors.Join(err, c.failure)
		}
		if s.Stop == nil {
			s.Stop = err
		}
	})
}

// noteLoss records a failure of the network. An agent that hangs up is none.
func (c *call) noteLoss(cause error) {
	if !errors.Is(cause, context.Canceled) {
		c.failure = c.meter.client.NetworkError(cause, c.connected.Load())
	}
}

// needsOperator reports whether only the operator can mend the failure. A bad request is the agent's to mend, as by a shorter prompt.
func (c *call) needsOperator() bool {
	_, final := errors.AsType[*fault.Final](c.failure)
	return final && !slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, c.status)
}
