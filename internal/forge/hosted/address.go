package hosted

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/config"
)

var scpLike = regexp.MustCompile(`^(?:[^@/]+@)?([^:/]+):/?([^/].*)$`)

// ParseOrigin reads a remote's address in any of git's forms. The path has no ".git", and no slash at either end.
func ParseOrigin(origin string) (u *url.URL, path string, ok bool) {
	origin = strings.TrimSpace(origin)
	if m := scpLike.FindStringSubmatch(origin); m != nil && !strings.Contains(origin, "://") {
		origin = "ssh://" + m[1] + "/" + m[2]
	}
	u, err := url.Parse(origin)
	if err != nil || u.Host == "" {
		return nil, "", false
	}
	return u, strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git"), true
}

// FitForToken reports whether u holds no credentials, and a token sent to it is hidden from the network.
func FitForToken(u *url.URL) bool {
	private := u.Scheme == "https" || u.Scheme == "http" && config.IsLoopback(u.Hostname())
	return private && u.Host != "" && u.User == nil && u.RawQuery == ""
}
