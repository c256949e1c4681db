package filetree_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/filetree"
	"github.com/ooda/ooda/internal/git/gittest"
)

// saved has the given files, and then those that a command made.
func saved(t *testing.T, given, made gittest.Files) (dir *gittest.Repo, store string, root *filetree.Node) {
	dir, store = gittest.At(t, t.TempDir()), t.TempDir()
	dir.Write(given)
	before, err := filetree.Scan(t.Context(), dir.Dir)
	require.NoError(t, err)
	dir.Write(made)
	root, err = filetree.Save(t.Context(), dir.Dir, store, before)
	require.NoError(t, err)
	require.NoError(t, filetree.Tick(t.TempDir()))
	return dir, store, root
}

func TestACopyIsFoundWithoutARead(t *testing.T) {
	dir, _, root := saved(t, gittest.Files{"a": "one", "b": "two", "empty": ""}, gittest.Files{"out/x": "one", "out/y": "six", "out/z": ""})
	require.Equal(t, map[string]bool{"a": true}, root.Copied(dir.Dir))
}

func TestOnlyWhatChangedIsCopiedBack(t *testing.T) {
	dir, store, root := saved(t, nil, gittest.Files{"deps/a": "one", "deps/b": "two"})
	require.NoError(t, os.Remove(filepath.Join(store, "deps/a")))
	dir.Write(gittest.Files{"deps/b": "six"})
	require.NoError(t, root.Restore(t.Context(), dir.Dir, store))
	require.Equal(t, "onetwo", dir.Read("deps/a")+dir.Read("deps/b"))
}

func TestATornCopyIsAnError(t *testing.T) {
	dir, store, root := saved(t, nil, gittest.Files{"a": "one"})
	require.NoError(t, os.Truncate(filepath.Join(store, "a"), 0))
	dir.Write(gittest.Files{"a": "six"})
	require.Error(t, root.Restore(t.Context(), dir.Dir, store))
}
