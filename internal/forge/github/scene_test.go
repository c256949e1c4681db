package github_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forgetest"
	"github.com/ooda/ooda/internal/forge/github"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git/gittest"
)

const (
	ourBranch = "auto/dev-cycle/c1"
	colleague = "wendy" // may write
	triager   = "tom"
)

func TestForgeSuite(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T, seed *gittest.Repo) forgetest.Subject {
		server := hub.New(t, seed.Dir)
		f, err := github.New(server.Options())
		require.NoError(t, err)
		return forgetest.Subject{
			Forge: f, Repo: gittest.At(t, server.Dir),
			MergeByHand:  func(p forge.Proposal) { server.Merge(p.Number, hub.Maintainer) },
			RejectByHand: func(p forge.Proposal) { server.Close(p.Number, hub.Maintainer) },
			People:       people(server),
		}
	})
}

// scene is a repository with a fix pushed to our branch.
type scene struct {
	*hub.Server
	t       *testing.T
	options github.Options
	draft   forge.Draft
}

// newScene also makes the test parallel.
func newScene(t *testing.T, settings hub.Settings) *scene {
	t.Parallel()
	server := hub.New(t, gittest.New(t, gittest.Files{"app.txt": "broken\n"}).Dir)
	server.Configure(settings)
	server.AddUser(colleague, hub.Write)
	server.AddUser(triager, hub.Triage)
	return &scene{Server: server, t: t, options: server.Options(), draft: forge.Draft{
		Branch: ourBranch, Base: server.Head("main"), Title: "Mend the app", Body: "It was broken.",
		Head: server.Commit(ourBranch, "Mend", gittest.Files{"app.txt": "mended\n"}),
	}}
}

// forge builds one anew, as each attempt does.
func (s *scene) forge() *github.Client {
	f, err := github.New(s.options)
	require.NoError(s.t, err)
	return f
}

func (s *scene) actAsApp() { s.options.Token, s.options.App = "", s.App() }

func (s *scene) propose() forge.Proposal {
	s.t.Helper()
	p, err := s.forge().Propose(s.t.Context(), s.draft)
	require.NoError(s.t, err)
	return p
}

func (s *scene) status(p forge.Proposal) forge.ProposalStatus {
	s.t.Helper()
	status, err := s.forge().Status(s.t.Context(), p)
	require.NoError(s.t, err)
	return status
}

func (s *scene) tryMerge(p forge.Proposal) (forge.MergeResult, error) {
	return s.forge().Merge(s.t.Context(), p, forge.MergeOptions{Onto: p.Base, Title: "Mend the app", Message: "It was broken."})
}

func (s *scene) merge(p forge.Proposal) forge.MergeResult {
	s.t.Helper()
	result, err := s.tryMerge(p)
	require.NoError(s.t, err)
	return result
}

func (s *scene) personCommits(branch string) string {
	return s.Commit(branch, "Add notes", gittest.Files{"notes.txt": s.Head(branch)})
}

func requireWait(t *testing.T, err error) *fault.Wait {
	t.Helper()
	var wait *fault.Wait
	require.ErrorAs(t, err, &wait)
	return wait
}

func requireFinal(t *testing.T, err error, naming string) {
	t.Helper()
	var final *fault.Final
	require.ErrorAs(t, err, &final)
	require.Contains(t, final.Reason, naming)
}

func job(name, result string) hub.Job { return hub.Job{Name: name, Result: result} }
