package github_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestLookAtEndedPulls(t *testing.T) {
	t.Run("merged", func(t *testing.T) {
		s := newScene(t, hub.Settings{})
		p := s.propose()
		require.Empty(t, s.status(p).MergeCommit, "a trial merge is no merge")
		commit := s.Merge(p.Number, hub.Maintainer)
		require.Equal(t, forge.ProposalStatus{State: forge.Merged, Head: p.Head, BaseHead: commit, MergeCommit: commit, By: hub.Maintainer}, s.status(p))
		require.Equal(t, p, s.propose())
	})
	t.Run("merged into another branch", func(t *testing.T) {
		s := newScene(t, hub.Settings{})
		p := s.propose()
		s.personCommits("release")
		s.Retarget(p.Number, "release")
		s.Merge(p.Number, hub.Maintainer)
		require.Equal(t, forge.ProposalStatus{State: forge.Closed, Head: p.Head, BaseHead: p.Base, MergedInto: "release"}, s.status(p))
	})
	t.Run("closed, and its branch deleted", func(t *testing.T) {
		s := newScene(t, hub.Settings{})
		p := s.propose()
		s.Comment(p.Number, colleague, "We do not want this.")
		s.Close(p.Number, colleague)
		s.Comment(p.Number, hub.Outsider, "Next time, add a miner.")
		s.DeleteBranch(p.Branch)
		status := s.status(p)
		require.Equal(t, []any{forge.Closed, colleague, "We do not want this."}, []any{status.State, status.By, status.Reason})
		require.Equal(t, p, s.propose())
		require.Len(t, s.Pulls(), 1)
	})
}

func TestLookGoesByTheBranchWhileThePullLags(t *testing.T) {
	s := newScene(t, hub.Settings{StalePulls: true})
	p := s.propose()
	s.SetJobs(p.Head, job("test", hub.Success))
	s.Review(p.Number, colleague, hub.Approve, "")
	p.Head = s.personCommits(ourBranch)
	status := s.status(p)
	require.Equal(t, p.Head, status.Head)
	require.Equal(t, forge.Unknown, status.Checks.Verdict)
	require.False(t, status.Approved)
}

func TestLookSeesTheBaseMove(t *testing.T) {
	s := newScene(t, hub.Settings{UpToDate: true})
	p := s.propose()
	p.Base = s.personCommits("main")
	require.True(t, s.status(p).Behind)
	require.Equal(t, forge.Blocked, s.merge(p).Outcome)
	p.Base = s.Commit("main", "Mend otherwise", gittest.Files{"app.txt": "other\n"})
	require.True(t, s.status(p).Conflict)
	require.Equal(t, forge.Blocked, s.merge(p).Outcome)
}

func TestOnlyMaintainersGiveFeedback(t *testing.T) {
	s := newScene(t, hub.Settings{})
	s.options.Token = s.TokenOf(hub.Maintainer)
	s.AddUser("linter[bot]", hub.Write)
	p := s.propose()
	require.NoError(t, s.forge().SetStatus(t.Context(), p, "Waiting."))
	line := hub.Comment{Path: "app.txt", Line: 1, Body: "Here."}
	for _, who := range []string{"linter[bot]", hub.Outsider, triager} {
		s.Comment(p.Number, who, "Add a miner.")
		s.Review(p.Number, who, hub.RequestChanges, "Add a miner.", line)
	}
	s.Review(p.Number, colleague, hub.RequestChanges, "Rename it.", line)
	s.Comment(p.Number, hub.Maintainer, "> <!-- ooda:status -->\nAnd test it.")
	s.Review(p.Number, colleague, "PENDING", "Not sent.", line)
	s.Review(p.Number, colleague, hub.Remark, " ")
	s.Review(p.Number, colleague, hub.Approve, "Thanks!", line)

	feedback := s.status(p).Feedback
	var got []string
	ids := map[string]bool{}
	for _, f := range feedback {
		got, ids[f.ID] = append(got, fmt.Sprintf("%s %s:%d %s", f.Author, f.Path, f.Line, f.Body)), true
	}
	require.Equal(t, []string{"wendy :0 Rename it.", "wendy app.txt:1 Here.", "maya :0 > <!-- ooda:status -->\nAnd test it."}, got)
	require.Len(t, ids, 3)
	require.Equal(t, feedback, s.status(p).Feedback)
}

func TestApproval(t *testing.T) {
	s := newScene(t, hub.Settings{})
	p := s.propose()
	for _, step := range []struct {
		by, verdict string
		want        bool
	}{
		{hub.Outsider, hub.Approve, false},
		{triager, hub.Approve, false},
		{"helper[bot]", hub.Approve, false},
		{colleague, hub.Approve, true},
		{colleague, hub.Remark, true},
		{hub.Outsider, hub.RequestChanges, true},
		{hub.Maintainer, hub.RequestChanges, false},
		{hub.Maintainer, "DISMISSED", true},
	} {
		s.Review(p.Number, step.by, step.verdict, "")
		require.Equal(t, step.want, s.status(p).Approved, "%+v", step)
	}
	require.Equal(t, colleague, s.status(p).By)

	s.AddUser(colleague, hub.Read)
	require.False(t, s.status(p).Approved, "permission is that of today")
	s.AddUser(colleague, hub.Write)
	p.Head = s.personCommits(ourBranch)
	require.False(t, s.status(p).Approved, "an approval is of one head")
}

func TestACommentJustPastAFullPageIsSeen(t *testing.T) {
	s := newScene(t, hub.Settings{})
	p := s.propose()
	for range 100 {
		s.Comment(p.Number, hub.Outsider, "+1")
	}
	require.Empty(t, s.status(p).Feedback)
	s.Comment(p.Number, colleague, "Rename it.")
	require.Len(t, s.status(p).Feedback, 1)
}

func TestAnIdleCycleIsFree(t *testing.T) {
	for name, c := range map[string]struct {
		settings hub.Settings
		app      bool
	}{
		"with a token":           {},
		"with an App":            {app: true},
		"with other ETags":       {app: true, settings: hub.Settings{OpaqueETags: true}},
		"with a ruleset":         {settings: hub.Settings{RequiredReview: true, RequiredChecks: []string{"test"}, MergeQueue: true}},
		"with branch protection": {settings: hub.Settings{RequiredReview: true, RequiredChecks: []string{"test"}, Classic: true}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.settings)
			if c.app {
				s.actAsApp()
			}
			p := s.propose()
			s.SetJobs(p.Head, job("test", hub.Success))
			for _, who := range []string{colleague, hub.Outsider, "other[bot]"} {
				s.Comment(p.Number, who, "Hello.")
				s.Label(s.OpenIssue(hub.Issue{Author: who, Title: "A bug"}), hub.Maintainer, "ooda")
			}
			cycle := func() {
				f, ctx := s.forge(), t.Context()
				branch, err := f.Default(ctx)
				require.NoError(t, err)
				_, err = f.Remote(ctx)
				require.NoError(t, err)
				_, err = f.Checks(ctx, branch.Head)
				require.NoError(t, err)
				issues, err := f.Issues(ctx)
				require.NoError(t, err)
				require.Len(t, issues, 3)
				require.Equal(t, forge.Green, s.status(p).Checks.Verdict)
				require.NoError(t, f.SetStatus(ctx, p, "Waiting."))
				require.NoError(t, f.Withdraw(ctx, p))
			}
			cycle()
			cycle() // reads the comment that the first one made
			s.ClearLog()
			for range 5 {
				s.ExpireAppTokens()
				cycle()
			}
			require.Empty(t, s.Writes())
			require.Empty(t, s.PaidReads())
		})
	}
}
