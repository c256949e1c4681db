package github

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	gh "github.com/google/go-github/v60/github"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

func TestDetect(t *testing.T) {
	t.Setenv("GH_HOST", "code.example.com")
	for origin, want := range map[string]string{
		"https://github.com/acme/shop":                "acme/shop ",
		"https://me:secret@GitHub.com/acme/shop.git/": "acme/shop ",
		"git@github.com:acme/shop.js.git\n":           "acme/shop.js ",
		"git@github.com-work:acme/.github":            "acme/.github ",
		"ssh://git@ssh.github.com:443/acme/shop.git":  "acme/shop ",
		"git@code.example.com:acme/shop.git":          "acme/shop https://code.example.com/api/v3/",
		"git@github.example.com:acme/shop.git":        " ",
		"https://code.example.com:8443/acme/shop":     "acme/shop https://code.example.com:8443/api/v3/",
		"acme@acme.ghe.com:acme/shop.git":             "acme/shop https://api.acme.ghe.com/",
		"https://gitlab.com/acme/shop":                " ",
		"https://notgithub.com/acme/shop":             " ",
		"https://github.com/acme":                     " ",
		"/srv/github.com/acme/shop":                   " ",
		"":                                            " ",
	} {
		repo, baseURL, ok := Detect(origin)
		require.Equal(t, want, repo+" "+baseURL, origin)
		require.Equal(t, want != " ", ok)
	}
}

func TestAPIAddress(t *testing.T) {
	for raw, want := range map[string]string{
		"":                               "https://api.github.com/ github.com",
		"https://github.com/":            "https://api.github.com/ github.com",
		"https://api.acme.ghe.com":       "https://api.acme.ghe.com/ acme.ghe.com",
		"https://git.example.com":        "https://git.example.com/api/v3/ git.example.com",
		"https://api.example.com/api/v3": "https://api.example.com/api/v3/ api.example.com",
		"http://127.0.0.1:8080":          "http://127.0.0.1:8080/ 127.0.0.1",
	} {
		u, err := apiAddress(raw)
		require.NoError(t, err)
		require.Equal(t, want, u.String()+" "+webHost(u))
	}
	for _, raw := range []string{"http://git.example.com", "git.example.com", "https://me:secret@git.example.com"} {
		_, err := apiAddress(raw)
		require.ErrorContains(t, err, "forge.base_url")
		require.NotContains(t, err.Error(), "secret")
	}
}

func TestAListedPullIsMergedByItsTime(t *testing.T) {
	var pr gh.PullRequest
	require.NoError(t, json.Unmarshal([]byte(`{"state": "closed", "merged_at": "2026-01-02T03:04:05Z"}`), &pr))
	require.True(t, view(&pr).Merged)
}

func TestRulesetsNarrowTheMethods(t *testing.T) {
	var all []rule
	require.NoError(t, json.Unmarshal([]byte(`[{"type": "required_linear_history"},
		{"type": "pull_request", "parameters": {"allowed_merge_methods": ["merge", "rebase"], "require_code_owner_review": true}}]`), &all))
	r := rules{methods: allowedMethods(&gh.Repository{})}
	for _, one := range all {
		r.add(one)
	}
	require.Equal(t, rules{methods: []string{rebase}, review: true, noPush: true}, r)
}

func TestARequiredCheckMustComeFromItsApp(t *testing.T) {
	seen := hosted.CI{Checks: []hosted.Check{{Name: "test", Result: hosted.Passed, App: 2}}}
	require.Equal(t, forge.Pending, seen.Sum(hosted.Unmet(seen, []requirement{{"test", 1}})).Verdict)
	require.Equal(t, forge.Green, seen.Sum(hosted.Unmet(seen, []requirement{{"test", 2}})).Verdict)
}

func TestGraphQLErrorsAreSorted(t *testing.T) {
	sorted := func(kind string) error {
		return classify(&graphError{Type: kind, Message: "No.", response: &http.Response{}}, mergePulls)
	}
	var wait *fault.Wait
	require.ErrorAs(t, sorted("RATE_LIMITED"), &wait)
	require.Equal(t, time.Minute, wait.After)
	require.ErrorAs(t, sorted("INTERNAL"), &wait)
	require.ErrorContains(t, sorted("FORBIDDEN"), mergePulls.Needs)
}

func TestTheStoreDropsTheLeastRecentlyUsed(t *testing.T) {
	s := &cache{dir: t.TempDir()}
	other := filepath.Join(s.dir, "not-ours")
	require.NoError(t, os.WriteFile(other, nil, 0o600))
	for i := range 5 {
		require.NoError(t, s.save(strconv.Itoa(i), i))
		require.NoError(t, os.Chtimes(s.file(strconv.Itoa(i)), time.Time{}, time.Unix(int64(1000+i), 0)))
	}
	require.True(t, s.load("0", new(int)))
	s.prune(3, 100)
	require.NoFileExists(t, s.file("2"))
	require.FileExists(t, s.file("3"))
	s.prune(3, 1)
	require.NoFileExists(t, s.file("4"))
	require.FileExists(t, s.file("0"))
	require.FileExists(t, other)
}

func TestSavedRepliesArePrivateAndMayBeDamaged(t *testing.T) {
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.Header.Get("If-None-Match"))
		w.Header().Set("ETag", `"one"`)
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"name": "shop", "temp_clone_token": "SECRET"}`)
	}))
	defer server.Close()
	c, err := New(Options{Repo: "acme/shop", BaseURL: server.URL, Token: "token", CacheDir: t.TempDir()})
	require.NoError(t, err)
	read := func() {
		repo, err := c.repository(t.Context())
		require.NoError(t, err)
		require.Equal(t, "shop", repo.GetName())
	}
	read()
	read()
	key := "GET " + server.URL + "/repos/acme/shop"
	var saved savedReply
	require.True(t, c.cache.load(key, &saved))
	require.NotContains(t, string(saved.Body), "SECRET")
	info, err := os.Stat(c.cache.file(key))
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	require.NoError(t, os.WriteFile(c.cache.file(key), []byte(`{"ETag": "\"one\"", "Bo`), 0o600))
	read()
	require.Equal(t, []string{"", `"one"`, ""}, asked)
}
