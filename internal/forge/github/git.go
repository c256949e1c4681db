package github

import (
	"cmp"
	"context"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
	"github.com/ooda/ooda/internal/git"
)

// Remote implements forge.Forge.
func (c *Client) Remote(ctx context.Context) (git.Remote, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return git.Remote{}, err
	}
	address, token, err := c.gitAccess(ctx, repo)
	if err != nil {
		return git.Remote{}, err
	}
	return hosted.Remote(address, cmp.Or(c.branch, repo.GetDefaultBranch()), token), nil
}

// gitAccess returns the clone URL, once it is known to be fit for the token.
func (c *Client) gitAccess(ctx context.Context, repo *gh.Repository) (address, token string, err error) {
	u, err := url.Parse(repo.GetCloneURL())
	if err != nil || !hosted.FitForToken(u) || !strings.EqualFold(u.Hostname(), webHost(c.base)) {
		return "", "", fault.Finalf("the repository's clone URL is not an https address on %s, so it gets no token: check forge.base_url", webHost(c.base))
	}
	token, err = c.credentials.token(ctx)
	return u.String(), token, err
}

func (c *Client) checkPush(ctx context.Context, repo *gh.Repository) error {
	address, token, err := c.gitAccess(ctx, repo)
	if err != nil {
		return err
	}
	return classify(hosted.TryPush(ctx, address, token, gh.CheckResponse), push)
}
