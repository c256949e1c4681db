package github_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

func TestOnlyAMaintainersLabelHandsOverABotsPullRequest(t *testing.T) {
	s := newScene(t, hub.Settings{})
	open := func(branch, labeller string) forge.BotPull {
		head := s.Commit(branch, "Update", map[string]string{"go.mod": branch})
		number := s.OpenPull(colleague, branch, "Update", "")
		if labeller != "" {
			s.Label(number, labeller, "ooda")
		}
		return forge.BotPull{Number: number, Title: "Update", Head: head}
	}
	want := []forge.BotPull{open("renovate/a", colleague), open("dependabot/go_modules/b", colleague)}
	open("renovate/unlabelled", "")
	open("renovate/triaged", triager)
	open("feature", colleague)
	s.Label(s.OpenPull(hub.Outsider, "renovate/from-a-fork", "Update", ""), colleague, "ooda")

	found, err := s.forge().BotPulls(t.Context())
	require.NoError(t, err)
	require.ElementsMatch(t, want, found)
}
