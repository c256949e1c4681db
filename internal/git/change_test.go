package git_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

const poem = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func verse(from, to string) string { return strings.Replace(poem, from, to, 1) }

func TestBranchOnlyMovesForward(t *testing.T) {
	t.Parallel()
	b := newBench(t, gittest.Files{"a": "a\n"})
	parents := func(commit string) string { return b.tree.Git("log", "-1", "--format=%P", commit) }
	first := b.commit(b.edit(gittest.Files{"a": "b\n"}), "")
	require.Equal(t, b.base, parents(first))
	patch := b.edit(gittest.Files{"a": "c\n"})
	second := b.commit(patch, first)
	require.Equal(t, first, parents(second))
	b.base = b.fetch(b.origin.Commit("Move on", gittest.Files{"z": "z\n"}))
	third := b.commit(patch, second)
	require.Equal(t, second+" "+b.base, parents(third))
	require.Equal(t, "a", b.tree.Git("diff", "--name-only", b.base, third))

	_, err := b.Commit(t.Context(), git.CommitSpec{Base: third, Patch: patch})
	requireFinal(t, err, "does not apply")
}

func TestRebase(t *testing.T) {
	t.Parallel()
	commit := func(content string) func(*gittest.Repo) {
		return func(r *gittest.Repo) { r.Write(gittest.Files{"poem": content}); r.Git("add", "poem") }
	}
	for name, c := range map[string]struct {
		upstream   func(*gittest.Repo)
		file, want string
		conflict   bool
	}{
		"nearby edit": {upstream: commit("0\n" + verse("7", "seven")), file: "poem", want: "five\n6\nseven"},
		"rename":      {upstream: func(r *gittest.Repo) { r.Git("mv", "poem", "song") }, file: "song", want: "five"},
		"same edit":   {upstream: commit(verse("5", "five"))},
		"other edit":  {upstream: commit(verse("5", "V")), file: "poem", want: "<<<<<<< upstream\nV\n=======\nfive\n>>>>>>> change", conflict: true},
		"deletion":    {upstream: func(r *gittest.Repo) { r.Git("rm", "poem") }, file: "poem", want: "five", conflict: true},
		"now a folder": {upstream: func(r *gittest.Repo) {
			r.Git("rm", "poem")
			r.Commit("Folder", gittest.Files{"poem/x": "x"})
		}, file: "poem/x", want: "x", conflict: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, gittest.Files{"poem": poem, "other": "o\n", ".gitattributes": "* merge=union\n"})
			patch, oldBase := b.edit(gittest.Files{"poem": verse("5", "five")}), b.base
			c.upstream(b.origin)
			b.base = b.fetch(b.origin.Commit("Upstream", nil))
			rebased, conflicts, err := b.Rebase(t.Context(), oldBase, patch, b.base)
			require.NoError(t, err)
			require.Equal(t, c.conflict, len(conflicts) > 0)
			if c.file == "" {
				require.Empty(t, rebased)
				return
			}
			b.restore(rebased, false)
			require.Contains(t, b.tree.Read(c.file), c.want)
			require.Equal(t, "o\n", b.tree.Read("other"))
			require.Equal(t, name == "nearby edit", git.PatchID(patch) == git.PatchID(rebased))
		})
	}
}

func TestPatchIDTellsChangesApart(t *testing.T) {
	t.Parallel()
	b := newBench(t, gittest.Files{"a": "a\n", "b": "a\n"})
	ids := map[string]bool{}
	edits := []gittest.Files{{"a": "b\n"}, {"b": "b\n"}, {"a": "b"}, {"a": " b\n"}, {"a": "\x00a"}, {"a": "\x00b"}}
	for _, files := range edits {
		b.restore(nil, false)
		ids[git.PatchID(b.edit(files))] = true
	}
	require.Len(t, ids, len(edits))
}

