package github

import (
	"bytes"
	"io"
	"net/http"
	"regexp"

	"github.com/ooda/ooda/internal/forge/hosted"
)

// undecodable matches the keys whose values go-github v60 may fail on, and with them
// the whole reply. We read none of them. A key's quotes cannot occur so within a string.
var undecodable = regexp.MustCompile(`"custom_properties"\s*:`)

// skipUndecodable renames those keys at any depth, since most replies have a repository somewhere.
type skipUndecodable struct{ next http.RoundTripper }

func (t skipUndecodable) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil || !hosted.IsJSON(resp) {
		return resp, err
	}
	body, err := io.ReadAll(resp.Body)
	_ = resp.Body.Close()
	if err != nil {
		return nil, err
	}
	body = undecodable.ReplaceAll(body, []byte(`"unread":`))
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return resp, nil
}
