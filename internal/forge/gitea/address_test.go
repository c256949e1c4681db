package gitea_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/gitea"
)

func TestOnlyTheNamedServerIsDetected(t *testing.T) {
	for _, c := range []struct{ server, origin, want string }{
		{"https://git.example.com/", "https://git.example.com/acme/shop.git", "acme/shop https://git.example.com"},
		{"https://example.com:3000/code", "https://me:secret@example.com:3000/code/acme/shop", "acme/shop https://example.com:3000/code"},
		{"https://example.com:3000/code", "git@example.com:acme/shop.git\n", "acme/shop https://example.com:3000/code"},
		{"https://codeberg.org", "ssh://git@codeberg.org:2222/acme/shop.git", "acme/shop https://codeberg.org"},
		{"", "https://gitea.example.com/acme/shop", " "},
		{"https://git.example.com", "https://gitea.example.com/acme/shop", " "},
		{"https://git.example.com", "git@gitea.example.com:acme/shop", " "},
		{"https://git.example.com", "https://git.example.com:8443/acme/shop", " "},
		{"https://example.com/code", "https://example.com/other/acme/shop", " "},
		{"http://git.example.com", "http://git.example.com/acme/shop", " "},
		{"https://git.example.com", "/git.example.com/acme/shop.git", " "},
	} {
		t.Setenv("GITEA_INSTANCE_URL", c.server)
		repo, baseURL, ok := gitea.Detect(c.origin)
		require.Equal(t, c.want, repo+" "+baseURL, c)
		require.Equal(t, c.want != " ", ok)
	}
}

func TestATokenGoesOnlyWhereItIsHidden(t *testing.T) {
	for _, address := range []string{"", "git.example.com", "http://git.example.com", "https://me:secret@git.example.com"} {
		_, err := gitea.New(gitea.Options{Repo: "acme/shop", BaseURL: address, Token: "token"})
		requireFinal(t, err, "forge.base_url")
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestAServerThatIsNoHealthyGitea(t *testing.T) {
	answering := func(status int, body string) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "90")
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, strings.ReplaceAll(body, "HEADER", r.Header.Get("Authorization")))
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	read := func(address string) error {
		f, err := gitea.New(gitea.Options{Repo: "acme/shop", BaseURL: address + "/api/v1/", Token: "s3cret"})
		require.NoError(t, err)
		_, err = f.Default(t.Context())
		require.NotContains(t, fmt.Sprint(err), "s3cret")
		return err
	}
	var wait *fault.Wait
	require.ErrorAs(t, read(answering(http.StatusTooManyRequests, "")), &wait)
	require.Equal(t, 90*time.Second, wait.After)
	require.ErrorAs(t, read(answering(http.StatusBadGateway, "<html>")), &wait)
	require.ErrorAs(t, read(answering(http.StatusOK, "<html>Log in to this network")), &wait)
	requireFinal(t, read(answering(http.StatusUnauthorized, `{"message": "bad HEADER"}`)), "Renew")
	requireFinal(t, read(answering(http.StatusOK, `{"default_branch": "main"}`)), "not Gitea's")
}
