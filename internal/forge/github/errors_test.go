package github_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge/github"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

func TestErrorsAreSorted(t *testing.T) {
	s := newScene(t, hub.Settings{})
	type header = map[string]string
	then := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	quota := func(left string) header {
		return header{"X-RateLimit-Remaining": left, "X-RateLimit-Reset": fmt.Sprint(then.Unix() + 900), "Date": then.Format(http.TimeFormat)}
	}
	for _, c := range []struct {
		fault hub.Fault
		wait  time.Duration
		final string
	}{
		{fault: hub.Fault{Status: 403, Message: "You have exceeded a secondary rate limit.", Header: quota("4000")}, wait: time.Minute},
		{fault: hub.Fault{Status: 429, Header: header{"Retry-After": "120"}}, wait: 2 * time.Minute},
		{fault: hub.Fault{Status: 429, Header: header{"Retry-After": "1"}}, wait: time.Minute},
		{fault: hub.Fault{Status: 429}, wait: time.Minute},
		{fault: hub.Fault{Status: 403, Header: header{"Retry-After": "300"}}, wait: 5 * time.Minute},
		{fault: hub.Fault{Status: 403, Header: quota("0")}, wait: 901 * time.Second},
		{fault: hub.Fault{Status: 429, Header: quota("0")}, wait: 901 * time.Second},
		{fault: hub.Fault{Status: 422, Message: "was submitted too quickly"}, wait: time.Minute},
		{fault: hub.Fault{Status: 502}},
		{fault: hub.Fault{Status: 503, Header: header{"Retry-After": "5"}}, wait: 5 * time.Second},
		{fault: hub.Fault{Status: 403, Message: "Resource not accessible by integration", Header: quota("4000")}, final: "Pull requests: write"},
		{fault: hub.Fault{Status: 404}, final: "Pull requests: write"},
		{fault: hub.Fault{Status: 401, Message: "Bad credentials: " + s.Token}, final: "Renew"},
	} {
		s.FailOnce(hub.CreatePull, c.fault)
		_, err := s.forge().Propose(t.Context(), s.draft)
		if c.final != "" {
			requireFinal(t, err, c.final)
		} else {
			require.Equal(t, c.wait, requireWait(t, err).After, "%+v", c.fault)
		}
		require.NotContains(t, err.Error(), s.Token)
	}
	require.Empty(t, s.Pulls())
}

func TestAServerThatMisbehaves(t *testing.T) {
	t.Parallel()
	remote := func(ctx context.Context, handler http.HandlerFunc) error {
		server := httptest.NewServer(handler)
		defer server.Close()
		f, err := github.New(github.Options{Repo: hub.Repo, BaseURL: server.URL, Token: "secret", CacheDir: t.TempDir()})
		require.NoError(t, err)
		_, err = f.Remote(ctx)
		return err
	}
	answer := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) }
	}
	_ = requireWait(t, remote(t.Context(), func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	_ = requireWait(t, remote(t.Context(), answer(`{"clone_url": "ht`)))
	_ = requireWait(t, remote(t.Context(), answer(`<html>Log in to this network</html>`)))
	requireFinal(t, remote(t.Context(), answer(`{"name": "`+strings.Repeat("x", 33<<20)+`"}`)), "over 32 MiB")
	requireFinal(t, remote(t.Context(), answer(`{"clone_url": "https://elsewhere.invalid/a/b.git"}`)), "gets no token")

	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, remote(ctx, func(_ http.ResponseWriter, r *http.Request) { cancel(); <-r.Context().Done() }), context.Canceled)
}
