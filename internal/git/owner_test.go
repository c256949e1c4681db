package git_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

func TestAnotherUsersRepositoryWorksOnceGitTrustsIt(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
	repo := gittest.New(t, gittest.Files{"a": "one\n"})
	first, head := repo.Head(), repo.Commit("Second", gittest.Files{"a": "two\n"})
	repo.Git("config", "--file", filepath.Join(home, "config"), "safe.directory", repo.Dir) // as our error advises
	if exec.Command("chown", "-R", "4242", repo.Dir).Run() != nil {
		t.Skip("only root can give a folder away")
	}
	ctx, remote := t.Context(), git.Remote{URL: repo.Dir, Branch: "main"}
	r := must(git.Open(ctx, repo.Dir))
	c := must(git.OpenCheckout(ctx, t.TempDir()))
	defer func() { require.NoError(t, c.Close()) }()
	require.NoError(t, c.Fetch(ctx, remote, head))
	require.NoError(t, c.DropRewritten(ctx, remote, first))

	commit := must(c.Commit(ctx, git.CommitSpec{Base: head, Message: "Ours"}))
	require.True(t, must(c.Push(ctx, remote, commit, "auto/fix")))
	require.Empty(t, must(r.FastForward(ctx, "main", head, commit)))
}
