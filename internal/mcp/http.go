package mcp

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// dial reaches a server over HTTP, with no proxy, for as long as ctx lasts.
func dial(ctx context.Context, s spec) (connection, error) {
	direct := &http.Transport{DialContext: (&net.Dialer{Control: loopbackOnly}).DialContext, DisableKeepAlives: true}
	transport := &sdk.StreamableClientTransport{
		Endpoint:             s.url,
		HTTPClient:           &http.Client{Transport: bounded{ctx, direct}, CheckRedirect: sameServer},
		MaxRetries:           -1,
		DisableStandaloneSSE: true,
		MaxEventSize:         maxMessageBytes,
	}
	return connection{transport, func() string { <-ctx.Done(); return "" }}, nil
}

// loopbackOnly judges the address that is really dialled, whatever "localhost" resolved to.
func loopbackOnly(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
		return errors.New("an MCP server must be on loopback")
	}
	return nil
}

// sameServer keeps redirects away from other hosts, and from other ports such as Temporal's.
func sameServer(next *http.Request, via []*http.Request) error {
	if next.URL.Host != via[0].URL.Host || len(via) > 3 {
		return errors.New("refusing a redirect away from the configured server")
	}
	return nil
}

// bounded limits the size of each reply, and ends each request with the server's life.
type bounded struct {
	life context.Context
	next http.RoundTripper
}

func (b bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	// The client's goodbye comes after life has ended; it frees the server's session.
	life := b.life
	if req.Method == http.MethodDelete {
		life = context.WithoutCancel(life)
	}
	ctx, cancel := context.WithCancel(req.Context())
	forget := context.AfterFunc(life, cancel)
	release := func() { forget(); cancel() }
	resp, err := b.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		release()
		return nil, err
	}
	resp.Body = releasing{http.MaxBytesReader(nil, resp.Body, maxMessageBytes), release}
	return resp, nil
}

type releasing struct {
	io.ReadCloser
	release func()
}

func (r releasing) Close() error {
	defer r.release()
	return r.ReadCloser.Close()
}
