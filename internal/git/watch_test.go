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

func TestOriginsHeadCountsWhileItsBranchIsThere(t *testing.T) {
	t.Parallel()
	upstream := gittest.New(t, nil)
	upstream.Git("switch", "-c", "develop")
	clone := upstream.Clone()
	r := must(git.Open(t.Context(), clone.Dir))
	require.Equal(t, "develop", must(r.DefaultBranch(t.Context(), "")))

	r.Watch("develop")
	clone.Git("update-ref", "-d", "refs/remotes/origin/develop")
	require.Equal(t, "develop", must(r.DefaultBranch(t.Context(), "")), "the clone still has it")

	clone.Git("branch", "-m", "develop", "develop/old")
	_, err := r.DefaultBranch(t.Context(), "")
	requireFinal(t, err, "set default_branch")
}
