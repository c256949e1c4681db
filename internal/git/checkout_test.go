package git_test

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
)

// bench is a checkout of origin's head.
type bench struct {
	*git.Checkout
	t            *testing.T
	origin, tree *gittest.Repo
	base         string
}

func newBench(t *testing.T, files gittest.Files) *bench { return benchOf(t, gittest.New(t, files)) }

func benchOf(t *testing.T, origin *gittest.Repo) *bench {
	b := &bench{Checkout: must(git.OpenCheckout(t.Context(), filepath.Join(t.TempDir(), "a cache"))), t: t, origin: origin}
	t.Cleanup(func() { require.NoError(t, b.Close()) })
	b.tree, b.base = gittest.At(t, b.Dir()), b.fetch(origin.Head())
	b.restore(nil, false)
	return b
}

func (b *bench) remote() git.Remote { return git.Remote{URL: b.origin.Dir} }

func (b *bench) fetch(commit string) string {
	b.t.Helper()
	require.NoError(b.t, b.Fetch(b.t.Context(), b.remote(), commit))
	require.NoError(b.t, b.Complete(b.t.Context(), b.remote(), commit))
	return commit
}

func (b *bench) restore(patch []byte, keepIgnored bool) {
	b.t.Helper()
	require.NoError(b.t, b.Restore(b.t.Context(), b.base, patch, keepIgnored))
}

func (b *bench) edit(files gittest.Files) []byte {
	b.tree.Write(files)
	return must(b.Patch(b.t.Context(), b.base))
}

func (b *bench) commit(patch []byte, previous string) string {
	return must(b.Commit(b.t.Context(), git.CommitSpec{Base: b.base, Patch: patch, Previous: previous, Message: "Change", When: time.Unix(1e9, 0)}))
}

// snapshot maps each path outside .git to its kind and content.
func (b *bench) snapshot() map[string]string {
	files := map[string]string{}
	require.NoError(b.t, filepath.WalkDir(b.Dir(), func(path string, d fs.DirEntry, err error) error {
		switch name := must(filepath.Rel(b.Dir(), path)); {
		case err == nil && d.IsDir() && d.Name() == ".git":
			return fs.SkipDir
		case err != nil || d.IsDir():
		case d.Type().IsRegular():
			files[name] = fmt.Sprint(must(d.Info()).Mode()&0o100, string(must(os.ReadFile(path))))
		default:
			target, _ := os.Readlink(path)
			files[name] = d.Type().String() + target
		}
		return err
	}))
	return files
}

func TestAnyEditSurvivesTheRoundTrip(t *testing.T) {
	t.Parallel()
	names := []string{"a", "d", "d/a", "d/e/f", "with space", ":(top)x", "*", "-n", "ü\n\"q", "t.txt"}
	contents := []string{"", "one\n", "one\r\ntwo\r\n", "no newline", "\x00\x01\xff", "$Id: x $ \n\n", "diff --git a/a b/a\n"}
	b := newBench(t, gittest.Files{"a": "a\n", "d/a": "b\r\n", ".gitattributes": "* diff=none merge=binary filter=none\n*.txt -diff\n"})
	other := benchOf(t, b.origin)
	clean := b.snapshot()
	rng := rand.New(rand.NewPCG(1, 2))
	rounds := 3
	if testenv.Long() {
		rounds = 12
	}
	for range rounds {
		for range 4 {
			name := names[rng.IntN(len(names))]
			if top, _, nested := strings.Cut(name, "/"); nested {
				if info, err := os.Lstat(b.tree.Path(top)); err == nil && !info.IsDir() {
					require.NoError(t, os.Remove(b.tree.Path(top)))
				}
			}
			path := b.tree.Path(name)
			require.NoError(t, os.RemoveAll(path))
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
			switch kind := rng.IntN(5); kind {
			case 0:
			case 1:
				require.NoError(t, os.Symlink("nowhere", path))
			default:
				require.NoError(t, os.WriteFile(path, []byte(contents[rng.IntN(len(contents))]), fs.FileMode(0o644+kind%2*0o111)))
			}
		}
		want := b.snapshot()
		patch := b.edit(nil)
		other.restore(patch, true)
		require.Equal(t, want, other.snapshot())
		require.Equal(t, patch, other.edit(nil))
		require.Equal(t, b.commit(patch, ""), other.commit(patch, ""))
		must(b.Diff(t.Context(), b.base, b.commit(patch, "")))
	}
	b.restore(nil, true)
	require.Equal(t, clean, b.snapshot())
	require.Empty(t, b.edit(nil))
}

