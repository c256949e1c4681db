package github_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

func (s *scene) deploy() forge.Deploy {
	return forge.Deploy{Workflow: ".github/workflows/deploy.yml", Inputs: map[string]string{"env": "prod"}, Commit: s.draft.Base, Since: time.Now()}
}

func (s *scene) dispatch(d forge.Deploy) forge.Run {
	s.t.Helper()
	run, err := s.forge().Dispatch(s.t.Context(), d)
	require.NoError(s.t, err)
	return run
}

func (s *scene) findRun(d forge.Deploy) forge.Run {
	s.t.Helper()
	run, err := s.forge().FindRun(s.t.Context(), d)
	require.NoError(s.t, err)
	return run
}

func TestADeployIsFollowed(t *testing.T) {
	s := newScene(t, hub.Settings{})
	s.OnDeploy(func(hub.Deploy) string { return hub.Running })
	d := s.deploy()
	require.Zero(t, s.findRun(d).ID)
	run := s.dispatch(d)
	require.Equal(t, []hub.Deploy{{ID: run.ID, Workflow: "deploy.yml", Commit: d.Commit, Inputs: d.Inputs, Result: hub.Running}}, s.Deploys())
	for result, want := range map[string]forge.Verdict{hub.Running: forge.Pending, hub.Success: forge.Green, hub.Failure: forge.Red, hub.Skipped: forge.Red} {
		s.FinishDeploy(run.ID, result)
		got, err := s.forge().Run(t.Context(), run.ID)
		require.NoError(t, err)
		require.Equal(t, forge.Run{ID: run.ID, URL: run.URL, Verdict: want}, got)
	}

	s.options.CacheDir = t.TempDir()
	require.Equal(t, run.ID, s.dispatch(d).ID, "another worker finds it")
	d.Since = time.Now().Add(time.Minute)
	require.NotEqual(t, run.ID, s.dispatch(d).ID, "a later deploy is a new one")
}

func TestADeployIsNeverSentTwice(t *testing.T) {
	for _, old := range []bool{false, true} {
		for _, lost := range []bool{false, true} {
			t.Run(fmt.Sprint("old server ", old, ", lost reply ", lost), func(t *testing.T) {
				s := newScene(t, hub.Settings{NoRunDetails: old, HideRuns: true})
				d := s.deploy()
				d.Since = d.Since.Add(time.Hour) // our clock is ahead
				if lost {
					s.LoseReply(hub.Dispatch)
				}
				for range 3 {
					if _, err := s.forge().Dispatch(t.Context(), d); lost {
						_ = requireWait(t, err)
					} else {
						require.NoError(t, err)
					}
				}
				s.Configure(hub.Settings{NoRunDetails: old})
				require.Len(t, s.Deploys(), 1)
				require.Equal(t, s.Deploys()[0].ID, s.dispatch(d).ID)
				require.Equal(t, s.Deploys()[0].ID, s.findRun(d).ID)
				require.Len(t, s.Deploys(), 1)
			})
		}
	}
}

func TestARefusedDispatchIsSentAgainAtOnce(t *testing.T) {
	s := newScene(t, hub.Settings{})
	d := s.deploy()
	s.FailOnce(hub.Dispatch, hub.Fault{Status: http.StatusForbidden})
	_, err := s.forge().Dispatch(t.Context(), d)
	requireFinal(t, err, "Actions: write")
	require.NotZero(t, s.dispatch(d).ID)
}

func TestADeployAfterTheBranchHasMoved(t *testing.T) {
	s := newScene(t, hub.Settings{NoRunDetails: true})
	d := s.deploy()
	head := s.personCommits("main")
	try := func() error { _, err := s.forge().Dispatch(t.Context(), d); return err }
	requireFinal(t, try(), "not green")
	s.SetJobs(head, job("test", hub.Running))
	_ = requireWait(t, try())
	s.SetJobs(head, job("test", hub.Failure))
	requireFinal(t, try(), "not green")
	require.Empty(t, s.Deploys())

	s.SetJobs(head, job("test", hub.Success))
	require.NoError(t, try())
	s.options.CacheDir = t.TempDir()
	require.NoError(t, try())
	require.Len(t, s.Deploys(), 1)
	require.Equal(t, s.Deploys()[0].ID, s.findRun(d).ID)

	d.Commit = s.draft.Head
	require.Zero(t, s.findRun(d).ID, "that run does not hold this commit")
	requireFinal(t, try(), "does not hold")
}
