package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
)

func newHalt(t *testing.T) Halt {
	h := Halt{Place: Locate(gittest.New(t, gittest.Files{"a": ""}).Dir), Extra: "STOP", Configured: true}
	require.Equal(t, h.treeFile(), h.Prepare())
	require.NoError(t, os.MkdirAll(h.Private, 0o700))
	return h
}

func TestAnythingHalts(t *testing.T) {
	kinds := map[string]func(string) error{
		"empty":         func(p string) error { return os.WriteFile(p, nil, 0o600) },
		"huge":          func(p string) error { return os.WriteFile(p, []byte(strings.Repeat("\x1b[2J\xff✓\n", 1<<16)), 0o600) },
		"folder":        func(p string) error { return os.Mkdir(p, 0o700) },
		"dangling link": func(p string) error { return os.Symlink("nowhere", p) },
		"pipe":          func(p string) error { return syscall.Mkfifo(p, 0o600) },
	}
	for name, create := range kinds {
		for i := range 3 {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				h := newHalt(t)
				require.False(t, h.Exists())
				require.Zero(t, h.Read())
				require.NoError(t, create(h.paths()[i]))

				state := h.Read()
				assert.True(t, h.Exists() && state.Halted)
				assert.NotEmpty(t, state.Reason)
				assert.LessOrEqual(t, len(state.Reason), maxHaltReason)
				assert.False(t, strings.ContainsAny(state.Reason, "\n\x1b"))

				require.NoError(t, h.Write("ours", "token"))
				_, err := h.RemoveOwn("token")
				require.NoError(t, err)
				assert.Equal(t, state, h.Read(), "a person's halt outlasts ours")

				require.NoError(t, h.Remove())
				assert.False(t, h.Exists())
			})
		}
	}
}

func TestUncheckablePathHalts(t *testing.T) {
	h := Halt{Place: Locate(t.TempDir()), Configured: true}
	require.NoError(t, os.WriteFile(filepath.Join(h.Tree, "agent"), nil, 0o600))
	assert.True(t, h.Exists())
	assert.Contains(t, h.Read().Reason, "not a directory")
	assert.ErrorContains(t, h.Remove(), "by hand")
}

func TestRemoveOwn(t *testing.T) {
	cases := map[string]struct {
		meddle  func(file string) error
		token   string
		removed bool
	}{
		"untouched":     {func(string) error { return nil }, "token", true},
		"another token": {func(string) error { return nil }, "other", false},
		"no token":      {func(string) error { return nil }, "", false},
		"touched":       {func(f string) error { return os.Chtimes(f, time.Now(), time.Now()) }, "token", false},
		"edited": {func(f string) error {
			text, modified := readRegular(f)
			require.NoError(t, os.WriteFile(f, []byte("mine now: "+text), 0o600))
			return os.Chtimes(f, modified, modified)
		}, "token", false},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			h := Halt{Place: Locate(t.TempDir()), Configured: true}
			require.NoError(t, h.Write("three errors\nin a row", "token"))
			require.Equal(t, "three errors in a row", h.Read().Reason)
			require.NoError(t, c.meddle(h.treeFile()))
			removed, err := h.RemoveOwn(c.token)
			require.NoError(t, err)
			assert.Equal(t, c.removed, removed)
			assert.Equal(t, !c.removed, h.Exists())
		})
	}
}

func TestRacingWritersLeaveOneWholeFile(t *testing.T) {
	h := Halt{Place: Locate(t.TempDir()), Configured: true}
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() { assert.NoError(t, h.Write(fmt.Sprint(i), fmt.Sprint(i))) })
	}
	wg.Wait()
	removed, err := h.RemoveOwn(h.Read().Reason)
	require.NoError(t, err)
	assert.True(t, removed)
	left, err := os.ReadDir(filepath.Dir(h.treeFile()))
	require.NoError(t, err)
	assert.Len(t, left, 1, "only the .gitignore")
}

func TestADraftHasTheNameThatGitIgnores(t *testing.T) {
	draft, err := createDraft(newHalt(t).treeFile())
	require.NoError(t, err)
	require.NoError(t, draft.Close())
	assert.Regexp(t, `^\.HALT[0-9]+$`, filepath.Base(draft.Name()))
}

func TestRemoveClearsOurFolderButNoOtherTree(t *testing.T) {
	h := newHalt(t)
	for _, p := range h.paths() {
		require.NoError(t, os.MkdirAll(filepath.Join(p, "inside"), 0o700))
	}
	assert.ErrorContains(t, h.Remove(), "STOP")
	assert.NoDirExists(t, h.treeFile())
	assert.DirExists(t, filepath.Join(h.Tree, "STOP", "inside"))
}

