package git_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestNoBranchTakesThePlaceOfTheWatchedOneUnasked(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, nil)
	r := must(git.Open(t.Context(), repo.Dir))
	r.Watch("main")
	repo.Git("switch", "-c", "my-feature")
	repo.Git("branch", "-m", "main", "trunk")
	_, err := r.DefaultBranch(t.Context(), "")
	requireFinal(t, err, "set default_branch")
	require.Equal(t, "trunk", must(r.DefaultBranch(t.Context(), "trunk")))
}
