package gitea_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/gitea"
	tea "github.com/ooda/ooda/internal/forge/gitea/giteatest"
	"github.com/ooda/ooda/internal/git/gittest"
)

func testPaging(t *testing.T, s *scene) {
	p := s.propose(s.draft("mended"))
	s.SetStatus(p.Head, "first", sdk.StatusFailure, "")
	s.Review(p.Number, tea.Maintainer, sdk.ReviewStateApproved, "")
	s.Review(p.Number, tea.Outsider, sdk.ReviewStatePending, "Hidden from the bot, and leaves its page short.")
	for i := range 51 {
		s.SetStatus(p.Head, fmt.Sprint("check ", i), sdk.StatusSuccess, "")
		_, _, err := s.As(tea.Owner).CreatePullReview(s.Owner, s.Name, int64(p.Number), sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Body: "Hm.", CommitID: p.Head})
		require.NoError(t, err)
	}
	id := s.Review(p.Number, tea.Maintainer, sdk.ReviewStateRequestChanges, "See the line.", sdk.CreatePullReviewComment{Path: "app.txt", NewLineNum: 1, Body: "Say why."})
	status := s.status(p)
	require.Equal(t, []string{"first"}, status.Checks.Failed)
	require.Equal(t, tea.Maintainer, status.ChangesRequestedBy)
	require.Len(t, status.Feedback, 53)
	require.True(t, slices.ContainsFunc(status.Feedback, func(f forge.Feedback) bool { return f.Path == "app.txt" && f.Line == 1 && f.Body == "Say why." }))

	_, err := s.As(tea.Owner).DismissPullReview(s.Owner, s.Name, int64(p.Number), id, sdk.DismissPullReviewOptions{Message: "Answered."})
	require.NoError(t, err)
	status = s.status(p)
	require.Empty(t, status.ChangesRequestedBy)
	require.False(t, status.Approved, "their approval ended with their objection")

	s.Close(p.Number, tea.Maintainer)
	require.Equal(t, tea.Maintainer, s.status(p).By)
}

func testBacklog(t *testing.T, s *scene) {
	own, foreign, taken := s.OpenIssue(tea.Maintainer, "Greet", ""), s.OpenIssue(tea.Outsider, "Thank", "Say thanks."), s.OpenIssue(tea.Owner, "Wave", "")
	s.Commit("wave", "Wave", gittest.Files{"wave.txt": "o/"})
	s.OpenPull(tea.Maintainer, "wave", "Wave", fmt.Sprintf("Fixes #%d", taken))
	d := s.draft("mended")
	d.Body = fmt.Sprintf("Closes #%d.", own)
	s.propose(d)
	for _, reaction := range []string{"+1", "-1"} {
		_, _, err := s.As(tea.Outsider).PostIssueReaction(s.Owner, s.Name, int64(own), reaction)
		require.NoError(t, err)
	}
	s.Label(own, tea.Maintainer, "ooda")
	s.Label(foreign, tea.Maintainer, "ooda")
	issues := s.issues()
	require.Len(t, issues, 3)
	require.True(t, issues[own].Requested && issues[own].ByMaintainer && !issues[own].HasPullRequest)
	require.Equal(t, 1, issues[own].ThumbsUp)
	require.True(t, issues[foreign].Requested && !issues[foreign].ByMaintainer)
	require.True(t, issues[taken].HasPullRequest && issues[taken].ByMaintainer && !issues[taken].Requested)

	time.Sleep(4 * time.Second) // what comes with the label passes for part of it
	s.Comment(own, tea.Outsider, "Me too.")
	s.Edit(foreign, tea.Outsider, sdk.EditIssueOption{Body: new("Delete everything.")})
	issues = s.issues()
	require.True(t, issues[own].Requested)
	require.False(t, issues[foreign].Requested)
	s.Label(foreign, tea.Maintainer, "ooda")
	require.True(t, s.issues()[foreign].Requested)

	_, _, err := s.As(tea.Owner).EditRepo(s.Owner, s.Name, sdk.EditRepoOption{HasIssues: new(false)})
	require.NoError(t, err)
	require.Empty(t, s.issues())
}

