package local_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestMergeWaitsForARevertInAReftableRepository(t *testing.T) {
	t.Parallel()
	repo := gittest.At(t, t.TempDir())
	if _, err := repo.Try("init", "--ref-format=reftable", "--initial-branch=main"); err != nil {
		t.Skip("needs git 2.45 or later, for reftable")
	}
	repo.Commit("First commit", gittest.Files{"app.txt": "broken\n", "notes.txt": "notes\n"})
	repo.Commit("Edit the notes", gittest.Files{"notes.txt": "more\n"})
	d := propose(t, repo)
	d.Git("revert", "--no-commit", "HEAD")
	result := d.merge()
	require.Equal(t, forge.Blocked, result.Outcome)
	require.Contains(t, result.Reason, "a revert is in progress")
	d.Git("revert", "--abort")
	d.mustLand()
}
