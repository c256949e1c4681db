package github

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
)

const gitUser = "x-access-token"

// Remote implements forge.Forge.
func (c *client) Remote(ctx context.Context) (git.Remote, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return git.Remote{}, err
	}
	address, token, err := c.gitAccess(ctx, repo)
	if err != nil {
		return git.Remote{}, err
	}
	basic := base64.StdEncoding.EncodeToString([]byte(gitUser + ":" + token))
	return git.Remote{
		URL:     address,
		Branch:  cmp.Or(c.branch, repo.GetDefaultBranch()),
		Secrets: []string{token, basic},
		Env: []string{
			"GIT_TERMINAL_PROMPT=0",
			"GIT_CONFIG_COUNT=4",
			// An empty value clears what the user's own config holds.
			"GIT_CONFIG_KEY_0=credential.helper", "GIT_CONFIG_VALUE_0=",
			"GIT_CONFIG_KEY_1=http." + address + ".extraHeader", "GIT_CONFIG_VALUE_1=",
			"GIT_CONFIG_KEY_2=http." + address + ".extraHeader", "GIT_CONFIG_VALUE_2=Authorization: Basic " + basic,
			// Git would take the header along.
			"GIT_CONFIG_KEY_3=http.followRedirects", "GIT_CONFIG_VALUE_3=false",
		},
	}, nil
}

// gitAccess returns the clone URL, once it is known to be fit for the token.
func (c *client) gitAccess(ctx context.Context, repo *gh.Repository) (address, token string, err error) {
	u, err := url.Parse(repo.GetCloneURL())
	if err != nil || u.User != nil || !private(u) || !strings.EqualFold(u.Hostname(), webHost(c.base)) {
		return "", "", fault.Finalf("the repository's clone URL is not an https address on %s, so it gets no token: check forge.base_url", webHost(c.base))
	}
	token, err = c.credentials.token(ctx)
	return u.String(), token, err
}
