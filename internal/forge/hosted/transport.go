package hosted

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ooda/ooda/internal/fault"
)

// RequestTimeout limits each request.
const RequestTimeout = time.Minute

const (
	maxReply    = 32 << 20
	maxDownload = 256 << 20 // a job's log, which is streamed
)

// Authorizing adds the token to requests for the API, and to no others: job
// logs are a redirect to a storage host.
type Authorizing struct {
	Origin *url.URL
	Token  func(context.Context) (string, error)
	Next   http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (t *Authorizing) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, t.Origin) {
		return t.Next.RoundTrip(req)
	}
	token, err := t.Token(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return t.Next.RoundTrip(req)
}

// SameOrigin keeps a transport that signs every request from following a redirect elsewhere.
type SameOrigin struct {
	Origin *url.URL
	Next   http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (t SameOrigin) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, t.Origin) {
		return nil, fault.Finalf("%s redirects to %s: check forge.base_url", t.Origin.Host, req.URL.Host)
	}
	return t.Next.RoundTrip(req.Clone(req.Context()))
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// Bounded limits the size of every reply.
type Bounded struct{ Next http.RoundTripper }

// RoundTrip implements http.RoundTripper.
func (t Bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.Next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	limit := int64(maxReply)
	if redirected := req.Response != nil; redirected && resp.StatusCode == http.StatusOK && !IsJSON(resp) {
		limit = maxDownload
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, limit)
	return resp, nil
}

// IsJSON reports whether a reply says that it is JSON.
func IsJSON(resp *http.Response) bool {
	return strings.Contains(resp.Header.Get("Content-Type"), "json")
}