func TestAHaltOutlivesGitClean(t *testing.T) {
	for name, files := range map[string]gittest.Files{
		"the folder goes too": {"a": ""}, "the folder has a tracked file": {"agent/safety/README.md": ""},
	} {
		for _, path := range []string{"agent/safety/HALT", "STOP"} {
			t.Run(name+" "+path, func(t *testing.T) {
				repo := gittest.New(t, files)
				h := Halt{Place: Locate(repo.Dir), Extra: "STOP", Configured: true}
				h.Prepare()
				repo.Write(gittest.Files{path: "release week"})
				require.True(t, h.Exists())
				repo.Git("clean", "-fdx")
				require.NoFileExists(t, repo.Path(path))
				assert.True(t, h.Exists())
				h.Prepare()
				assert.Contains(t, h.Read().Reason, "release week")
				assert.FileExists(t, h.ignoreFile(), "touch works again")
				require.NoError(t, h.Remove())
				assert.Zero(t, h.Read())
			})
		}
	}
}

func TestAHaltOlderThanOurGitignoreOutlivesGitClean(t *testing.T) {
	repo := gittest.New(t, gittest.Files{"agent/safety/README.md": ""})
	repo.Write(gittest.Files{"agent/safety/HALT": "from before the upgrade"})
	h := Halt{Place: Locate(repo.Dir), Configured: true}
	h.Prepare()
	repo.Git("clean", "-fdx")
	assert.Contains(t, h.Read().Reason, "from before the upgrade")
}

func TestAHaltThatTookOverFromAnotherOutlivesGitClean(t *testing.T) {
	repo := gittest.New(t, gittest.Files{"a": ""})
	h := Halt{Place: Locate(repo.Dir), Extra: filepath.Join(t.TempDir(), "STOP"), Configured: true}
	h.Prepare()
	put(t, h.Extra, "the whole fleet")
	require.True(t, h.Exists())
	repo.Write(gittest.Files{"agent/safety/HALT": "this project"})
	require.NoError(t, os.Remove(h.Extra))
	require.True(t, h.Exists())
	repo.Git("clean", "-fdx")
	assert.Contains(t, h.Read().Reason, "this project")
}

func TestAStashOfAllFilesStillPops(t *testing.T) {
	repo := gittest.New(t, gittest.Files{"a": ""})
	h := Halt{Place: Locate(repo.Dir), Configured: true}
	h.Prepare()
	repo.Git("stash", "--all")
	assert.Equal(t, h.treeFile(), h.Prepare())
	assert.DirExists(t, filepath.Dir(h.treeFile()), "touch works meanwhile")
	repo.Git("stash", "pop")
	assert.FileExists(t, h.ignoreFile())
}

func TestDeletingTheFileAloneResumes(t *testing.T) {
	h := newHalt(t)
	require.NoError(t, h.Write("lunch", ""))
	require.NoError(t, os.Remove(h.treeFile()))
	assert.Zero(t, h.Read())
	assert.False(t, h.Exists())
}

func TestOurHaltsStayOutOfATreeThatTheyWouldHarm(t *testing.T) {
	const flat = "[project]\nname = 'shop'\n"
	for name, c := range map[string]struct {
		files              gittest.Files
		configured, inTree bool
	}{
		"no config":            {gittest.Files{"a": ""}, false, false},
		"automatic discovery":  {gittest.Files{"pyproject.toml": flat}, true, false},
		"namespace packages":   {gittest.Files{"setup.py": "setup(packages=find_namespace_packages())"}, true, false},
		"a src layout":         {gittest.Files{"pyproject.toml": flat, "src/shop/__init__.py": ""}, true, true},
		"listed packages":      {gittest.Files{"pyproject.toml": flat + "[tool.setuptools]\npackages = ['shop']\n"}, true, true},
		"another backend":      {gittest.Files{"pyproject.toml": flat + "[build-system]\nbuild-backend = 'hatchling.build'\n"}, true, true},
		"any other repository": {gittest.Files{"go.mod": ""}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			repo := gittest.New(t, c.files)
			h := Halt{Place: Locate(repo.Dir), Configured: c.configured}
			require.NoError(t, h.Write("lunch", "token"))
			assert.Equal(t, "lunch", h.Read().Reason)
			assert.FileExists(t, h.Prepare())
			assert.Equal(t, c.inTree, exists(repo.Path("agent")))
			assert.Empty(t, repo.Git("status", "--porcelain"))
			removed, err := h.RemoveOwn("token")
			require.NoError(t, err)
			assert.True(t, removed && !h.Exists())
		})
	}
}

func TestNoHaltIsWrittenOrTreeRemovedThroughALink(t *testing.T) {
	repo, outside := gittest.New(t, gittest.Files{"a": ""}), t.TempDir()
	require.NoError(t, os.Symlink(outside, repo.Path("agent")))
	h := Halt{Place: Locate(repo.Dir), Configured: true}
	require.NoError(t, h.Write("lunch", ""))
	assert.NoDirExists(t, filepath.Join(outside, "safety"))
	put(t, filepath.Join(outside, "safety", "HALT", "theirs"), "")
	require.Error(t, h.Remove())
	assert.FileExists(t, filepath.Join(outside, "safety", "HALT", "theirs"))
}
