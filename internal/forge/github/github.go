// Package github is the forge for repositories on GitHub and GitHub Enterprise.
//
// A forge is built anew for each attempt at an activity, so its idea of who may
// write is never old. What must outlive an attempt is kept outside it: an App's
// token in memory, and the ETags that make polling free on disk.
package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
	"github.com/ooda/ooda/internal/secrets"
)

// Options says which repository to work on, and as whom.
type Options struct {
	Repo    string // owner/name
	BaseURL string // the API's address; empty for github.com

	// Token and App exclude each other. With neither, `gh auth token` is asked.
	Token string
	App   *App

	Reviewers     []string // logins or org/team, asked where the rules require a review
	DefaultBranch string   // overrides the repository's own

	// CacheDir keeps ETags and the record of dispatched deploys.
	CacheDir string
	// Vault gets each token that is minted or read from gh, before its first use. It hands an App's on to later attempts.
	Vault *secrets.Vault
}

// App is one installation of a GitHub App.
type App struct {
	ID, InstallationID int64
	PrivateKey         []byte // PEM
}

// Client implements forge.Forge and all its optional interfaces. It is safe for concurrent use.
type Client struct {
	owner, name string
	branch      string
	reviewers   []string
	appID       int64
	base        *url.URL
	api         *gh.Client
	credentials *credentials
	cache       *cache

	writers sync.Map // login → bool
}

var _ interface {
	forge.Forge
	forge.Prober
	forge.Tracker
	forge.CI
	forge.Drafts
	forge.MergeQueue
	forge.Deployer
	forge.CommitRulesReader
} = (*Client)(nil)

// New returns the forge of one repository. It makes no request.
func New(o Options) (*Client, error) {
	owner, name, err := hosted.SplitRepo(o.Repo)
	if err != nil {
		return nil, err
	}
	base, err := apiAddress(o.BaseURL)
	if err != nil {
		return nil, err
	}
	c := &Client{owner: owner, name: name, branch: o.DefaultBranch, reviewers: o.Reviewers, base: base, cache: &cache{dir: o.CacheDir}}
	if o.App != nil {
		c.appID = o.App.ID
	}
	if c.credentials, err = newCredentials(o, base, c.name); err != nil {
		return nil, err
	}
	c.api = newAPI(base, renewing{c.credentials, &hosted.Authorizing{
		Origin: base,
		Token:  c.credentials.token,
		Next:   &conditional{cache: c.cache, next: hosted.Bounded{Next: http.DefaultTransport}},
	}})
	return c, nil
}

// Name implements forge.Forge.
func (c *Client) Name() string {
	return strings.ToLower("github (" + webHost(c.base) + "/" + c.owner + "/" + c.name + ")")
}

func newAPI(base *url.URL, transport http.RoundTripper) *gh.Client {
	api := gh.NewClient(&http.Client{Transport: skipUndecodable{transport}, Timeout: hosted.RequestTimeout})
	api.BaseURL = base
	api.UserAgent = "ooda"
	return api
}

// path is the API path of something in the repository. Slashes in the parts
// stay, since branch names hold them.
func (c *Client) path(parts ...string) string {
	p := url.URL{Path: "repos/" + c.owner + "/" + c.name + "/" + strings.Join(parts, "/")}
	return p.EscapedPath()
}

// call makes a request whose fields go-github v60 does not know.
func (c *Client) call(ctx context.Context, method, path string, body, reply any) (*gh.Response, error) {
	req, err := c.api.NewRequest(method, path, body)
	if err != nil {
		return nil, err
	}
	return c.api.Do(ctx, req, reply)
}

const (
	pageSize = 100
	maxPages = 30
)

// listing is a list, or as much of it as the cap on pages let through.
type listing[T any] struct {
	items []T
	cut   bool
}

// list reads up to limit pages.
func list[T any](limit int, read func(gh.ListOptions) ([]T, *gh.Response, error)) (listing[T], error) {
	var all []T
	for page := 1; page <= limit; page++ {
		items, resp, err := read(gh.ListOptions{Page: page, PerPage: pageSize})
		if err != nil {
			return listing[T]{}, err
		}
		all = append(all, items...)
		// A full page keeps its ETag when a next one appears, so the saved
		// links are no proof that it is the last.
		if resp.NextPage == 0 && len(items) != pageSize {
			return listing[T]{items: all}, nil
		}
	}
	return listing[T]{items: all, cut: true}, nil
}

// orEmpty stands in for the page that go-github leaves nil beside an error.
func orEmpty[P any](page *P) *P { return cmp.Or(page, new(P)) }

// listPath is list for items whose fields go-github v60 does not know.
func listPath[T any](ctx context.Context, c *Client, path string) (listing[T], error) {
	return list(maxPages, func(o gh.ListOptions) ([]T, *gh.Response, error) {
		var page []T
		resp, err := c.call(ctx, http.MethodGet, fmt.Sprintf("%s?page=%d&per_page=%d", path, o.Page, o.PerPage), nil, &page)
		return page, resp, err
	})
}
