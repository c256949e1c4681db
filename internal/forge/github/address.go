package github

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const (
	publicHost     = "github.com"
	enterprisePath = "/api/v3/"
)

// People with two accounts name github.com so in their SSH config.
var sshAlias = regexp.MustCompile(`^github(\.com)?([-_][\w-]+)?$`)

// Detect tells from a remote's URL whether it is on GitHub, and gives the
// values of Options.Repo and Options.BaseURL. GH_HOST must name an Enterprise
// Server: anyone can call a host github.example.com, and it would get the token.
func Detect(originURL string) (repo, baseURL string, ok bool) {
	u, repo, ok := hosted.ParseOrigin(originURL)
	if _, _, err := hosted.SplitRepo(repo); !ok || err != nil {
		return "", "", false
	}
	host := strings.ToLower(u.Hostname())
	switch {
	case host == "www."+publicHost, host == "ssh."+publicHost, sshAlias.MatchString(host):
		return repo, "", true
	case strings.HasSuffix(host, ".ghe.com"):
		return repo, "https://api." + host + "/", true
	case strings.EqualFold(host, os.Getenv("GH_HOST")):
		if u.Scheme == "https" {
			host = strings.ToLower(u.Host)
		}
		return repo, "https://" + host + enterprisePath, true
	}
	return "", "", false
}

// apiAddress reads forge.base_url, which may name the API or just the host.
func apiAddress(raw string) (*url.URL, error) {
	u, err := url.Parse(cmp.Or(raw, "https://"+publicHost))
	if err != nil || !hosted.FitForToken(u) {
		return nil, fault.Finalf("forge.base_url must be an https address without credentials, such as https://github.example.com/api/v3")
	}
	u.Host = strings.ToLower(u.Host)
	u.Path = strings.TrimRight(u.Path, "/") + "/"
	switch {
	case u.Host == publicHost:
		u.Host, u.Path = "api."+publicHost, "/"
	case u.Path == "/" && !strings.HasPrefix(u.Host, "api.") && !config.IsLoopback(u.Hostname()):
		u.Path = enterprisePath
	}
	return u, nil
}

// webHost is the host that people and git use, given the API's address.
func webHost(api *url.URL) string {
	if api.Path == "/" {
		return strings.TrimPrefix(api.Hostname(), "api.")
	}
	return api.Hostname()
}