func TestRevertUndoesOnlyTheGivenCommits(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, gittest.Files{"poem": poem})
	squash := origin.Commit("Ours", gittest.Files{"poem": verse("1", "one"), "new": "n\n"})
	origin.Git("branch", "side")
	origin.CommitOn("side", "Ours too", gittest.Files{"poem": verse("1", "uno")})
	origin.Git("merge", "--no-ff", "side")
	merge := origin.Head()
	origin.Commit("A person's", gittest.Files{"poem": strings.Replace(verse("1", "uno"), "9", "nine", 1)})
	b := benchOf(t, origin)

	for _, order := range [][]string{{merge, squash}, {squash, merge}} {
		patch, conflicts, err := b.Revert(t.Context(), b.base, order)
		require.NoError(t, err)
		require.Empty(t, conflicts)
		b.restore(patch, false)
		require.Equal(t, verse("9", "nine"), b.tree.Read("poem"))
		require.NoFileExists(t, b.tree.Path("new"))
	}
	_, conflicts, err := b.Revert(t.Context(), b.base, []string{squash})
	require.NoError(t, err)
	require.Equal(t, []string{"poem"}, conflicts)
}

func TestDiffReadsAnyFileName(t *testing.T) {
	t.Parallel()
	b, files := newBench(t, gittest.Files{"a": "a\n"}), gittest.Files{}
	for _, name := range []string{"a b", "x b/y", "é \"q\"", "tab\tline\n", " space ", "back\\slash"} {
		files["empty/"+name], files["binary/"+name], files["text/"+name] = "", "\x00", "no end\r"
	}
	changes := must(b.Diff(t.Context(), b.base, b.commit(b.edit(files), "")))
	require.Len(t, changes, len(files))
	for _, change := range changes {
		require.Equal(t, files[change.Path] == "\x00", change.Binary, change.Path)
		require.Equal(t, strings.HasPrefix(change.Path, "text/"), change.Added == 1, change.Path)
	}
}

func TestDiff(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x\n", diff.MaxText)
	b := newBench(t, gittest.Files{".gitattributes": "*.go binary\n*.bin diff\n", "a.go": "-- a\r\n", "gone": "g\n", "kind": "k\n", "large": large, "old": poem})
	for _, name := range []string{"gone", "kind", "old"} {
		require.NoError(t, os.Remove(b.tree.Path(name)))
	}
	require.NoError(t, os.Symlink("a.go", b.tree.Path("kind")))
	head := b.commit(b.edit(gittest.Files{"a.go": "++ b\r\n", "b.bin": "\x00token=12345\n", "large": large + "y\n", "new name": poem + "10\n"}), "")
	require.Equal(t, []diff.File{
		{Path: "a.go", Status: diff.Modified, Added: 1, Deleted: 1, AddedLines: []string{"++ b"}, DeletedLines: []string{"-- a"}, Before: "-- a\r\n", After: "++ b\r\n"},
		{Path: "b.bin", Status: diff.Added, Binary: true, AddedLines: []string{"token=12345"}},
		{Path: "gone", Status: diff.Deleted, Deleted: 1, DeletedLines: []string{"g"}, Before: "g\n"},
		{Path: "kind", Status: diff.Modified, Symlink: true, Added: 1, Deleted: 1, AddedLines: []string{"a.go"}, DeletedLines: []string{"k"}, Before: "k\n", After: "a.go"},
		{Path: "large", Status: diff.Modified, Added: 1, AddedLines: []string{"y"}},
		{Path: "new name", OldPath: "old", Status: diff.Renamed, Added: 1, AddedLines: []string{"10"}, Before: poem, After: poem + "10\n"},
	}, must(b.Diff(t.Context(), b.base, head)))

	b.origin.Git("update-index", "--add", "--cacheinfo", "160000,"+head+",module")
	changes := must(b.Diff(t.Context(), b.base, b.fetch(b.origin.Commit("Add a submodule", nil))))
	require.Len(t, changes, 1)
	require.True(t, changes[0].Submodule)
}
