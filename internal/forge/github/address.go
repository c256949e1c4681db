package github

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
)

const (
	publicHost     = "github.com"
	enterprisePath = "/api/v3/"
)

var (
	repoName = regexp.MustCompile(`^\w[\w.-]*/\.*[\w-][\w.-]*$`)
	scpLike  = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):/?([^/].*)$`)
	// People with two accounts name github.com so in their SSH config.
	sshAlias = regexp.MustCompile(`^github(\.com)?([-_][\w-]+)?$`)
)

// Detect tells from a remote's URL whether it is on GitHub, and gives the
// values of Options.Repo and Options.BaseURL. An Enterprise host is known by
// its name (github.*, ghe.*, *.ghe.com) or by GH_HOST.
func Detect(originURL string) (repo, baseURL string, ok bool) {
	origin := strings.TrimSpace(originURL)
	if m := scpLike.FindStringSubmatch(origin); m != nil && !strings.Contains(origin, "://") {
		origin = "ssh://" + m[1] + "/" + m[2]
	}
	u, err := url.Parse(origin)
	if err != nil || u.Host == "" {
		return "", "", false
	}
	repo = strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
	if !repoName.MatchString(repo) {
		return "", "", false
	}
	host := strings.ToLower(u.Hostname())
	switch {
	case host == "www."+publicHost, host == "ssh."+publicHost, sshAlias.MatchString(host):
		return repo, "", true
	case strings.HasSuffix(host, ".ghe.com"):
		return repo, "https://api." + host + "/", true
	case strings.HasPrefix(host, "github."), strings.HasPrefix(host, "ghe."), strings.EqualFold(host, os.Getenv("GH_HOST")):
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
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery != "" || !private(u) {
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

// private reports whether a token sent to u is hidden from the network.
func private(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && config.IsLoopback(u.Hostname())
}
