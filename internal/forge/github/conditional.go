package github

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/ooda/ooda/internal/forge/hosted"
)

// A private repository's description holds a short-lived credential.
var cloneToken = regexp.MustCompile(`("temp_clone_token"\s*:\s*")[^"]+`)

// conditional makes every read conditional on the saved reply, since a 304
// costs no quota. It never answers without asking, so nothing is stale.
type conditional struct {
	cache *cache
	next  http.RoundTripper
}

// savedReply is the last 200 for a URL.
type savedReply struct {
	ETag string
	// Derived says that ETag was digest(request, Body). It can then be worked
	// out for another token, and an App has a new one each hour.
	Derived bool
	Link    string
	Body    []byte
}

func (t *conditional) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet || req.Header.Get("Authorization") == "" {
		return t.next.RoundTrip(req)
	}
	key := "GET " + req.URL.String()
	var saved savedReply
	known := t.cache.load(key, &saved)
	if known {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", saved.tagFor(req))
	}
	resp, err := t.next.RoundTrip(req)
	switch {
	case err != nil:
		return nil, err
	case known && resp.StatusCode == http.StatusNotModified:
		saved.fill(resp)
	case resp.StatusCode == http.StatusOK && hosted.IsJSON(resp) && resp.Header.Get("ETag") != "":
		if err := t.save(key, req, resp); err != nil {
			return nil, err
		}
	}
	return resp, nil
}

func (t *conditional) save(key string, req *http.Request, resp *http.Response) error {
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return err
	}
	body = cloneToken.ReplaceAll(body, []byte("$1"))
	resp.Body = io.NopCloser(bytes.NewReader(body))
	tag := resp.Header.Get("ETag")
	derived := strings.TrimPrefix(tag, "W/") == digest(req, body)
	// A cache that cannot be written costs quota, and nothing else.
	_ = t.cache.save(key, savedReply{ETag: tag, Derived: derived, Link: resp.Header.Get("Link"), Body: body})
	return nil
}

func (s savedReply) tagFor(req *http.Request) string {
	if s.Derived {
		return digest(req, s.Body)
	}
	return s.ETag
}

// fill turns a 304 into the 200 that it stands for.
func (s savedReply) fill(resp *http.Response) {
	_ = resp.Body.Close()
	resp.StatusCode, resp.Status = http.StatusOK, "200 OK"
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(s.Body)), int64(len(s.Body))
	resp.Header.Set("Content-Type", "application/json")
	if resp.Header.Get("Link") == "" {
		resp.Header.Set("Link", s.Link)
	}
}

// digest is how github.com has been seen to compute ETags. That is no promise,
// so it is used only for a reply whose own tag bore it out.
func digest(req *http.Request, body []byte) string {
	prefix := req.Header.Get("Accept") + ":" + req.Header.Get("Authorization") + ":"
	return fmt.Sprintf(`"%x"`, sha256.Sum256(append([]byte(prefix), body...)))
}
