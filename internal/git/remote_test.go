package git_test

import (
	"context"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

const token = "marked-token"

func serve(t *testing.T, handler http.HandlerFunc) git.Remote {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return git.Remote{URL: server.URL + "/app", Secrets: []string{token}, Env: []string{
		"no_proxy=*", "GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Bearer " + token,
		"GIT_CONFIG_KEY_1=credential.helper", "GIT_CONFIG_VALUE_1=",
	}}
}

func TestPushIntoTheOperatorsRepository(t *testing.T) {
	t.Parallel()
	upstream := gittest.New(t, gittest.Files{"a": "old\n"})
	upstream.Commit("Second", gittest.Files{"a": "a\n"})
	upstream.Git("config", "uploadpack.allowFilter", "true")
	for _, flag := range []string{"--no-tags", "--depth=1", "--filter=blob:none"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			origin := upstream.Clone(flag)
			b := benchOf(t, origin)
			require.NoError(t, b.Fetch(t.Context(), git.Remote{URL: "/absent"}, b.base), "it is already there")
			push := func(commit string) bool { return must(b.Push(t.Context(), b.remote(), commit, "auto/x")) }

			origin.Write(gittest.Files{".git/hooks/README": ""})
			for _, hook := range []string{"pre-receive", "update", "reference-transaction"} {
				require.NoError(t, os.WriteFile(origin.Path(".git/hooks/"+hook), []byte("#!/bin/sh\nexit 1\n"), 0o755))
			}
			first := b.commit(b.edit(gittest.Files{"a": "b\n"}), "")
			require.True(t, push(first))
			require.True(t, push(first))
			require.NoError(t, os.RemoveAll(origin.Path(".git/hooks")))

			second := b.commit(b.edit(gittest.Files{"a": "c\n"}), first)
			origin.Git("switch", "auto/x")
			_, err := b.Push(t.Context(), b.remote(), second, "auto/x")
			require.ErrorAs(t, err, new(*fault.Wait))

			theirs := origin.Commit("A person's", nil)
			origin.Git("switch", "main")
			require.False(t, push(second))
			b.fetch(theirs)
			require.False(t, push(second))
			require.Equal(t, theirs, origin.Branch("auto/x"))
			require.True(t, must(b.IsAncestor(t.Context(), b.base, b.fetch(origin.Commit("Move on", nil)))))
		})
	}
}

func TestOverHTTP(t *testing.T) {
	t.Parallel()
	root := gittest.At(t, t.TempDir())
	lib, app := gittest.New(t, gittest.Files{"l": "l\n"}), gittest.New(t, nil)
	app.Git("update-index", "--add", "--cacheinfo", "160000,"+lib.Head()+",lib")
	base := app.Commit("Add lib", gittest.Files{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../lib\n"})
	root.Git("clone", "--bare", lib.Dir, "lib")
	root.Git("clone", "--bare", "--config=http.receivepack=true", "--config=receive.hideRefs=refs/heads/protected", app.Dir, "app")
	backend := &cgi.Handler{Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Stderr: io.Discard,
		Env: []string{"GIT_PROJECT_ROOT=" + root.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	remote := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})

	b := newBench(t, nil)
	b.base = base
	require.NoError(t, b.Fetch(t.Context(), remote, base))
	require.NoError(t, b.Complete(t.Context(), remote, base))
	b.restore(nil, false)
	require.Equal(t, "l\n", b.tree.Read("lib/l"))
	head := b.commit(b.edit(gittest.Files{"a": "a\n"}), "")
	require.True(t, must(b.Push(t.Context(), remote, head, "auto/x")))
	_, err := b.Push(t.Context(), remote, head, "protected")
	requireFinal(t, err, "refused the push")
	requireFinal(t, b.Fetch(t.Context(), remote, strings.Repeat("1", 40)), "does not have")
	require.NotContains(t, string(must(os.ReadFile(filepath.Join(b.GitDir(), "config")))), token)
}

func TestRemoteFailuresAreSorted(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil)
	const down = 0
	for status, final := range map[int]bool{401: true, 403: true, 404: true, 429: false, 503: false, down: false} {
		remote := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if status == down {
				panic(http.ErrAbortHandler)
			}
			http.Error(w, r.Header.Get("Authorization"), status)
		})
		_, pushErr := b.Push(t.Context(), remote, b.base, "auto/x")
		for _, err := range []error{pushErr, b.Fetch(t.Context(), remote, strings.Repeat("1", 40))} {
			if final {
				require.ErrorAs(t, err, new(*fault.Final), status)
			} else {
				require.ErrorAs(t, err, new(*fault.Wait), status)
			}
			require.NotContains(t, err.Error(), token)
		}
	}
	_, err := b.Push(t.Context(), b.remote(), b.base, "x:refs/heads/main")
	requireFinal(t, err, "not a name")
}

func TestCancelEndsGitAndItsHelpers(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	remote := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done() // git's HTTP helper is a process of its own
		close(hungUp)
	})
	require.ErrorIs(t, b.Fetch(ctx, remote, strings.Repeat("1", 40)), context.Canceled)
	<-hungUp
}
