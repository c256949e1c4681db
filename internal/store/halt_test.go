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
)

func newHalt(t *testing.T) Halt {
	h := Halt{Dir: t.TempDir(), Extra: "STOP"}
	require.NoError(t, os.MkdirAll(filepath.Dir(h.file()), 0o700))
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
		for i := range 2 {
			t.Run(fmt.Sprint(name, i), func(t *testing.T) {
				h := newHalt(t)
				require.False(t, h.Exists())
				require.Zero(t, h.Look())
				require.NoError(t, create(h.paths()[i]))

				state := h.Look()
				assert.True(t, h.Exists() && state.Halted)
				assert.NotEmpty(t, state.Reason)
				assert.LessOrEqual(t, len(state.Reason), maxHaltReason)
				assert.False(t, strings.ContainsAny(state.Reason, "\n\x1b"))

				require.NoError(t, h.Write("ours", "token"))
				_, err := h.RemoveOwn("token")
				require.NoError(t, err)
				assert.Equal(t, state, h.Look(), "a person's halt outlasts ours")

				require.NoError(t, h.Remove())
				assert.False(t, h.Exists())
			})
		}
	}
}

func TestUncheckablePathHalts(t *testing.T) {
	h := Halt{Dir: t.TempDir()}
	require.NoError(t, os.WriteFile(filepath.Join(h.Dir, "agent"), nil, 0o600))
	assert.True(t, h.Exists())
	assert.Contains(t, h.Look().Reason, "not a directory")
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
			h := Halt{Dir: t.TempDir()}
			require.NoError(t, h.Write("three errors\nin a row", "token"))
			require.Equal(t, "three errors in a row", h.Look().Reason)
			require.NoError(t, c.meddle(h.file()))
			removed, err := h.RemoveOwn(c.token)
			require.NoError(t, err)
			assert.Equal(t, c.removed, removed)
			assert.Equal(t, !c.removed, h.Exists())
		})
	}
}

func TestRacingWritersLeaveOneWholeFile(t *testing.T) {
	h := Halt{Dir: t.TempDir()}
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() { assert.NoError(t, h.Write(fmt.Sprint(i), fmt.Sprint(i))) })
	}
	wg.Wait()
	removed, err := h.RemoveOwn(h.Look().Reason)
	require.NoError(t, err)
	assert.True(t, removed)
	left, err := os.ReadDir(filepath.Dir(h.file()))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestADraftHasTheNameThatGitIgnores(t *testing.T) {
	draft, err := createDraft(newHalt(t).file())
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
	assert.NoDirExists(t, h.file())
	assert.DirExists(t, filepath.Join(h.Dir, "STOP", "inside"))
}
