// Package gitea is the forge for repositories on Gitea.
//
// A forge is built anew for each attempt at an activity, so its idea of who may
// write is never old. It never schedules an auto-merge: Gitea's is bound to no
// head, and cannot be read back.
package gitea

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// Options says which repository to work on, and as whom.
type Options struct {
	Repo    string // owner/name
	BaseURL string // the server's address, as a browser has it
	Token   string

	Reviewers     []string // logins or org/team, asked where the rules require a review
	DefaultBranch string   // overrides the repository's own

	// CacheDir is for a mirror, and what a refused merge has taught us.
	CacheDir string
}

// Client implements forge.Forge. It is safe for concurrent use.
type Client struct {
	options     Options
	owner, name string
	base        string // with no slash at the end
	http        *http.Client
	writers     writers
}

var _ interface {
	forge.Forge
	forge.Prober
	forge.Tracker
	forge.CI
	forge.CommitRulesReader
} = (*Client)(nil)

// New returns the forge of one repository. It makes no request.
func New(o Options) (*Client, error) {
	o.Token = strings.TrimSpace(o.Token)
	owner, name, err := hosted.SplitRepo(o.Repo)
	if err := cmp.Or(err, hosted.CheckToken(o.Token)); err != nil {
		return nil, err
	}
	base, err := parseBaseURL(o.BaseURL)
	if err != nil {
		return nil, err
	}
	token := func(context.Context) (string, error) { return o.Token, nil }
	return &Client{
		options: o, owner: owner, name: name, base: base.String(),
		http: newHTTP(&hosted.Authorizing{Origin: base, Token: token, Next: hosted.Bounded{Next: http.DefaultTransport}}),
	}, nil
}

// Name implements forge.Forge.
func (c *Client) Name() string {
	_, server, _ := strings.Cut(c.base, "://")
	return strings.ToLower("gitea (" + server + "/" + c.options.Repo + ")")
}

// api returns the SDK's client, which takes its context once and for all.
func (c *Client) api(ctx context.Context) *sdk.Client {
	// With no version to check it makes no request, and cannot fail.
	api, _ := sdk.NewClient(c.base, sdk.SetHTTPClient(c.http), sdk.SetContext(ctx), sdk.SetGiteaVersion(""), sdk.SetUserAgent("ooda"))
	return api
}

// target is the default branch, on which changes land.
type target struct {
	*sdk.Branch
	repo *sdk.Repository
}

func (t target) branch() forge.Branch { return forge.Branch{Name: t.Name, Head: t.Commit.ID} }

func (c *Client) repository(ctx context.Context) (*sdk.Repository, error) {
	repo, _, err := c.api(ctx).GetRepo(c.owner, c.name)
	return repo, classify(err, readRepo)
}

// target also holds what anyone who is no admin may know of the branch's protection.
func (c *Client) target(ctx context.Context) (target, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return target{}, err
	}
	branch, _, err := c.api(ctx).GetRepoBranch(c.owner, c.name, cmp.Or(c.options.DefaultBranch, repo.DefaultBranch))
	if err == nil && branch.Commit == nil {
		err = errNotGitea
	}
	return target{branch, repo}, classify(err, readBranch)
}

// Default implements forge.Forge.
func (c *Client) Default(ctx context.Context) (forge.Branch, error) {
	t, err := c.target(ctx)
	if err != nil {
		return forge.Branch{}, err
	}
	return t.branch(), nil
}
