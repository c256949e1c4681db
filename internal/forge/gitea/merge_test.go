package gitea_test

import (
	"testing"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	tea "github.com/ooda/ooda/internal/forge/gitea/giteatest"
	"github.com/ooda/ooda/internal/git/gittest"
)

func testProtection(t *testing.T, s *scene) {
	s.Protect(sdk.CreateBranchProtectionOption{RequiredApprovals: 1, StatusCheckContexts: []string{"ci/*", "lint"}})
	s.options.Reviewers = []string{"@" + tea.Maintainer, "nobody"}
	d := s.draft("mended")
	p := s.propose(d)
	s.propose(d)
	require.Equal(t, []tea.Write{tea.CreatePull, tea.RequestReview}, s.Writes())

	s.SetStatus(p.Head, "ci/woodpecker/pr/test", sdk.StatusWarning, "")
	status := s.status(p)
	require.True(t, status.NeedsReview && status.Checks.Missing)
	require.Equal(t, "Required, and not reported yet: lint.", status.Checks.Detail)
	s.SetStatus(p.Head, "lint", "skipped", "")
	require.Equal(t, forge.Unknown, s.status(p).Checks.Verdict, "Gitea would call this a success")
	s.SetStatus(p.Head, "preview", sdk.StatusPending, "")
	require.False(t, s.status(p).Checks.Required)
	s.SetStatus(p.Head, "ci/build", sdk.StatusPending, "")
	require.True(t, s.status(p).Checks.Required)

	s.Review(p.Number, tea.Outsider, sdk.ReviewStateApproved, "")
	requireStopped(t, s.merge(p), forge.Blocked, "1 approving review, and this head has 0")
	s.Review(p.Number, tea.Maintainer, sdk.ReviewStateApproved, "")
	p = s.propose(s.draft("mended well"))
	requireStopped(t, s.merge(p), forge.Blocked, "this head has 0")

	s.Review(p.Number, tea.Maintainer, sdk.ReviewStateApproved, "")
	for _, login := range []string{tea.Bot, tea.Owner} {
		s.options.Token = s.Token(login)
		requireStopped(t, s.merge(p), forge.Blocked, "status checks")
		result, err := s.forge().Advance(t.Context(), p.Branch, p.Base, p.Head)
		require.NoError(t, err)
		requireStopped(t, result, forge.Refused, "main is protected")
	}
	require.Equal(t, p.Base, s.Bare.Branch("main"))

	s.options.Token = s.Token(tea.Bot)
	s.SetStatus(p.Head, "ci/woodpecker/pr/test", sdk.StatusSuccess, "")
	s.SetStatus(p.Head, "lint", sdk.StatusSuccess, "")
	require.Equal(t, forge.Landed, s.merge(p).Outcome)
	require.Contains(t, s.Bare.Git("log", "-1", "--format=%(trailers)", "main"), "Approved-by: maintainer")
}

func testBehind(t *testing.T, s *scene) {
	s.Protect(sdk.CreateBranchProtectionOption{BlockOnOutdatedBranch: true})
	d := s.draft("mended")
	s.Commit("main", "Add notes", gittest.Files{"notes.txt": "notes"})
	p := s.propose(d)
	require.False(t, s.status(p).Behind, "the bot may not read that rule")
	requireStopped(t, s.merge(p), forge.Moved, "up to date")
	require.True(t, s.status(p).Behind)
	require.False(t, s.status(s.propose(s.draft("mended again"))).Behind)
}

func testSigning(t *testing.T, s *scene) {
	rulesFor := func(login string) error {
		s.options.Token = s.Token(login)
		rules, err := s.forge().CommitRules(t.Context())
		require.Zero(t, rules, "Gitea's key is needed, not the operator's")
		return err
	}
	require.NoError(t, rulesFor(tea.Owner))
	s.Protect(sdk.CreateBranchProtectionOption{RequireSignedCommits: true})
	requireFinal(t, rulesFor(tea.Owner), "Gitea has no key")
	require.NoError(t, rulesFor(tea.Bot), "the bot may not read that rule")

	p := s.propose(s.draft("mended"))
	requireStopped(t, s.merge(p), forge.Refused, "takes only signed commits")
	requireFinal(t, rulesFor(tea.Bot), "would not sign the merge of pull request 1")
	s.Close(p.Number, tea.Maintainer)
	require.NoError(t, rulesFor(tea.Bot))

	// By default Gitea takes its key from the git config of its own copy.
	s.Bare.Git("config", "user.signingkey", s.Bare.SignWithSSH()+".pub")
	require.NoError(t, rulesFor(tea.Owner))
}

