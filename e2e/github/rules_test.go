package github_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestCIThatSkipsDraftsIsWaitedForAndOtherRunsRevertNothing(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, writes("hello.txt", "hello")...)
	s.Set("test_source", `"forge"`, "safety.enable_rollback", "true")
	s.hub.OnPush(func(c hub.Commit) []hub.Job {
		if c.Branch == "main" {
			s.hub.AddRun(c.SHA, "nightly.yml", "schedule", job("nightly", hub.Success)...)
			if c.File("hello.txt") != "" {
				s.hub.AddRun(c.SHA, "dependabot", "dynamic", job("Dependabot", hub.Failure)...)
			}
			return job("test", hub.Success)
		}
		s.hub.AddRun(c.SHA, "test.yml", "pull_request", job("test", hub.Skipped)...)
		return job("label", hub.Success)
	})
	c := s.propose()
	require.Contains(t, c.Wait.Why, "ready_for_review")
	assert.False(t, s.pull().Draft)

	s.hub.AddRun(c.Pushed.Head, "test.yml", "pull_request", job("test", hub.Success)...)
	c = s.carryOn()
	assert.Equal(t, state.Merged, c.Outcome, c.Wait.Why)
	assert.Equal(t, c.Commit, s.hub.Head("main"))
}

func TestNothingIsSpentWithoutASignatureAndAStuckCheckAsks(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, writes("hello.txt", "hello")...)
	s.Set("forge.checks_deadline_minutes", "0.001")
	s.hub.OnPush(func(hub.Commit) []hub.Job { return append(job("test", hub.Success), job("preview", hub.Running)...) })
	s.hub.Configure(hub.Settings{SignedCommits: true})
	require.Contains(t, s.propose().Wait.Why, "only signed commits")
	require.Empty(t, s.model.Requests())

	s.hub.Configure(hub.Settings{})
	s.serve()
	c := s.waitsFor("a person's approval")
	assert.Contains(t, c.Approval.Summary, "Still running: preview")
	s.Ooda("approve", c.Approval.ID)
	s.ends(state.Merged)
}
