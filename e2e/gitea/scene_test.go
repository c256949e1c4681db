// Package gitea_test drives the binary against a real Gitea, where the default
// branch is protected and ooda's account is no admin.
package gitea_test

import (
	"slices"
	"strconv"
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	tea "github.com/ooda/ooda/internal/forge/gitea/giteatest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestOnARealGitea(t *testing.T) {
	server := tea.Start(t)
	for _, c := range []struct {
		name string
		run  func(*testing.T, *tea.Server)
	}{
		{"a kill after each kind of write leaves one of it", testKills},
		{"a lost reply to each kind of write leaves one of it", testLostReplies},
		{"an issue goes through a red status and a review to its merge", testIssue},
		{"a broken push is blamed and its revert proposed", testBrokenPush},
		{"an outsider can neither start work nor approve it", testOutsider},
		{"init finds it, and doctor checks the token", testInit},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(t, server)
		})
	}
}

// scene is a shop at Level 3, whose changes need one approval and the check "ci/test".
type scene struct {
	*e2etest.Project
	t     *testing.T
	repo  *tea.Repo
	model *llmtest.Server
}

// newScene has the model write hello.txt once for each greeting. With none, there is no model.
func newScene(t *testing.T, server *tea.Server, greetings ...string) *scene {
	s := &scene{Project: e2etest.New(t, e2etest.Shop(e2etest.Sound)), t: t}
	var script []llmtest.Reply
	for _, greeting := range greetings {
		script = append(script, e2etest.WriteFile("hello.txt", greeting), llmtest.Say("Wrote "+greeting+"."))
	}
	if len(script) > 0 {
		s.model = llmtest.New(t, script...)
	}
	s.repo = server.NewRepo(t, s.Repo)
	s.repo.Protect(sdk.CreateBranchProtectionOption{RequiredApprovals: 1, StatusCheckContexts: []string{"ci/*"}})
	s.Env = append(s.Env, "GITEA_TOKEN="+server.Token(tea.Bot))
	s.Autonomous(s.model)
	s.Set("forge", `{"kind": "gitea", "token": "$GITEA_TOKEN", "reviewers": ["maintainer"], "checks_settle_seconds": 0, "repo": `+
		strconv.Quote(s.repo.FullName())+`, "base_url": `+strconv.Quote(server.URL)+`}`,
		"forge.poll_seconds", "3600", // each `ooda run` has its changes look again
		"safety.first_cycle_observe_only", "false", "saturation.auto_halt", "false")
	return s
}

func (s *scene) state() state.State {
	s.t.Helper()
	return s.Await("there is a snapshot", func(*state.State) bool { return true })
}

// change returns the only change, or none.
func (s *scene) change() state.Change {
	s.t.Helper()
	now, _, _ := s.Home().Load()
	if len(now.Changes) == 0 {
		return state.Change{}
	}
	require.Len(s.t, now.Changes, 1)
	return now.Changes[0].Change
}

// runUntilChange runs cycles until one starts a change, which goes on until it waits.
func (s *scene) runUntilChange() state.Change {
	s.t.Helper()
	for i := 0; s.change().ID == ""; i++ {
		require.Less(s.t, i, 12, "no cycle starts a change")
		s.Ooda("run")
	}
	return s.change()
}

// carryOn has the change look again, and go on until it waits.
func (s *scene) carryOn() state.Change {
	s.t.Helper()
	s.Ooda("run", "--cycles", "0")
	return s.change()
}

// pollBriskly is for `ooda up`, which then has no cycle due after the first.
func (s *scene) pollBriskly() {
	s.Set("safety.min_cycle_interval_minutes", "600", "forge.poll_seconds", "0.5")
}

// merged serves the project until the change has ended. Gitea may take its time to find it mergeable.
func (s *scene) merged() state.Change {
	s.t.Helper()
	s.pollBriskly()
	s.Up()
	e2etest.Eventually(s.t, "the change ends", func() bool { c := s.change(); return !c.Open() })
	return s.requireMerged()
}

func (s *scene) requireMerged() state.Change {
	s.t.Helper()
	c := s.change()
	require.Equal(s.t, state.Merged, c.Outcome, c.Reason)
	require.Equal(s.t, s.repo.Bare.Branch("main"), c.Commit)
	require.Equal(s.t, "main", s.repo.Bare.Git("branch", "--format=%(refname:short)"))
	require.Len(s.t, s.repo.Pulls(), 1)
	require.Equal(s.t, tea.Bot, s.repo.Pull(c.Number).MergedBy.UserName)
	require.False(s.t, c.AutoMerge, "a person approved it")
	return c
}

// comment returns our only comment.
func (s *scene) comment() string {
	s.t.Helper()
	ours := s.repo.Comments(s.change().Number, tea.Bot)
	require.Len(s.t, ours, 1)
	return ours[0]
}

func (s *scene) count(kind tea.Write) int {
	return len(slices.DeleteFunc(s.repo.Writes(), func(w tea.Write) bool { return w != kind }))
}

func (s *scene) pass(c state.Change) {
	s.repo.SetStatus(c.Pushed.Head, "ci/test", sdk.StatusSuccess, "")
}

func (s *scene) approve(c state.Change, by string) {
	s.repo.Review(c.Number, by, sdk.ReviewStateApproved, "")
}
