package gitea

import (
	"net/url"
	"os"
	"strings"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// Detect tells whether a remote is on the Gitea that GITEA_INSTANCE_URL names, and gives the values of Options.Repo
// and Options.BaseURL. Neither a host's name nor its answer is proof that the token is meant for it.
func Detect(originURL string) (repo, baseURL string, ok bool) {
	origin, repo, ok := hosted.ParseOrigin(originURL)
	server, err := parseBaseURL(os.Getenv("GITEA_INSTANCE_URL"))
	if !ok || err != nil {
		return "", "", false
	}
	if strings.HasPrefix(origin.Scheme, "http") {
		repo, ok = strings.CutPrefix("/"+repo, server.Path+"/")
		ok = ok && strings.EqualFold(origin.Host, server.Host)
	} else { // SSH has its own port, and no folder before the owner
		ok = strings.EqualFold(origin.Hostname(), server.Hostname())
	}
	if _, _, err := hosted.SplitRepo(repo); !ok || err != nil {
		return "", "", false
	}
	return repo, server.String(), true
}

// parseBaseURL reads the server's address, or its API's. The result has no slash at the end.
func parseBaseURL(raw string) (*url.URL, error) {
	base, err := url.Parse(strings.TrimSuffix(strings.TrimRight(raw, "/"), apiPath))
	if err != nil || !hosted.FitForToken(base) {
		return nil, fault.Finalf("forge.base_url must be an https address without credentials, such as https://git.example.com")
	}
	return base, nil
}