func TestPatchLeavesOutWhatIsNotTheChange(t *testing.T) {
	t.Parallel()
	b := newBench(t, gittest.Files{".gitignore": "*.log\n", "kept.log": "1\n", "ooda.json": "{}\n"})
	b.tree.Write(gittest.Files{
		"new.log": "", "pkg/__pycache__/a.pyc": "", "node_modules/a/b.js": "", "target/debug/x": "", "x.egg-info/PKG": "", ".coverage": "",
		"crate/target/CACHEDIR.TAG": "", "env/pyvenv.cfg": "", "config.json": "", "agent/safety/halt": "", "agent/state/evolve/state.json": "",
		"kept.log": "2\n", "ooda.json": "[]\n", "agent/state/evolve.go": "go\n", "src/target/arm.go": "go\n",
	})
	patch := must(b.Patch(t.Context(), b.base, "config.json", "ooda.json", "agent/safety/HALT", "agent/state/evolve"))
	require.Equal(t, "agent/state/evolve.go\nkept.log\nooda.json\nsrc/target/arm.go", b.tree.Git("diff", "--name-only", b.base, b.commit(patch, "")))

	b.restore(patch, true)
	require.FileExists(t, b.tree.Path("node_modules/a/b.js"))
	require.NoDirExists(t, b.tree.Path("agent/safety"))
	require.Equal(t, b.base, b.tree.Head())
	require.Contains(t, b.tree.Git("status", "--short", "--untracked-files"), "src/target/arm.go")
	b.restore(nil, false)
	require.Len(t, b.snapshot(), 3)
}

func TestWorkIsRestoredAsAPersonWouldHaveLeftIt(t *testing.T) {
	t.Parallel()
	b := newBench(t, gittest.Files{"a": "1\n", "b": "1\n"})
	patch := b.edit(gittest.Files{"a": "2\n", "b": "2\n", "new": "2\n"})
	require.NoError(t, os.MkdirAll(b.tree.Path("empty/folder"), 0o755))
	require.NoError(t, b.RestoreWork(t.Context(), b.base, patch))
	require.DirExists(t, b.tree.Path("empty/folder"))
	require.Equal(t, "a\nb", b.tree.Git("diff", "--name-only"))

	b.tree.Git("stash")
	require.True(t, b.SetAside())
	b.tree.Git("stash", "pop")
	require.False(t, b.SetAside())

	b.tree.Git("checkout", "--detach")
	require.True(t, b.SetAside())
	b.tree.Git("checkout", "-b", "fix")
	require.False(t, b.SetAside())

	b.tree.Git("checkout", "a")
	patch = must(b.Patch(t.Context(), b.base))
	require.Equal(t, "b\nnew", b.tree.Git("diff", "--name-only", b.base, b.commit(patch, "")))
}

func TestOnlyTheBaseSaysWhatIsTracked(t *testing.T) {
	t.Parallel()
	b := newBench(t, gittest.Files{".gitignore": "*.log\n", "kept.log": "1\n"})
	require.NoError(t, os.Remove(b.tree.Path("kept.log")))
	b.restore(b.edit(gittest.Files{"binary": "built"}), true)
	patch := b.edit(gittest.Files{".gitignore": "*.log\nbinary\n", "kept.log": "1\n"})
	require.Equal(t, ".gitignore", b.tree.Git("diff", "--name-only", b.base, b.commit(patch, "")))
}

func TestRestoreWritesOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	b := newBench(t, gittest.Files{"a": "a\n", "b": "b\n"})
	patch := b.edit(gittest.Files{"b": "c\n"})
	held := must(os.Open(b.tree.Path("b"))) // keeps its inode from being used again
	defer func() { _ = held.Close() }()
	b.restore(patch, true)
	require.True(t, os.SameFile(must(held.Stat()), must(os.Stat(b.tree.Path("b")))))
}