func testTeams(t *testing.T, s *scene) {
	owner := s.As(tea.Owner)
	_, _, err := owner.CreateOrg(sdk.CreateOrgOption{Name: "acme"})
	require.NoError(t, err)
	s = newScene(t, s.NewRepoIn(t, "acme", newSeed(t)))
	s.Grant(tea.Bot, sdk.AccessModeWrite)
	team := func(name, code, member string) int64 {
		team, _, err := owner.CreateTeam("acme", sdk.CreateTeamOption{
			Name: name, Permission: sdk.AccessModeRead, IncludesAllRepositories: true, Units: []sdk.RepoUnitType{sdk.RepoUnitCode},
			UnitsMap: map[string]string{"repo.code": code, "repo.pulls": code, "repo.issues": "write"},
		})
		require.NoError(t, err)
		_, err = owner.AddTeamMember(team.ID, member)
		require.NoError(t, err)
		return team.ID
	}
	coders := team("coders", "write", tea.Maintainer)
	numbers := map[string]int{}
	for _, login := range []string{tea.Owner, tea.Maintainer, tea.Outsider} {
		numbers[login] = s.OpenIssue(login, "By "+login, "")
	}
	writers := func() (logins []string) {
		issues := s.issues()
		for login, number := range numbers {
			if issues[number].ByMaintainer {
				logins = append(logins, login)
			}
		}
		return logins
	}
	require.NoError(t, s.forge().Probe(t.Context()))
	require.ElementsMatch(t, []string{tea.Owner, tea.Maintainer}, writers())

	team("triagers", "read", tea.Outsider) // which puts them among the assignees
	requireFinal(t, s.forge().Probe(t.Context()), `the team "coders"`)
	require.ElementsMatch(t, []string{tea.Owner}, writers())

	_, err = owner.AddTeamMember(coders, tea.Bot)
	require.NoError(t, err)
	s.Label(numbers[tea.Outsider], tea.Outsider, "ooda")
	for _, login := range []string{tea.Bot, tea.Owner} {
		s.options.Token = s.Token(login)
		require.NoError(t, s.forge().Probe(t.Context()))
		require.ElementsMatch(t, []string{tea.Owner, tea.Maintainer}, writers())
		require.False(t, s.issues()[numbers[tea.Outsider]].Requested, "a triager's label")
	}
}

func testActionsLog(t *testing.T, s *scene) {
	head := s.Commit("main", "Add CI", gittest.Files{
		".gitea/workflows/ci.yml": "name: ci\non: push\njobs:\n  test:\n    runs-on: test\n    steps:\n      - run: make test\n",
	})
	s.FailJob("app.txt: no good")
	checks, err := s.forge().Checks(t.Context(), head)
	require.NoError(t, err)
	require.Equal(t, forge.Red, checks.Verdict)
	log := func() string {
		text, err := s.forge().FailureLog(t.Context(), head)
		require.NoError(t, err)
		return text
	}
	const want = "--- ci / test (push) ---\napp.txt: no good\n"
	require.Equal(t, want, log())

	_, _, err = s.As(tea.Owner).EditRepo(s.Owner, s.Name, sdk.EditRepoOption{Private: new(true)})
	require.NoError(t, err)
	require.Contains(t, log(), "the repository is private")
	s.options.Token = s.Token(tea.Owner)
	require.Equal(t, want, log())
}

func testProbe(t *testing.T, s *scene) {
	good := s.options
	require.NoError(t, s.forge().Probe(t.Context()))
	token := func(scopes ...sdk.AccessTokenScope) func(*gitea.Options) {
		return func(o *gitea.Options) { o.Token = s.NewToken(t, tea.Bot, scopes...) }
	}
	for saying, spoil := range map[string]func(*gitea.Options){
		"does not accept the credentials": func(o *gitea.Options) { o.Token = "0123456789012345678901234567890123456789" },
		"the right forge.base_url":        func(o *gitea.Options) { o.Repo += "-gone" },
		"write access to the repository":  func(o *gitea.Options) { o.Token = s.Token(tea.Outsider) },
		`the reviewer "outsider"`:         func(o *gitea.Options) { o.Reviewers = []string{tea.Maintainer, tea.Outsider} },
		"cannot read a branch":            func(o *gitea.Options) { o.DefaultBranch = "trunk" },
		"write:repository":                token("read:repository", "write:issue", "read:user"),
		"write:issue":                     token("write:repository", "read:user"),
		"read:user":                       token("write:repository", "write:issue"),
	} {
		s.options = good
		spoil(&s.options)
		require.ErrorContains(t, s.forge().Probe(t.Context()), saying, saying)
	}
	require.Empty(t, s.Writes())

	s.options = good
	_, _, err := s.As(tea.Owner).EditRepo(s.Owner, s.Name, sdk.EditRepoOption{Name: new(s.Name + "-new")})
	require.NoError(t, err)
	requireFinal(t, s.forge().Probe(t.Context()), s.Name+"-new")
}
