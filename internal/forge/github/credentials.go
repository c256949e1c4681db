package github

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
	"github.com/ooda/ooda/internal/git"
)

const (
	// An App's token lasts an hour. Renewing well before leaves time for a slow clone.
	tokenReuse = 30 * time.Minute
	ghTimeout  = 20 * time.Second
)

// credentials hands out the token, and obtains it when it is first needed.
type credentials struct {
	obtain   func(context.Context) (string, error)
	onSecret func(string)

	mu    sync.Mutex
	value string
	until time.Time
}

func newCredentials(o Options, base *url.URL, repo string) (*credentials, error) {
	token := strings.TrimSpace(o.Token)
	switch {
	case token != "" && o.App != nil:
		return nil, fault.Finalf("the forge has both a token and a GitHub App: remove one from the config")
	case token != "":
		return &credentials{obtain: func(context.Context) (string, error) { return token, nil }}, hosted.CheckToken(token)
	case o.App != nil:
		mint, err := minter(*o.App, base, repo)
		return &credentials{obtain: mint, onSecret: o.OnSecret}, err
	}
	ask := func(ctx context.Context) (string, error) { return askGH(ctx, webHost(base)) }
	return &credentials{obtain: ask, onSecret: o.OnSecret}, nil
}

func (c *credentials) token(ctx context.Context) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The wall clock, since the monotonic one stands still while a laptop sleeps.
	now := time.Now().Round(0)
	if now.Before(c.until) {
		return c.value, nil
	}
	value, err := c.obtain(ctx)
	if err != nil {
		return "", err
	}
	if c.onSecret != nil {
		c.onSecret(value)
	}
	c.value, c.until = value, now.Add(tokenReuse)
	return value, nil
}

// minter returns a function that mints a token good for this one repository.
func minter(app App, base *url.URL, repo string) (func(context.Context) (string, error), error) {
	if app.ID <= 0 || app.InstallationID <= 0 {
		return nil, fault.Finalf("a GitHub App needs its ID and its installation's ID in the config")
	}
	signing, err := ghinstallation.NewAppsTransport(hosted.Bounded{Next: http.DefaultTransport}, app.ID, app.PrivateKey)
	if err != nil {
		return nil, fault.Finalf("the GitHub App's private key is not an RSA key in PEM form: use the .pem file from the App's settings")
	}
	api := newAPI(base, hosted.SameOrigin{Origin: base, Next: signing})
	return func(ctx context.Context) (string, error) {
		minted, _, err := api.Apps.CreateInstallationToken(ctx, app.InstallationID, &gh.InstallationTokenOptions{Repositories: []string{repo}})
		return minted.GetToken(), classify(err, signInAsApp)
	}, nil
}

func askGH(ctx context.Context, host string) (string, error) {
	limited, cancel := context.WithTimeout(ctx, ghTimeout)
	defer cancel()
	cmd := exec.CommandContext(limited, "gh", "auth", "token", "--hostname", host)
	cmd.WaitDelay = 100 * time.Millisecond
	out, err := cmd.Output()
	token := strings.TrimSpace(string(out))
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", fault.Waitf(0, "`gh auth token` does not answer: unlock the keychain, or set GITHUB_TOKEN")
	case err != nil, token == "", hosted.CheckToken(token) != nil:
		return "", fault.Finalf("no token for %s: set GITHUB_TOKEN (the variable that forge.token names), or run `gh auth login`", host)
	}
	return token, nil
}

// LoggedIn reports whether gh has a token for the GitHub at baseURL.
func LoggedIn(ctx context.Context, baseURL string) bool {
	base, err := apiAddress(baseURL)
	if err == nil {
		_, err = askGH(ctx, webHost(base))
	}
	return err == nil
}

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
