package forgetest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git/gittest"
)

var cases = []testCase{
	{"the default branch is followed", func(t *testing.T, s *scene) {
		head := s.personCommits(mainBranch)
		branch, err := s.Forge.Default(t.Context())
		require.NoError(t, err)
		require.Equal(t, forge.Branch{Name: mainBranch, Head: head}, branch)
	}},
	{"proposing twice makes one open proposal", func(t *testing.T, s *scene) {
		draft := s.pushFix()
		p := s.propose(draft)
		require.Equal(t, p, s.propose(draft))
		require.Equal(t, []string{draft.Branch, draft.Base, draft.Head}, []string{p.Branch, p.Base, p.Head})
		require.NoError(t, s.Forge.SetStatus(t.Context(), p, "Waiting."))
		require.NoError(t, s.Forge.SetStatus(t.Context(), p, "Waiting."))

		status := s.status(p)
		require.Equal(t, forge.Open, status.State)
		require.Equal(t, p.Head, status.Head)
		require.Equal(t, p.Base, status.BaseHead)
		require.Empty(t, status.MergeCommit)
		require.Empty(t, status.Feedback)
		require.False(t, status.Approved)
		require.False(t, status.Conflict)
	}},
	{"a merge lands once", func(t *testing.T, s *scene) {
		first := s.propose(s.pushFix())
		p := s.propose(s.push(first.Branch, first.Head, gittest.Files{"app.txt": "mended well\n"}))
		require.Equal(t, first.Number, p.Number)

		result := s.merge(p, p.Base)
		require.Equal(t, forge.Landed, result.Outcome, result.Reason)
		require.Equal(t, s.main(), result.Commit)
		require.Equal(t, p.Base, s.Repo.Git("rev-parse", mainBranch+"^1"))
		require.Equal(t, "mended well", s.fileOnMain("app.txt"))

		later := s.personCommits(mainBranch)
		again := s.merge(p, p.Base)
		require.Equal(t, forge.Landed, again.Outcome)
		require.Equal(t, result.Commit, again.Commit)
		require.Equal(t, later, s.main())
		status := s.status(p)
		require.Equal(t, forge.Merged, status.State)
		require.Equal(t, result.Commit, status.MergeCommit)
	}},
	{"a merge lands only on the base that was tested", func(t *testing.T, s *scene) {
		p := s.propose(s.pushFix())
		moved := s.personCommits(mainBranch)
		require.Equal(t, forge.Moved, s.merge(p, p.Base).Outcome)
		require.Equal(t, moved, s.main())
		require.Equal(t, moved, s.status(p).BaseHead)

		require.Equal(t, forge.Landed, s.merge(p, moved).Outcome)
		require.Equal(t, "mended", s.fileOnMain("app.txt"))
		require.Equal(t, "more notes", s.fileOnMain("notes.txt"))
	}},
	{"a moved base is a conflict only if it is one", func(t *testing.T, s *scene) {
		p := s.propose(s.pushFix())
		s.personCommits(mainBranch)
		require.False(t, s.status(p).Conflict)

		theirs := s.commit(mainBranch, "Mend it another way", gittest.Files{"app.txt": "different\n"})
		s.eventually("the conflict shows", func() bool { return s.status(p).Conflict })
		require.Equal(t, theirs, s.status(p).BaseHead)
	}},
	{"a branch that a person pushed to is theirs", func(t *testing.T, s *scene) {
		p := s.propose(s.pushFix())
		theirs := s.personCommits(p.Branch)
		require.Equal(t, theirs, s.status(p).Head)
		require.Equal(t, forge.Moved, s.merge(p, p.Base).Outcome)
		require.Equal(t, p.Base, s.main())

		require.NoError(t, s.Forge.Close(t.Context(), p, "No longer needed."))
		require.Equal(t, theirs, s.Repo.Branch(p.Branch))
	}},
	{"closing removes the branch and may be repeated", func(t *testing.T, s *scene) {
		p := s.propose(s.pushFix())
		for range 2 {
			require.NoError(t, s.Forge.Close(t.Context(), p, "No longer needed."))
			require.Equal(t, forge.Closed, s.status(p).State)
			require.Empty(t, s.Repo.Branch(p.Branch))
		}
	}},
	{"closing does not undo a merge", func(t *testing.T, s *scene) {
		p := s.propose(s.pushFix())
		s.MergeByHand(p)
		require.NoError(t, s.Forge.Close(t.Context(), p, "No longer needed."))
		require.Equal(t, forge.Merged, s.status(p).State)
	}},
	{"a merge by hand counts as merged", func(t *testing.T, s *scene) {
		p := s.propose(s.pushFix())
		s.MergeByHand(p)
		merged := s.main()
		status := s.status(p)
		require.Equal(t, forge.Merged, status.State)
		require.Equal(t, merged, status.MergeCommit)
		require.Equal(t, forge.Landed, s.merge(p, p.Base).Outcome)
		require.Equal(t, merged, s.main())
	}},
	{"a rejected proposal is neither reopened nor merged", func(t *testing.T, s *scene) {
		draft := s.pushFix()
		p := s.propose(draft)
		s.RejectByHand(p)
		require.Equal(t, p.Number, s.propose(draft).Number)
		status := s.status(p)
		require.Equal(t, forge.Closed, status.State)
		require.Empty(t, status.MergeCommit)
		require.NotEqual(t, forge.Landed, s.merge(p, p.Base).Outcome)
		require.Equal(t, p.Base, s.main())
	}},
	{"advancing lands once and removes the branch", func(t *testing.T, s *scene) {
		draft := s.pushFix()
		for range 2 {
			result := s.advance(draft)
			require.Equal(t, forge.Landed, result.Outcome, result.Reason)
			require.Equal(t, draft.Head, result.Commit)
			require.Equal(t, draft.Head, s.main())
			require.Empty(t, s.Repo.Branch(draft.Branch))
		}
		later := s.personCommits(mainBranch)
		require.Equal(t, forge.Landed, s.advance(draft).Outcome)
		require.Equal(t, later, s.main())
	}},
	{"advancing never drops a person's commit", func(t *testing.T, s *scene) {
		draft := s.pushFix()
		theirs := s.personCommits(mainBranch)
		require.Equal(t, forge.Moved, s.advance(draft).Outcome)
		require.Equal(t, theirs, s.main())
	}},
	{"a cancelled merge lands nothing", func(t *testing.T, s *scene) {
		p := s.propose(s.pushFix())
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := s.Forge.Merge(ctx, p, forge.MergeOptions{Onto: p.Base, Title: "Mend the app"})
		require.Error(t, err)
		require.Equal(t, p.Base, s.main())
	}},
}
