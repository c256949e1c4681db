package github_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/github"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/secrets"
)

func TestAnAppsTokenServesUntilItIsNearlyOverOrTurnedDown(t *testing.T) {
	s := newScene(t, hub.Settings{})
	s.actAsApp()
	s.options.Vault = secrets.New(os.Getenv)
	s.forge()
	require.Empty(t, s.Requests(), "building a forge costs nothing")

	p := s.propose()
	s.status(p)
	first, err := s.forge().Remote(t.Context())
	require.NoError(t, err)
	require.True(t, s.options.Vault.HoldsAnyOf(first.Secrets[0]))
	require.Equal(t, 1, s.Count(hub.MintToken))
	require.JSONEq(t, `{"repositories": ["shop"]}`, s.Requests()[0].Body)

	s.ExpireAppTokens()
	s.status(p)
	s.FailOnce(hub.MergePull, hub.Fault{Status: http.StatusUnauthorized, Message: "Bad credentials"})
	require.Equal(t, forge.Landed, s.merge(p).Outcome)
	require.Equal(t, 3, s.Count(hub.MintToken))

	s.ExpireAppTokens()
	s.Configure(hub.Settings{TokenLife: 5 * time.Minute})
	second, err := s.forge().Remote(t.Context())
	require.NoError(t, err)
	third, err := s.forge().Remote(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, second.Secrets[0], third.Secrets[0], "git gets no token that is about to end")

	s.options.App.InstallationID++
	_, err = s.forge().Default(t.Context())
	requireFinal(t, err, "installation ID")
}

func TestTheTokenOfGH(t *testing.T) {
	server := hub.New(t, gittest.New(t, gittest.Files{"app.txt": "x"}).Dir)
	bin, options := t.TempDir(), server.Options()
	t.Setenv("PATH", bin)
	options.Token, options.Vault = "", secrets.New(os.Getenv)
	read := func() error {
		f, err := github.New(options)
		require.NoError(t, err)
		_, err = f.Default(t.Context())
		return err
	}
	requireFinal(t, read(), "GITHUB_TOKEN")

	script := "#!/bin/sh\n[ \"$*\" = 'auth token --hostname 127.0.0.1' ] && echo " + server.Token + "\n"
	require.NoError(t, os.WriteFile(filepath.Join(bin, "gh"), []byte(script), 0o700))
	require.NoError(t, read())
	require.True(t, options.Vault.HoldsAnyOf(server.Token))
}

// pushFile pushes one new file to a branch, as the agent does.
func pushFile(t *testing.T, f forge.Forge, branch, name string) (push func() error, draft forge.Draft, checkout *git.Checkout) {
	ctx := t.Context()
	base, err := f.Default(ctx)
	require.NoError(t, err)
	remote, err := f.Remote(ctx)
	require.NoError(t, err)
	checkout, err = git.OpenCheckout(ctx, t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, checkout.Close()) })
	require.NoError(t, checkout.Fetch(ctx, remote, base.Head))
	require.NoError(t, checkout.Restore(ctx, base.Head, nil, false))
	gittest.At(t, checkout.Dir()).Write(gittest.Files{name: "A test made this.\n"})
	patch, err := checkout.Patch(ctx, base.Head)
	require.NoError(t, err)
	head, err := checkout.Commit(ctx, git.CommitSpec{Base: base.Head, Patch: patch, Message: "Add " + name, When: time.Now()})
	require.NoError(t, err)
	push = func() error {
		pushed, err := checkout.Push(ctx, remote, head, branch)
		require.True(t, pushed || err != nil)
		return err
	}
	return push, forge.Draft{Branch: branch, Base: base.Head, Head: head, Title: "Add " + name, Body: "A test made this."}, checkout
}

func TestGitHasTheTokenOnlyInItsEnvironment(t *testing.T) {
	s := newScene(t, hub.Settings{})
	s.OnPush(func(c hub.Commit) []hub.Job {
		return []hub.Job{{Name: "test", Result: hub.Failure, Log: c.File("new.txt")}}
	})
	var hooked []hub.Op
	s.AfterWrite(func(r hub.Request) { hooked = append(hooked, r.Op); s.Head("main") })
	push, draft, checkout := pushFile(t, s.forge(), "auto/dev-cycle/c2", "new.txt")
	s.LoseReply(hub.Push)
	_ = push() // git may or may not notice by itself that it got through
	require.NoError(t, push())
	require.Equal(t, draft.Head, s.Head(draft.Branch))
	require.Equal(t, []hub.Op{hub.Push}, hooked)
	log, err := s.forge().FailureLog(t.Context(), draft.Head)
	require.NoError(t, err)
	require.Contains(t, log, "A test made this.")

	remote, err := s.forge().Remote(t.Context())
	require.NoError(t, err)
	require.Equal(t, s.CloneURL, remote.URL)
	require.Contains(t, remote.Secrets, s.Token)
	_, err = gittest.Empty(t).Try("ls-remote", remote.URL)
	require.Error(t, err, "the stand-in must ask for the token")
	for _, dir := range []string{filepath.Dir(checkout.Dir()), s.options.CacheDir} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ os.DirEntry, err error) error {
			data, _ := os.ReadFile(path)
			for _, secret := range remote.Secrets {
				require.NotContains(t, string(data), secret, path)
			}
			return err
		}))
	}
}

func TestCheck(t *testing.T) {
	s := newScene(t, hub.Settings{})
	check := func(change func(*github.Options)) error {
		options := s.options
		change(&options)
		f, err := github.New(options)
		if err != nil {
			return err
		}
		return f.Probe(t.Context())
	}
	require.NoError(t, check(func(o *github.Options) { o.Reviewers = []string{colleague, "acme/core"} }))
	require.NoError(t, check(func(o *github.Options) { o.Token, o.App = "", s.App() }))
	require.NoError(t, check(func(o *github.Options) { o.Token, o.DefaultBranch = s.Token+"\r\n", ourBranch }))
	for want, change := range map[string]func(*github.Options){
		"Contents: write":   func(o *github.Options) { o.Token = s.TokenOf(hub.Outsider) },
		"Renew":             func(o *github.Options) { o.Token = "expired" },
		"more than a token": func(o *github.Options) { o.Token = "token " + s.Token },
		"forge.repo, and":   func(o *github.Options) { o.Repo = "acme/other" },
		"owner/name":        func(o *github.Options) { o.Repo = "acme/.." },
		"that branch":       func(o *github.Options) { o.DefaultBranch = "trunk" },
		"forge.base_url":    func(o *github.Options) { o.BaseURL = "ftp://127.0.0.1" },
		`reviewer "tom"`:    func(o *github.Options) { o.Reviewers = []string{triager} },
		"remove one":        func(o *github.Options) { o.App = s.App() },
		"installation's ID": func(o *github.Options) { o.Token, o.App = "", &github.App{ID: 1} },
		"PEM":               func(o *github.Options) { o.Token, o.App = "", &github.App{ID: 1, InstallationID: 1} },
	} {
		requireFinal(t, check(change), want)
	}
	require.Empty(t, s.Writes())
}
