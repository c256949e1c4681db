package git_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

const whoMadeIt = "--format=%an, %cn, %G?, %(trailers:separator=%x2C)"

// recommit returns a function that makes one commit as the repository's committer would, and pushes it there.
func recommit(t *testing.T, repo *gittest.Repo) func() (string, error) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	ctx, remote, keep := t.Context(), git.Remote{URL: repo.Dir}, t.TempDir()
	return func() (string, error) {
		c := must(git.OpenCheckout(ctx, t.TempDir()))
		defer func() { require.NoError(t, c.Close()) }()
		require.NoError(t, c.Fetch(ctx, remote, repo.Head()))
		plain := must(c.Commit(ctx, git.CommitSpec{Base: repo.Head(), Message: "Mend it\n\nIt was broken.", When: time.Unix(1e9, 0)}))
		commit, err := c.Recommit(ctx, plain, must(git.CommitterOf(ctx, repo.Dir)), keep)
		if err == nil {
			require.True(t, must(c.Push(ctx, remote, commit, "auto/fix")))
		}
		return commit, err
	}
}

func TestCommitsAreNotInTheUsersName(t *testing.T) {
	repo := gittest.New(t, nil)
	repo.Git("config", "user.name", "Pat")
	repo.Git("config", "user.email", "pat@example.com")
	require.Equal(t, "ooda, ooda, N,", repo.Git("log", "-1", whoMadeIt, must(recommit(t, repo)())))
}

func TestASignedCommitIsMadeOnce(t *testing.T) {
	repo := gittest.New(t, nil)
	repo.SignWithSSH()
	repo.Git("config", "format.signOff", "yes")
	again := recommit(t, repo)
	commit := must(again())
	require.Equal(t, "ooda, Pat, G, Signed-off-by: Pat <pat@example.com>", repo.Git("log", "-1", whoMadeIt, commit))
	require.Equal(t, repo.Head()+" 1000000000 Mend it", repo.Git("log", "-1", "--format=%P %ct %s", commit))
	require.Equal(t, commit, must(again()))

	const signOff = "Signed-off-by: Pat <pat@example.com>"
	for message, trailers := range map[string]string{
		"fix: land it":                signOff,
		"Land it\n\nApproved-by: Pat": "Approved-by: Pat," + signOff,
		"Land it\n\n" + signOff:       signOff,
	} {
		landed, _, err := must(git.Open(t.Context(), repo.Dir)).Squash(t.Context(), git.CommitRange{Base: repo.Head(), Head: commit}, repo.Head(), message, must(git.CommitterOf(t.Context(), repo.Dir)))
		require.NoError(t, err)
		require.Equal(t, "ooda, Pat, G, "+trailers, repo.Git("log", "-1", whoMadeIt, landed))
	}
}

func TestAKeyThatCannotSignMakesNoCommit(t *testing.T) {
	repo := gittest.New(t, nil)
	key := repo.SignWithSSH()
	commit := recommit(t, repo)
	require.NoError(t, must(git.CommitterOf(t.Context(), repo.Dir)).Try(t.Context()))

	require.NoError(t, exec.Command("ssh-keygen", "-q", "-p", "-a", "1", "-P", "", "-N", "a passphrase", "-f", key).Run())
	requireFinal(t, must(git.CommitterOf(t.Context(), repo.Dir)).Try(t.Context()), "with no prompt")
	_, err := commit()
	requireFinal(t, err, "cannot sign")

	repo.Git("config", "user.email", "")
	_, err = git.CommitterOf(t.Context(), repo.Dir)
	requireFinal(t, err, "user.email")
}

func TestOnlyTheUserNamesTheSigningProgram(t *testing.T) {
	repo, dir := gittest.New(t, nil), t.TempDir()
	repo.SignWithSSH()
	global, program := filepath.Join(dir, "config"), filepath.Join(dir, "sign")
	t.Setenv("GIT_CONFIG_GLOBAL", global)
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n: >\"$0.ran\"; exec ssh-keygen \"$@\"\n"), 0o700))
	repo.Git("config", "gpg.ssh.program", program)
	require.NoError(t, must(git.CommitterOf(t.Context(), repo.Dir)).Try(t.Context()))
	require.NoFileExists(t, program+".ran")

	repo.Git("config", "--file", global, "gpg.ssh.program", program)
	require.NoError(t, must(git.CommitterOf(t.Context(), repo.Dir)).Try(t.Context()))
	require.FileExists(t, program+".ran")
}