func TestHostileTree(t *testing.T) {
	t.Parallel()
	fifo := func(b *bench, name string) {
		require.NoError(b.t, os.RemoveAll(b.tree.Path(name)))
		require.NoError(b.t, syscall.Mkfifo(b.tree.Path(name), 0o644))
	}
	link := func(b *bench, name, target string) {
		require.NoError(b.t, os.RemoveAll(b.tree.Path(name)))
		require.NoError(b.t, os.Symlink(target, b.tree.Path(name)))
	}
	plant := func(b *bench, dir, outside string) {
		nested := gittest.At(b.t, b.tree.Path(dir))
		nested.Git("init")
		nested.Commit("Planted", gittest.Files{"x": "x\n"})
		nested.Git("config", "core.fsmonitor", "touch '"+outside+"/ran'")
	}
	for name, harm := range map[string]func(b *bench, outside string){
		"own .git":    func(b *bench, outside string) { _ = os.RemoveAll(b.tree.Path(".git")); plant(b, ".", outside) },
		"linked .git": func(b *bench, outside string) { link(b, ".git", outside+"/a") },
		"nested": func(b *bench, outside string) {
			b.tree.Write(gittest.Files{"n/y": ""})
			plant(b, "n", outside)
			plant(b, "d", outside)
		},
		"linked folder": func(b *bench, outside string) { link(b, "d", outside) },
		"hidden":        func(b *bench, _ string) { b.tree.Write(gittest.Files{"d/.gitignore": "evil\n", "d/evil": ""}) },
		"FIFOs": func(b *bench, _ string) {
			b.tree.Write(gittest.Files{"n/y": ""})
			for _, name := range []string{".git", ".gitignore", ".gitmodules", "d/.gitattributes", "n/.gitignore", "d/a"} {
				fifo(b, name)
			}
		},
		"no permissions": func(b *bench, _ string) {
			b.tree.Write(gittest.Files{"n/m/y": "", "d/a": "edited\n"})
			for _, name := range []string{"n/m/y", "n/m", "n", "d/a", "d", "."} {
				require.NoError(b.t, os.Chmod(b.tree.Path(name), 0))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			outside := gittest.At(t, t.TempDir())
			outside.Write(gittest.Files{"a": "private\n"})
			b := newBench(t, gittest.Files{"d/a": "a\n", "top": "1\n"})
			clean := b.snapshot()
			harm(b, outside.Dir)
			b.restore(nil, true)
			require.Equal(t, clean, b.snapshot())
			require.Empty(t, b.tree.Status())

			b.tree.Write(gittest.Files{"top": "2\n"})
			harm(b, outside.Dir)
			patch := string(b.edit(nil))
			require.Contains(t, patch, "+2\n")
			require.NotContains(t, patch, "private")
			require.NotContains(t, patch, "Subproject")
			require.Equal(t, "private\n", outside.Read("a"))
			require.Len(t, must(os.ReadDir(outside.Dir)), 1)
		})
	}
}

func TestTooLargeAChange(t *testing.T) {
	t.Parallel()
	b := newBench(t, nil)
	b.tree.Write(gittest.Files{"dump": ""})
	require.NoError(t, os.Truncate(b.tree.Path("dump"), 1<<30))
	_, err := b.Patch(t.Context(), b.base)
	requireFinal(t, err, `"dump"`)
}

func TestBrokenCheckoutHeals(t *testing.T) {
	t.Parallel()
	for name, harm := range map[string]func(dir *gittest.Repo){
		"locks":      func(dir *gittest.Repo) { dir.Write(gittest.Files{"git/index.lock": "", "git/HEAD.lock": ""}) },
		"index":      func(dir *gittest.Repo) { dir.Write(gittest.Files{"git/index": "torn"}) },
		"HEAD":       func(dir *gittest.Repo) { dir.Write(gittest.Files{"git/HEAD": ""}) },
		"no objects": func(dir *gittest.Repo) { _ = os.RemoveAll(dir.Path("git/objects")) },
		"no tree":    func(dir *gittest.Repo) { _ = os.RemoveAll(dir.Path("tree")) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, gittest.Files{"a": "a\n"})
			dir := filepath.Dir(b.Dir())
			require.NoError(t, b.Close())
			harm(gittest.At(t, dir))
			b.Checkout = must(git.OpenCheckout(t.Context(), dir))
			b.fetch(b.base)
			b.restore(nil, true)
			require.Equal(t, "a\n", b.tree.Read("a"))
			require.Empty(t, b.tree.Status())
		})
	}
}

