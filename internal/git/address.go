package git

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
)

// scpLike matches the start of user@host:path.
var scpLike = regexp.MustCompile(`^[^/]+?:`)

func isSCPLike(address string) bool {
	return scpLike.MatchString(address) && !strings.Contains(address, "://")
}

// ParseAddress is url.Parse that also reads user@host:path.
func ParseAddress(address string) (*url.URL, error) {
	if isSCPLike(address) {
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	return url.Parse(address)
}

// RepoPath is the path of an address, with no ".git" and no slash at either end.
func RepoPath(u *url.URL) string { return strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git") }

// Name tells the repository from others, whichever protocol or account reaches it.
// It holds no credential and no absolute path, so it may go into workflow history.
func (r Remote) Name() string {
	fetch, push := r.fetchName(), r.forPush().fetchName()
	if push != fetch {
		return fetch + ", pushed to " + push
	}
	return fetch
}

func (r Remote) fetchName() string {
	if folder := r.localPath(); folder != "" {
		return fmt.Sprintf("the folder %s, %.8s", path.Base(folder), shortHash(path.Clean(folder)))
	}
	u, err := ParseAddress(r.URL)
	if err != nil || u.Host == "" { // only a remote helper can read it
		return shortHash(r.URL)
	}
	return strings.ToLower(u.Host) + "/" + RepoPath(u)
}

func withoutCredentials(raw string) string {
	scheme, rest, ok := strings.Cut(raw, "://")
	if !ok || scheme == "file" {
		return raw
	}
	u, err := url.Parse(raw)
	if err != nil { // as with a password that is not escaped
		return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
	}
	if scheme == "ssh" && u.User != nil {
		u.User = url.User(u.User.Username())
	} else {
		u.User = nil
	}
	u.RawQuery = ""
	return u.String()
}
