package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const (
	apiPath  = "/api/v1"
	pageSize = 50 // the most that Gitea gives, unless its admin says otherwise
	maxPages = 40
)

// newHTTP follows no redirect: after one, a write would be sent again as a read, and seem to succeed.
func newHTTP(next http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: failing{next}, Timeout: hosted.RequestTimeout,
		CheckRedirect: func(to *http.Request, _ []*http.Request) error {
			return fault.Finalf("Gitea redirects to %s: check forge.base_url and forge.repo", plain.Line(to.URL.Host+to.URL.Path, 200))
		},
	}
}

// download copies a reply. It is for what the SDK cannot page, bound or decode.
func download(ctx context.Context, client *http.Client, address string, to io.Writer) (http.Header, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	_, err = io.Copy(to, resp.Body)
	return resp.Header, err
}

// apiURL is the address of something in the repository.
func (c *Client) apiURL(format string, args ...any) string {
	return c.base + apiPath + "/repos/" + c.options.Repo + "/" + fmt.Sprintf(format, args...)
}

func (c *Client) getPage(ctx context.Context, address string, page sdk.ListOptions, into any) (*sdk.Response, error) {
	var body bytes.Buffer
	header, err := download(ctx, c.http, fmt.Sprintf("%s?page=%d&limit=%d", address, page.Page, page.PageSize), &body)
	if err != nil {
		return nil, err
	}
	return &sdk.Response{Response: &http.Response{Header: header}}, json.Unmarshal(body.Bytes(), into)
}

// list reads up to limit pages, and reports whether there may be more. A short
// page is no sign of the end, since Gitea drops what we may not see after it has paged.
func list[T any](limit int, read func(sdk.ListOptions) ([]T, *sdk.Response, error)) (all []T, cut bool, err error) {
	for page := 1; page <= limit; page++ {
		items, resp, err := read(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, false, err
		}
		all = append(all, items...)
		var total int
		if resp != nil {
			total, _ = strconv.Atoi(resp.Header.Get("X-Total-Count"))
		}
		if total > 0 && len(all) >= total || len(items) == 0 && page*pageSize >= total {
			return all, false, nil
		}
	}
	return all, true, nil
}
