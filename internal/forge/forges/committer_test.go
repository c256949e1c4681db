package forges_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge/forges"
	"github.com/ooda/ooda/internal/forge/github"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestTheBranchsRulesForCommitsAreKnownBeforehand(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	for name, c := range map[string]struct {
		settings hub.Settings
		remedy   string
	}{
		"a ruleset":         {hub.Settings{SignedCommits: true}, "commit.gpgsign"},
		"branch protection": {hub.Settings{SignedCommits: true, Classic: true}, "commit.gpgsign"},
		"a required DCO":    {hub.Settings{RequiredChecks: []string{"DCO"}}, "format.signOff"},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t, nil)
			server := hub.New(t, repo.Dir)
			f, err := github.New(server.Options())
			require.NoError(t, err)
			try := func() error {
				_, err := forges.TryCommitter(t.Context(), repo.Dir, f)
				return err
			}
			require.NoError(t, try())
			server.Configure(c.settings)
			require.ErrorContains(t, try(), c.remedy)
			repo.SignWithSSH()
			repo.Git("config", "format.signOff", "true")
			require.NoError(t, try())
		})
	}
}