func TestTornObjectsHealOnTheNextAttempt(t *testing.T) {
	t.Parallel()
	b := newBench(t, gittest.Files{"a": "a\n"})
	for _, object := range must(filepath.Glob(filepath.Join(b.GitDir(), "objects", "??", "*"))) {
		require.NoError(t, os.Remove(object))
		require.NoError(t, os.WriteFile(object, nil, 0o444))
	}
	_ = b.Fetch(t.Context(), b.remote(), b.base)
	require.NoError(t, b.Close())
	b.Checkout = must(git.OpenCheckout(t.Context(), filepath.Dir(b.Dir())))
	_, err := b.Patch(t.Context(), b.base)
	require.ErrorContains(t, err, "not been restored")
	b.fetch(b.base)
	b.restore(nil, true)
}

func TestCheckoutHasOneUser(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := must(git.OpenCheckout(t.Context(), dir))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := git.OpenCheckout(ctx, dir)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, first.Close())
	require.NoError(t, must(git.OpenCheckout(t.Context(), dir)).Close())
}

func TestSubmodulesComeFromTheOperatorsCopies(t *testing.T) {
	t.Parallel()
	inner, lib, origin := gittest.New(t, gittest.Files{"i": "i\n"}), gittest.New(t, gittest.Files{"l": "l\n"}), gittest.New(t, nil)
	lib.Git("submodule", "add", inner.Dir, "inner")
	lib.Commit("Add inner", nil)
	origin.Git("submodule", "add", lib.Dir, "third party/lib")
	origin.Git("submodule", "update", "--init", "--recursive")
	origin.Commit("Add lib", nil)
	require.NoError(t, os.RemoveAll(lib.Dir))
	require.NoError(t, os.RemoveAll(inner.Dir))

	b := benchOf(t, origin)
	clean := b.snapshot()
	require.Equal(t, "i\n", b.tree.Read("third party/lib/inner/i"))
	require.Empty(t, b.edit(gittest.Files{"third party/lib/l": "edited", "third party/lib/inner/x": "", "third party/lib/.git/HEAD": "torn"}))
	b.restore(nil, true)
	require.Equal(t, clean, b.snapshot())
	require.Empty(t, b.tree.Status())

	linked := gittest.At(t, filepath.Join(t.TempDir(), "linked"))
	origin.Git("worktree", "add", linked.Dir)
	require.Equal(t, "i\n", benchOf(t, linked).tree.Read("third party/lib/inner/i"))

	without, remote := newBench(t, nil), git.Remote{URL: origin.Clone().Dir}
	require.NoError(t, without.Fetch(t.Context(), remote, b.base))
	requireFinal(t, without.Complete(t.Context(), remote, b.base), `submodule "third party/lib" cannot be fetched`)
}

func TestACommitHoldsWhatGitAddWouldStore(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, gittest.Files{"legacy.txt": "committed\r\nbefore the rule\r\n"})
	origin.Commit("Add rules", gittest.Files{".gitattributes": "*.txt text\n*.csv text eol=crlf\n*.c ident\n*.ini working-tree-encoding=UTF-16LE\n", "a.csv": "1\n"})
	b, clone := benchOf(t, origin), origin.Clone()
	edits := gittest.Files{"a.csv": "1\r\n2\r\n", "new.txt": "x\r\n", "a.c": "$Id: 123 $\n", "a.ini": "a\x00\n\x00"}
	clone.Commit("Edit", edits)
	b.tree.Write(gittest.Files{"legacy.txt": origin.Read("legacy.txt")}) // touched, and the same
	require.Equal(t, clone.Git("rev-parse", "HEAD^{tree}"), b.tree.Git("rev-parse", b.commit(b.edit(edits), "")+"^{tree}"))

	b.tree.Write(gittest.Files{"a.ini": "odd"})
	_, err := b.Patch(t.Context(), b.base)
	requireFinal(t, err, "a.ini")
}