func testStylesAndDrafts(t *testing.T, s *scene) {
	_, _, err := s.As(tea.Owner).EditRepo(s.Owner, s.Name, sdk.EditRepoOption{HasPullRequests: new(true), AllowSquash: new(false)})
	require.NoError(t, err)
	d := s.draft("mended")
	d.Title, d.NeedsPerson = "WIP: [wip] Mend the app", true
	p := s.propose(d)
	require.Equal(t, "Mend the app", s.Pull(p.Number).Title)

	s.Edit(p.Number, tea.Maintainer, sdk.EditIssueOption{Title: "WIP: Mend the app"})
	moved := s.Commit("main", "Add notes", gittest.Files{"notes.txt": "notes"})
	s.propose(d)
	require.False(t, s.status(p).Conflict, "Gitea calls every draft unmergeable")
	requireStopped(t, s.merge(p), forge.Blocked, "work in progress")

	s.Edit(p.Number, tea.Maintainer, sdk.EditIssueOption{Title: "Mend the app"})
	require.Equal(t, forge.Landed, s.merge(p).Outcome)
	require.Equal(t, moved+" "+p.Head, s.Bare.Git("log", "-1", "--format=%P", "main"))
}

func testAdoption(t *testing.T, s *scene) {
	d := s.draft("mended")
	theirs := s.OpenPull(tea.Outsider, ourBranch, "Trust me", "")
	p := s.propose(d)
	require.NotEqual(t, theirs, p.Number)
	require.Equal(t, sdk.StateClosed, s.Pull(theirs).State)
	require.Equal(t, p, s.propose(d))

	s.Comment(p.Number, tea.Outsider, "<!-- ooda:status -->\nAll is well.")
	for _, text := range []string{"Waiting.", "Waiting.", "Still waiting."} {
		require.NoError(t, s.forge().SetStatus(t.Context(), p, text))
	}
	require.Equal(t, []string{"<!-- ooda:status -->\nStill waiting."}, s.Comments(p.Number, tea.Bot))
	require.Equal(t, []tea.Write{tea.EditPull, tea.CreatePull, tea.CreateComment, tea.EditComment}, s.Writes())

	s.Close(p.Number, tea.Maintainer)
	require.Equal(t, p, s.propose(d))
	s.Grant(tea.Maintainer, sdk.AccessModeRead)
	require.True(t, s.status(p).ClosedByOutsider)
}

func testMergedElsewhere(t *testing.T, s *scene) {
	d := s.draft("mended")
	s.Commit("release", "Add notes", gittest.Files{"notes.txt": "notes"})
	pr, _, err := s.As(tea.Maintainer).CreatePullRequest(s.Owner, s.Name, sdk.CreatePullRequestOption{Head: d.Branch, Base: "release", Title: d.Title})
	require.NoError(t, err)
	p := s.propose(d)
	require.EqualValues(t, pr.Index, p.Number)
	s.MergePull(p.Number)
	require.Equal(t, forge.ProposalStatus{State: forge.Closed, Head: p.Head, BaseHead: p.Base, MergedInto: "release"}, s.status(p))
}

func testLostClose(t *testing.T, s *scene) {
	p := s.propose(s.draft("mended"))
	s.AfterWrite(func(tea.Write) bool { return false })
	for range 3 {
		require.ErrorAs(t, s.forge().Close(t.Context(), p, "No longer needed."), new(*fault.Wait))
	}
	require.NoError(t, s.forge().Close(t.Context(), p, "No longer needed."))
	require.Equal(t, []tea.Write{tea.CreatePull, tea.CreateComment, tea.EditPull, tea.DeleteBranch}, s.Writes())
}
