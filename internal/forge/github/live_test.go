package github_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/github"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

// TestLive merges one small file into a real, unprotected scratch repository.
func TestLive(t *testing.T) {
	options := github.Options{
		Repo: os.Getenv("OODA_LIVE_GITHUB_REPO"), Token: os.Getenv("OODA_LIVE_GITHUB_TOKEN"),
		BaseURL: os.Getenv("OODA_LIVE_GITHUB_URL"), CacheDir: t.TempDir(),
	}
	if options.Repo == "" || options.Token == "" {
		t.Skip("set OODA_LIVE_GITHUB_REPO and OODA_LIVE_GITHUB_TOKEN to write to a scratch repository")
	}
	tour(t, options)
}

func TestTheLiveTourOnTheStandIn(t *testing.T) { tour(t, newScene(t, hub.Settings{}).options) }

func tour(t *testing.T, options github.Options) {
	ctx := t.Context()
	f, err := github.New(options)
	require.NoError(t, err)
	require.NoError(t, f.Probe(ctx))
	_, err = f.Issues(ctx)
	require.NoError(t, err)

	name := fmt.Sprint("ooda-", time.Now().UnixNano())
	push, draft, _ := pushFile(t, f, "auto/live/"+name, name+".txt")
	require.NoError(t, push())
	draft.NeedsPerson = true
	p, err := f.Propose(ctx, draft)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close(context.WithoutCancel(ctx), p, "The test has ended.")) })

	// The real service takes some seconds to show each write.
	soon(t, func(c *assert.CollectT) {
		again, err := f.Propose(ctx, draft)
		require.NoError(c, err)
		require.Equal(c, p, again)
		require.NoError(c, f.SetStatus(ctx, p, "Waiting."))
		require.NoError(c, f.SetStatus(ctx, p, "Merging."))
		status, err := f.Status(ctx, p)
		require.NoError(c, err)
		require.Equal(c, forge.Open, status.State)
		require.Empty(c, status.Feedback)
	})
	soon(t, func(c *assert.CollectT) {
		result, err := f.Merge(ctx, p, forge.MergeOptions{Onto: p.Base, Title: draft.Title})
		require.NoError(c, err)
		require.Equal(c, forge.Landed, result.Outcome, result.Reason)
		status, err := f.Status(ctx, p)
		require.NoError(c, err)
		require.Equal(c, result.Commit, status.MergeCommit)
		require.Equal(c, result.Commit, status.BaseHead)
	})
}

func soon(t *testing.T, step func(*assert.CollectT)) {
	require.EventuallyWithT(t, step, time.Minute, 3*time.Second)
}
