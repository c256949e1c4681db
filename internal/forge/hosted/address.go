package hosted

import (
	"net/url"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
)

// ParseOrigin reads the address of a remote on another host. The path is a git.RepoPath.
func ParseOrigin(origin string) (u *url.URL, path string, ok bool) {
	u, err := git.ParseAddress(strings.TrimSpace(origin))
	if err != nil || u.Host == "" {
		return nil, "", false
	}
	return u, git.RepoPath(u), true
}

// FitForToken reports whether u holds no credentials, and a token sent to it is hidden from the network.
func FitForToken(u *url.URL) bool {
	private := u.Scheme == "https" || u.Scheme == "http" && config.IsLoopback(u.Hostname())
	return private && u.Host != "" && u.User == nil && u.RawQuery == ""
}
