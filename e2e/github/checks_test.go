package github_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestOnlySettledGreenChecksMerge(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, writes("hello.txt", "hello")...)
	s.hub.OnPush(func(hub.Commit) []hub.Job { return nil })
	s.Set("forge.checks_settle_seconds", "3600", "forge.checks_deadline_minutes", "0.001")
	s.Ooda("task", "Add a greeting")
	s.serve()
	asks := func(words string) state.Change {
		t.Helper()
		return s.until("it asks a person: "+words, func(c state.Change) bool {
			return c.Approval.ID != "" && strings.Contains(c.Approval.Summary, words)
		})
	}
	c := asks("No check has appeared")
	assert.Contains(t, c.Reasons[0], "GITHUB_TOKEN")

	s.hub.Configure(hub.Settings{RequiredChecks: []string{"test"}})
	s.hub.SetJobs(c.Pushed.Head, job("lint", hub.Success)...)
	asks("Required, and not")

	s.hub.Configure(hub.Settings{})
	assert.Empty(t, s.waitsFor("late ones get time").Approval)

	s.hub.SetJobs(c.Pushed.Head, job("test", hub.Failure)...)
	s.waitsFor("its checks are red (Failed: test)")
	assert.Len(t, s.model.Requests(), 3, "a round that made no edit is not repeated")
	assert.Zero(t, s.hub.Count(hub.MergePull))

	s.Ooda("reject", c.ID, "too", "flaky")
	s.ends(state.Rejected)
	assert.Equal(t, hub.Closed, s.pull().State)
	assert.Contains(t, s.comment(), "rejected (too flaky)")
	assert.Equal(t, []string{"main"}, s.hub.Branches())
}

func TestCIIsTheJudgeWhenItIsTheTestSource(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Broken, e2etest.Fix(), llmtest.Say("total subtracted."))
	s.Set("test_source", `"forge"`, "test_command", `"exit 1"`)
	s.hub.OnPush(func(c hub.Commit) []hub.Job {
		if c.File("cart.sh")+"\n" == e2etest.Broken {
			return []hub.Job{{Name: "test", Result: hub.Failure, Log: "not ok 1 - adds\n"}}
		}
		return job("test", hub.Running)
	})
	first := s.cycleUntilChange()
	assert.Contains(t, s.model.Requests()[0].Brief(), "Failing: adds")
	assert.True(t, s.pull().Draft)
	assert.Contains(t, s.pull().Body, "CI on this pull request is the judge")

	base := s.hub.Commit("main", "Unrelated", map[string]string{"other.txt": "x"})
	s.hub.SetJobs(first.Pushed.Head, job("test", hub.Success)...)
	c := s.carryOn()
	require.Equal(t, base, c.Pushed.Base, "CI must see the result on the new base")
	require.Equal(t, hub.Open, s.pull().State)

	s.hub.SetJobs(c.Pushed.Head, job("test", hub.Success)...)
	c = s.carryOn()
	require.Equal(t, state.Verifying, c.Stage, c.Wait.Why)

	s.hub.SetJobs(c.Commit, append(job("test", hub.Success), job("smoke", hub.Failure)...)...)
	assert.Equal(t, 3, s.Try("run", "--cycles", "0").Code, "halted")
	assert.Equal(t, "checks fail on the merged commit: smoke", s.change().Alarm)
}

func TestAFailedDeployIsRepeatedOnlyWithApproval(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, writes("hello.txt", "hello")...)
	s.deploys()
	s.hub.OnDeploy(func(hub.Deploy) string { return hub.Running })
	s.Ooda("task", "Add a greeting")
	s.serve()
	s.waitsFor("its deploy is under way")
	s.hub.FinishDeploy(s.hub.Deploys()[0].ID, hub.Failure)
	c := s.waitsFor("the deploy failed")
	require.Equal(t, state.ApproveDeploy, c.Approval.Kind)
	assert.Len(t, s.hub.Deploys(), 1)

	s.hub.OnDeploy(func(hub.Deploy) string { return hub.Success })
	s.Ooda("approve", c.Approval.ID)
	assert.Empty(t, s.ends(state.Merged).Reason)
	assert.Len(t, s.hub.Deploys(), 2)
}

func TestARebasedMergeIsRevertedWhole(t *testing.T) {
	testenv.NeedLong(t)
	s := newScene(t, e2etest.Sound, slices.Concat(writes("one.txt", "one"), writes("two.txt", "two"))...)
	s.hub.Configure(hub.Settings{MergeMethods: []string{"rebase"}})
	s.Set("safety.enable_rollback", "true", "test_source", `"forge"`)
	s.hub.OnPush(func(c hub.Commit) []hub.Job {
		if c.File("one.txt") != "" && (c.File("two.txt") == "" || c.Branch == "main") {
			return job("test", hub.Failure)
		}
		return job("test", hub.Success)
	})
	s.Ooda("task", "Add a greeting")
	s.serve()
	c := s.ends(state.Reverted)
	assert.Equal(t, "rebase", s.pull().MergeMethod)
	assert.Empty(t, s.Git("--git-dir", s.hub.Dir, "diff", "--name-only", c.Pushed.Base, "main"))
}
