// Package forgetest is the one test suite that every forge must pass.
package forgetest

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

const (
	mainBranch = "main"
	// patience is how long a forge may take over what it does in the background.
	patience = 2 * time.Minute
)

type testCase struct {
	name string
	run  func(t *testing.T, s *scene)
}

// Subject is a forge under test, with the means to act on it as a person.
type Subject struct {
	Forge forge.Forge
	// Repo is the repository behind the forge. Its default branch is main, and
	// is not checked out.
	Repo *gittest.Repo
	// MergeByHand and RejectByHand do to a proposal what a maintainer would.
	MergeByHand, RejectByHand func(p forge.Proposal)
	// CommitByHand pushes a commit as a maintainer. If nil, the commit is made in Repo itself.
	CommitByHand func(branch, message string, files gittest.Files) string
	// People is nil for a forge that has no issues, reviews and checks.
	People *People
}

// Run runs the suite. For each case, open must return a new forge whose
// repository is seed or a clone of it, with no rules that bar a merge.
func Run(t *testing.T, open func(t *testing.T, seed *gittest.Repo) Subject) {
	for _, c := range slices.Concat(cases, hostedCases) {
		t.Run(c.name, func(t *testing.T) {
			seed := gittest.New(t, gittest.Files{"app.txt": "broken\n", "notes.txt": "notes\n"})
			seed.Git("switch", "--quiet", "--detach")
			checkout, err := git.OpenCheckout(t.Context(), t.TempDir())
			require.NoError(t, err)
			t.Cleanup(func() { require.NoError(t, checkout.Close()) })
			c.run(t, &scene{Subject: open(t, seed), t: t, checkout: checkout})
		})
	}
}

// scene uses a forge as the agent does.
type scene struct {
	Subject
	t        *testing.T
	checkout *git.Checkout
}

// push puts a commit with the files on a branch, and returns its draft.
func (s *scene) push(branch, previous string, files gittest.Files) forge.Draft {
	s.t.Helper()
	ctx := s.t.Context()
	base, err := s.Forge.Default(ctx)
	require.NoError(s.t, err)
	remote, err := s.Forge.Remote(ctx)
	require.NoError(s.t, err)
	require.NoError(s.t, s.checkout.Fetch(ctx, remote, base.Head))
	require.NoError(s.t, s.checkout.Restore(ctx, base.Head, nil, false))
	gittest.At(s.t, s.checkout.Dir()).Write(files)
	patch, err := s.checkout.Patch(ctx, base.Head)
	require.NoError(s.t, err)
	head, err := s.checkout.Commit(ctx, git.CommitSpec{Base: base.Head, Patch: patch, Previous: previous, Message: "Mend the app", When: time.Now()})
	require.NoError(s.t, err)
	pushed, err := s.checkout.Push(ctx, remote, head, branch)
	require.NoError(s.t, err)
	require.True(s.t, pushed)
	return forge.Draft{Branch: branch, Base: base.Head, Head: head, Title: "Mend the app", Body: "It was broken."}
}

func (s *scene) pushFix() forge.Draft {
	s.t.Helper()
	return s.push("auto/dev-cycle/c1", "", gittest.Files{"app.txt": "mended\n"})
}

func (s *scene) propose(draft forge.Draft) forge.Proposal {
	s.t.Helper()
	p, err := s.Forge.Propose(s.t.Context(), draft)
	require.NoError(s.t, err)
	return p
}

func (s *scene) status(p forge.Proposal) forge.ProposalStatus {
	s.t.Helper()
	status, err := s.Forge.Status(s.t.Context(), p)
	require.NoError(s.t, err)
	return status
}

// merge tries again while the forge asks it to wait, as a worker does.
func (s *scene) merge(p forge.Proposal, onto string) (result forge.MergeResult) {
	s.t.Helper()
	var err error
	s.eventually("the forge gives an answer", func() bool {
		result, err = s.Forge.Merge(s.t.Context(), p, forge.MergeOptions{Onto: onto, Title: "Mend the app", Message: "It was broken."})
		_, wait := errors.AsType[*fault.Wait](err)
		return !wait
	})
	require.NoError(s.t, err)
	return result
}

func (s *scene) eventually(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(200 * time.Millisecond) {
		require.True(s.t, time.Now().Before(deadline), "still waiting until "+what)
	}
}

func (s *scene) advance(d forge.Draft) forge.MergeResult {
	s.t.Helper()
	result, err := s.Forge.Advance(s.t.Context(), d.Branch, d.Base, d.Head)
	require.NoError(s.t, err)
	return result
}

func (s *scene) main() string { return s.Repo.Branch(mainBranch) }

func (s *scene) fileOnMain(name string) string { return s.Repo.Git("show", mainBranch+":"+name) }

// personCommits adds a commit that no proposal conflicts with.
func (s *scene) personCommits(branch string) string {
	return s.commit(branch, "Add to the notes", gittest.Files{"notes.txt": "more notes\n"})
}

func (s *scene) commit(branch, message string, files gittest.Files) string {
	if s.CommitByHand != nil {
		return s.CommitByHand(branch, message, files)
	}
	return s.Repo.CommitOn(branch, message, files)
}
