package gitea

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/ooda/ooda/internal/forge/hosted"
)

const detectTimeout = 5 * time.Second

var usualHost = regexp.MustCompile(`^(gitea\.|forgejo\.|codeberg\.org$)`)

// Address gives the values of Options.Repo and Options.BaseURL for a remote, should it be on Gitea, and
// whether its host's name says that it is. For SSH it assumes that the same host serves https.
func Address(originURL string) (repo, baseURL string, likely bool) {
	u, path, ok := hosted.ParseOrigin(originURL)
	parts := strings.Split(path, "/")
	if !ok || len(parts) < 2 {
		return "", "", false
	}
	base := url.URL{Scheme: "https", Host: u.Hostname()}
	if u.Scheme == "http" || u.Scheme == "https" {
		base = url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.Join(parts[:len(parts)-2], "/")}
	}
	repo = strings.Join(parts[len(parts)-2:], "/")
	if _, _, err := hosted.SplitRepo(repo); err != nil || !hosted.FitForToken(&base) {
		return "", "", false
	}
	return repo, base.String(), usualHost.MatchString(strings.ToLower(u.Hostname()))
}

// Serves asks a server, with no token, whether it is Gitea.
func Serves(ctx context.Context, baseURL string) bool {
	ctx, cancel := context.WithTimeout(ctx, detectTimeout)
	defer cancel()
	client := Client{base: baseURL, http: newHTTP(hosted.Bounded{Next: http.DefaultTransport})}
	version, _, err := client.api(ctx).ServerVersion()
	if r, ok := refused(err, http.StatusForbidden); ok {
		return r.Says("only signed in user")
	}
	return err == nil && version != ""
}
