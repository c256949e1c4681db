package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
	"github.com/ooda/ooda/internal/secrets"
)

const (
	// tokenLife is how long an App's token lasts at most.
	tokenLife = time.Hour
	// tokenMargin is what a token must have left, since git uses it later in the step.
	tokenMargin = 10 * time.Minute
	ghTimeout   = 20 * time.Second
)

// credentials hands out the token, and obtains it when it is first needed.
type credentials struct {
	vault *secrets.Vault
	host  string
	// mint is set for an App, whose tokens the vault keeps under name.
	mint func(context.Context) (secrets.Expiring, error)
	name string

	mu      sync.Mutex
	lasting string // the configured token, or gh's
}

func newCredentials(o Options, base *url.URL, repo string) (c *credentials, err error) {
	c = &credentials{vault: cmp.Or(o.Vault, secrets.New(os.Getenv)), host: webHost(base), lasting: strings.TrimSpace(o.Token)}
	switch {
	case c.lasting != "" && o.App != nil:
		err = fault.Finalf("the forge has both a token and a GitHub App: remove one from the config")
	case c.lasting != "":
		err = hosted.CheckToken(c.lasting)
	case o.App != nil:
		c.name = fmt.Sprint(base, o.Repo, " ", o.App.ID, o.App.InstallationID)
		c.mint, err = minter(*o.App, base, repo)
	}
	return c, err
}

func (c *credentials) token(ctx context.Context) (_ string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.mint != nil {
		return c.appToken(ctx)
	}
	if c.lasting == "" {
		c.lasting, err = askGH(ctx, c.host)
		c.vault.Hold(c.lasting)
	}
	return c.lasting, err
}

func (c *credentials) appToken(ctx context.Context) (string, error) {
	if kept := c.vault.Current(c.name); time.Until(kept.Expires) > tokenMargin {
		return kept.Value, nil
	}
	minted, err := c.mint(ctx)
	if err == nil {
		c.vault.HoldExpiring(c.name, minted, time.Now())
	}
	return minted.Value, err
}

// renewing tries once more with a new token when GitHub has ended an App's before its time.
type renewing struct {
	credentials *credentials
	next        http.RoundTripper
}

func (t renewing) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil || resp.StatusCode != http.StatusUnauthorized || t.credentials.mint == nil {
		return resp, err
	}
	_ = resp.Body.Close()
	t.credentials.vault.Retire(t.credentials.name, strings.TrimPrefix(resp.Request.Header.Get("Authorization"), "Bearer "))
	if req = req.Clone(req.Context()); req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.next.RoundTrip(req)
}

// minter returns a function that mints a token good for this one repository.
func minter(app App, base *url.URL, repo string) (func(context.Context) (secrets.Expiring, error), error) {
	if app.ID <= 0 || app.InstallationID <= 0 {
		return nil, fault.Finalf("a GitHub App needs its ID and its installation's ID in the config")
	}
	signing, err := ghinstallation.NewAppsTransport(hosted.Bounded{Next: http.DefaultTransport}, app.ID, app.PrivateKey)
	if err != nil {
		return nil, fault.Finalf("the GitHub App's private key is not an RSA key in PEM form: use the .pem file from the App's settings")
	}
	api := newAPI(base, hosted.SameOrigin{Origin: base, Next: signing})
	return func(ctx context.Context) (secrets.Expiring, error) {
		minted, resp, err := api.Apps.CreateInstallationToken(ctx, app.InstallationID, &gh.InstallationTokenOptions{Repositories: []string{repo}})
		if err != nil {
			return secrets.Expiring{}, classify(err, signInAsApp)
		}
		life := min(minted.GetExpiresAt().Sub(fault.ServerTime(resp.Header)), tokenLife)
		// By the wall clock, since the monotonic one stands still while a laptop sleeps.
		return secrets.Expiring{Value: minted.GetToken(), Expires: time.Now().Round(0).Add(life)}, nil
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
