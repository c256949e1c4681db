package gitea_test

import (
	"errors"
	"testing"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forgetest"
	"github.com/ooda/ooda/internal/forge/gitea"
	tea "github.com/ooda/ooda/internal/forge/gitea/giteatest"
	"github.com/ooda/ooda/internal/git/gittest"
)

const ourBranch = "auto/dev-cycle/c1"

func TestOnARealServer(t *testing.T) {
	server := tea.Start(t)
	t.Run("contract", func(t *testing.T) {
		t.Parallel()
		forgetest.Run(t, func(t *testing.T, seed *gittest.Repo) forgetest.Subject {
			return subject(newScene(t, server.NewRepo(t, seed)))
		})
	})
	for name, test := range map[string]func(*testing.T, *scene){
		"the rules of a protected branch are kept":  testProtection,
		"a branch that must be up to date":          testBehind,
		"a branch that takes only signed commits":   testSigning,
		"merge styles and a held title":             testStylesAndDrafts,
		"an outsider's pull request is not adopted": testAdoption,
		"a merge into another branch":               testMergedElsewhere,
		"a lost reply to a close":                   testLostClose,
		"long lists are read to their end":          testPaging,
		"the backlog":                               testBacklog,
		"the teams of an organization":              testTeams,
		"the log of an Actions job":                 testActionsLog,
		"the probe names what to mend":              testProbe,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newScene(t, server.NewRepo(t, newSeed(t))))
		})
	}
}

func newSeed(t *testing.T) *gittest.Repo { return gittest.New(t, gittest.Files{"app.txt": "broken\n"}) }

func subject(s *scene) forgetest.Subject {
	states := map[forge.Verdict]sdk.StatusState{forge.Pending: sdk.StatusPending, forge.Green: sdk.StatusSuccess, forge.Red: sdk.StatusFailure}
	verdicts := map[bool]sdk.ReviewStateType{true: sdk.ReviewStateApproved, false: sdk.ReviewStateRequestChanges}
	return forgetest.Subject{
		Forge: s.forge(), Repo: s.Bare, CommitByHand: s.Commit,
		MergeByHand:  func(p forge.Proposal) { s.MergePull(p.Number) },
		RejectByHand: func(p forge.Proposal) { s.Close(p.Number, tea.Maintainer) },
		People: &forgetest.People{
			Maintainer: tea.Maintainer, Outsider: tea.Outsider, Comment: s.Comment, Label: s.Label,
			Review:    func(number int, by string, approve bool, body string) { s.Review(number, by, verdicts[approve], body) },
			OpenIssue: func(by, title string) int { return s.OpenIssue(by, title, "") },
			Rename:    func(number int, by, title string) { s.Edit(number, by, sdk.EditIssueOption{Title: title}) },
			Report: func(commit string, result forge.Verdict, output string) {
				s.SetStatus(commit, "test", states[result], output)
			},
		},
	}
}

// scene is a repository, and the bot's way to it.
type scene struct {
	*tea.Repo
	t       *testing.T
	options gitea.Options
}

func newScene(t *testing.T, repo *tea.Repo) *scene {
	return &scene{Repo: repo, t: t, options: gitea.Options{Repo: repo.FullName(), BaseURL: repo.URL, Token: repo.Token(tea.Bot), CacheDir: t.TempDir()}}
}

// forge builds one anew, as each attempt does.
func (s *scene) forge() *gitea.Client {
	f, err := gitea.New(s.options)
	require.NoError(s.t, err)
	return f
}

// draft pushes a commit to our branch.
func (s *scene) draft(content string) forge.Draft {
	head := s.Commit(ourBranch, "Mend", gittest.Files{"app.txt": content})
	return forge.Draft{Branch: ourBranch, Base: s.Bare.Branch("main"), Head: head, Title: "Mend the app", Body: "It was broken."}
}

func (s *scene) propose(d forge.Draft) forge.Proposal {
	s.t.Helper()
	p, err := s.forge().Propose(s.t.Context(), d)
	require.NoError(s.t, err)
	return p
}

func (s *scene) status(p forge.Proposal) forge.ProposalStatus {
	s.t.Helper()
	status, err := s.forge().Status(s.t.Context(), p)
	require.NoError(s.t, err)
	return status
}

// merge waits while Gitea looks for conflicts.
func (s *scene) merge(p forge.Proposal) forge.MergeResult {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		result, err := s.forge().Merge(s.t.Context(), p, forge.MergeOptions{Onto: s.Bare.Branch("main"), Title: "Mend the app", Trailers: []string{"Approved-by: maintainer"}})
		if _, wait := errors.AsType[*fault.Wait](err); !wait || time.Now().After(deadline) {
			require.NoError(s.t, err)
			return result
		}
	}
}

func (s *scene) issues() map[int]forge.Issue {
	s.t.Helper()
	list, err := s.forge().Issues(s.t.Context())
	require.NoError(s.t, err)
	issues := map[int]forge.Issue{}
	for _, issue := range list {
		issues[issue.Number] = issue
	}
	require.Len(s.t, issues, len(list))
	return issues
}

func requireStopped(t *testing.T, result forge.MergeResult, outcome forge.Outcome, saying string) {
	t.Helper()
	require.Equal(t, outcome, result.Outcome, result.Reason)
	require.Contains(t, result.Reason, saying)
}

func requireFinal(t *testing.T, err error, naming string) {
	t.Helper()
	require.ErrorAs(t, err, new(*fault.Final))
	require.ErrorContains(t, err, naming)
}
