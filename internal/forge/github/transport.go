package github

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

const (
	maxReply    = 32 << 20
	maxDownload = 256 << 20 // a job's log, which is streamed
)

// authorizing adds the token to requests for the API, and to no others: job
// logs are a redirect to a storage host.
type authorizing struct {
	origin      *url.URL
	credentials *credentials
	next        http.RoundTripper
}

func (t *authorizing) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, t.origin) {
		return t.next.RoundTrip(req)
	}
	token, err := t.credentials.token(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	return t.next.RoundTrip(req)
}

// sameOriginTransport keeps a transport that signs every request from following a redirect elsewhere.
type sameOriginTransport struct {
	origin *url.URL
	next   http.RoundTripper
}

func (t sameOriginTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if !sameOrigin(req.URL, t.origin) {
		return nil, fault.Finalf("%s redirects to %s: check forge.base_url", t.origin.Host, req.URL.Host)
	}
	return t.next.RoundTrip(req.Clone(req.Context()))
}

func sameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host)
}

// bounded limits the size of every reply.
type bounded struct{ next http.RoundTripper }

func (t bounded) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	limit := int64(maxReply)
	if redirected := req.Response != nil; redirected && resp.StatusCode == http.StatusOK && !isJSON(resp) {
		limit = maxDownload
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, limit)
	return resp, nil
}

func isJSON(resp *http.Response) bool {
	return strings.Contains(resp.Header.Get("Content-Type"), "json")
}
