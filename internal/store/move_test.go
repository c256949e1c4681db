package store

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
)

var (
	released = map[string]string{
		"evolve/state.json": `{"format_version": 1}`, "temporal.db": "db", "temporal.db-wal": "wal", "temporal.schema": "1",
		"evolve/decisions/00000001.json": "{}", "changes/0a1b2c3d/brief.json": "{}", "changes/0a1b2c3d/patches/1.patch": "diff",
		"cycles/1-1700000000000/check-tests.log": "ok", "backlog/lens.json": `{"domain": "backlog"}`,
		"test_coverage/check-tests.report.json": `{"run": "1", "report": {}}`,
	}
	usersOwn = map[string]string{"changes/notes.md": "mine", "changes/20240101/plan.md": "mine", "evolve/goals.json": "{}", "ci/unit.report.json": "{}"}
)

func putAll(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		put(t, filepath.Join(dir, name), text)
	}
}

// contents returns a folder's files, but for the records of the home and a .gitignore.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != "home.json" && name != "home.lock" && name != ".gitignore" && name != ownerFile {
			data, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			files[name] = string(data)
		}
		return nil
	})
	return files
}

func withReleasedState(t *testing.T) *gittest.Repo {
	repo := gittest.New(t, gittest.Files{"README.md": ""})
	putAll(t, repo.Path(treeStateDir), released)
	return repo
}

func settle(t *testing.T, repo *gittest.Repo, stateDir string) Place {
	t.Helper()
	place, err := Locate(repo.Dir).Settle(t.Context(), stateDir, func() error { return nil })
	require.NoError(t, err)
	return place
}

func TestAReleasesStateMovesOnceAndTheUsersFilesStay(t *testing.T) {
	repo := withReleasedState(t)
	putAll(t, repo.Path(treeStateDir), usersOwn)
	repo.Git("add", "agent/state/backlog/lens.json")
	assert.Equal(t, Home(repo.Path(treeStateDir)), HomeOf(repo.Dir), "until it moves, it is read where it is")

	home := settle(t, repo, "").Home
	assert.Equal(t, repo.Path(".git/ooda"), home.Path())
	assert.Equal(t, released, contents(t, home.Path()))
	left := maps.Clone(usersOwn)
	left["backlog/lens.json"] = released["backlog/lens.json"]
	assert.Equal(t, left, contents(t, repo.Path(treeStateDir)), "a tracked file is only copied")

	put(t, repo.Path("agent/state/temporal.db"), "another")
	assert.Equal(t, released, contents(t, settle(t, repo, "").Home.Path()))
}

// countdown is a context that is cancelled at its nth check, as if the process were killed there.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestAMoveThatIsCutShortAnywhereLosesNothing(t *testing.T) {
	for n := 0; ; n++ {
		repo := withReleasedState(t)
		place := Locate(repo.Dir)
		require.NoError(t, os.MkdirAll(place.Private, 0o700))
		err := place.move(&countdown{t.Context(), n}, "", func() error { return nil })
		require.Equal(t, released, contents(t, HomeOf(repo.Dir).Path()), "the home is whole after check %d", n)
		require.Equal(t, released, contents(t, settle(t, repo, "").Home.Path()), n)
		require.NoDirExists(t, repo.Path("agent"), n)
		if err == nil {
			require.Greater(t, n, len(released))
			return
		}
	}
}

func TestAMoveThatTheOperatorFinishesByHandLosesNothing(t *testing.T) {
	repo, target := withReleasedState(t), filepath.Join(t.TempDir(), "state")
	put(t, target, "a file is in the way")
	_, err := Locate(repo.Dir).Settle(t.Context(), target, func() error { return nil })
	require.ErrorContains(t, err, "Nothing is lost")
	require.NoError(t, os.Remove(target))
	require.NoError(t, os.Rename(repo.Path(treeStateDir), target))
	assert.Equal(t, released, contents(t, settle(t, repo, target).Home.Path()))
}

func TestStateThatAnyoneCanSupplyIsNotOurs(t *testing.T) {
	tracked := withReleasedState(t)
	tracked.Git("add", "agent")

	linked, other := gittest.New(t, gittest.Files{"README.md": ""}), withReleasedState(t)
	require.NoError(t, os.Symlink(other.Path("agent"), linked.Path("agent")))
	linked.Git("add", "agent")

	for _, repo := range []*gittest.Repo{tracked, linked} {
		assert.False(t, Locate(repo.Dir).Released)
		assert.Empty(t, contents(t, settle(t, repo, "").Home.Path()))
		assert.Equal(t, released, contents(t, repo.Path(treeStateDir)))
		_, err := Locate(repo.Dir).Settle(t.Context(), treeStateDir, nil)
		assert.ErrorContains(t, err, "git rm -r --cached agent/state")
	}
}

func TestStateBehindTheOperatorsLinkIsCopiedAndNotDeleted(t *testing.T) {
	repo, other := gittest.New(t, gittest.Files{"README.md": ""}), withReleasedState(t)
	require.NoError(t, os.Symlink(other.Path("agent"), repo.Path("agent")))
	assert.Equal(t, released, contents(t, settle(t, repo, "").Home.Path()))
	assert.Equal(t, released, contents(t, other.Path(treeStateDir)))
}

func TestStateInUseDoesNotMove(t *testing.T) {
	for _, name := range []string{"temporal.lock", "server.workers.lock"} {
		repo := withReleasedState(t)
		lock := flock.New(repo.Path(treeStateDir + "/" + name))
		require.NoError(t, lock.RLock())
		place, err := Locate(repo.Dir).Settle(t.Context(), "", nil)
		require.ErrorContains(t, err, "an older ooda is still running")
		assert.True(t, place.Released)
		require.NoError(t, lock.Unlock())
		assert.Equal(t, released, contents(t, settle(t, repo, "").Home.Path()))
	}
}

func TestTheStateFollowsStateDir(t *testing.T) {
	repo := withReleasedState(t)
	for _, stateDir := range []string{treeStateDir, t.TempDir(), "var/ooda", ""} {
		was := HomeOf(repo.Dir)
		for _, name := range lockFiles {
			if stateDir != treeStateDir {
				put(t, was.Path(name), "") // as a process that has ended leaves it
			}
		}
		place := settle(t, repo, stateDir)
		assert.Equal(t, place.resolve(stateDir), HomeOf(repo.Dir))
		assert.False(t, place.Released)
		assert.Equal(t, released, contents(t, place.Home.Path()), stateDir)
		if was != place.Home {
			assert.Empty(t, contents(t, was.Path()))
			assert.Empty(t, repo.Git("status", "--porcelain"))
		}
	}
	taken := withReleasedState(t).Path(treeStateDir)
	_, err := Locate(repo.Dir).Settle(t.Context(), taken, nil)
	assert.ErrorContains(t, err, "hold a project's state")
	_, err = Locate(repo.Dir).Settle(t.Context(), ".", nil)
	assert.ErrorContains(t, err, "the whole repository")
}

func TestTheJournalAndTheForgesRecordsMoveAndStayOutOfGit(t *testing.T) {
	repo := gittest.New(t, gittest.Files{"var/README.md": ""}) // a folder that exists gets no .gitignore of ours
	files := map[string]string{"temporal.db": "db", "journal/2026-01.jsonl": "{}", "evolve/origin/0a1b.branch": "{}", "evolve/github/0a1b.entry": "{}"}
	putAll(t, settle(t, repo, "").Home.Path(), files)

	place := settle(t, repo, "var")
	files["README.md"] = ""
	assert.Equal(t, files, contents(t, place.Home.Path()))
	put(t, repo.Path(".git/info/exclude"), strings.Join(place.Patterns(), "\n"))
	assert.Empty(t, repo.Status())
}

func TestTwoProjectsNeverShareAStateDir(t *testing.T) {
	first, shared := withReleasedState(t), t.TempDir()
	settle(t, first, shared)
	copied := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(copied, os.DirFS(first.Dir)))
	for _, second := range []string{gittest.New(t, gittest.Files{"a": ""}).Dir, copied} {
		_, err := Locate(second).Settle(t.Context(), shared, nil)
		require.ErrorContains(t, err, "holds the state of "+first.Dir)
		place, err := Locate(second).Settle(t.Context(), "", nil)
		require.NoError(t, err)
		assert.Empty(t, contents(t, place.Home.Path()))
		assert.Equal(t, released, contents(t, shared))
	}

	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(first.Dir, moved))
	place, err := Locate(moved).Settle(t.Context(), shared, nil)
	require.NoError(t, err)
	assert.Equal(t, released, contents(t, place.Home.Path()), "a clone that has moved keeps its state")
	_, err = Locate(copied).Settle(t.Context(), shared, nil)
	assert.ErrorContains(t, err, "holds the state of "+moved)
}

func TestEachWorkingTreeHasItsOwnHome(t *testing.T) {
	repo, second := gittest.New(t, gittest.Files{"README.md": ""}), filepath.Join(t.TempDir(), "second")
	repo.Git("worktree", "add", "-q", second)
	assert.Equal(t, repo.Path(".git/worktrees/second/ooda"), HomeOf(second).Path())
}
