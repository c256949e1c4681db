package git_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

// must unwraps a result whose error would only be noise in a test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func requireFinal(t *testing.T, err error, text string) {
	t.Helper()
	require.ErrorAs(t, err, new(*fault.Final))
	require.ErrorContains(t, err, text)
}

func TestOpenExplainsWhatIsWrong(t *testing.T) {
	good := gittest.New(t, nil)
	for text, dir := range map[string]string{
		"not a git repository": t.TempDir(),
		"not a folder":         filepath.Join(t.TempDir(), "absent"),
		"no commits":           gittest.Empty(t).Dir,
		"no working tree":      good.Clone("--bare").Dir,
	} {
		_, err := git.Open(t.Context(), dir)
		requireFinal(t, err, text)
	}
	t.Run("another user's", func(t *testing.T) {
		t.Setenv("HOME", t.TempDir())
		theirs := gittest.New(t, nil)
		if os.Chown(theirs.Dir, 4242, 4242) != nil {
			t.Skip("only root can give a folder away")
		}
		if _, err := theirs.Try("status"); err == nil {
			t.Skip("this git does not check ownership")
		}
		_, err := git.Open(t.Context(), theirs.Dir)
		requireFinal(t, err, "safe.directory")
	})
	t.Setenv("PATH", t.TempDir())
	_, err := git.Open(t.Context(), good.Dir)
	requireFinal(t, err, "install git")
}

func TestOpenIgnoresInheritedVariables(t *testing.T) {
	repo, other := gittest.New(t, gittest.Files{"sub/a": ""}), gittest.New(t, nil)
	t.Setenv("GIT_DIR", other.Path(".git"))
	t.Setenv("GIT_WORK_TREE", other.Dir)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	r := must(git.Open(t.Context(), repo.Path("sub")))
	require.Equal(t, repo.Dir, r.Root())
	require.True(t, git.Tracks(t.Context(), r.Root(), "sub"))
	require.False(t, git.Tracks(t.Context(), r.Root(), "s*"))
}

func TestIdentityIsStable(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, nil)
	root := repo.Head()
	repo.Commit("Second", nil)
	identity := func(r *gittest.Repo) string { return must(must(git.Open(t.Context(), r.Dir)).Identity(t.Context())) }
	require.Equal(t, root, identity(repo.Clone()))

	shallow := repo.Clone("--depth=1")
	first := identity(shallow)
	repo.Commit("Third", nil)
	require.Equal(t, first, identity(repo.Clone("--depth=1")))
	shallow.Git("fetch", "--unshallow")
	require.Equal(t, first, identity(shallow))

	repo.Git("switch", "--orphan", "pages")
	repo.Commit("Site", nil)
	require.Equal(t, root, identity(repo))
}

func TestIdentityOutlastsARewrittenRoot(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, nil)
	root, r := repo.Head(), must(git.Open(t.Context(), repo.Dir))
	require.Equal(t, root, must(r.Identity(t.Context())))
	require.Empty(t, r.FormerRoot(t.Context(), repo.Commit("Second", nil)))

	repo.Git("reset", "--hard", root)
	repo.Git("commit", "--amend", "--allow-empty", "--message=Start again")
	require.Equal(t, root, must(r.Identity(t.Context())))
	require.Equal(t, root, r.FormerRoot(t.Context(), repo.Head()))
}

func TestDefaultBranchOutlastsASwitch(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"main", "master", "trunk"} {
		repo := gittest.New(t, nil)
		repo.Git("branch", "-M", name)
		for _, r := range []*gittest.Repo{repo.Clone(), repo} {
			require.Equal(t, name, must(must(git.Open(t.Context(), r.Dir)).DefaultBranch(t.Context(), "")))
			r.Git("switch", "-c", "feature")
			opened := must(git.Open(t.Context(), r.Dir))
			require.Equal(t, name, must(opened.DefaultBranch(t.Context(), "")))
			require.Equal(t, "stable", must(opened.DefaultBranch(t.Context(), "stable")))
		}
	}
}

func TestOriginHasNoCredentials(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, nil)
	r := must(git.Open(t.Context(), repo.Dir))
	require.Empty(t, must(r.Origin(t.Context())))
	for raw, want := range map[string]string{
		"https://u:secret@example.com/o/r.git": "https://example.com/o/r.git",
		"https://secret@example.com/o/r":       "https://example.com/o/r",
		"https://u:se/c%ret@example.com/o/r":   "https://example.com/o/r",
		"ssh://git:secret@example.com/o/r":     "ssh://git@example.com/o/r",
		"git@example.com:o/r.git":              "git@example.com:o/r.git",
	} {
		repo.Git("config", "remote.origin.url", raw)
		require.Equal(t, want, must(r.Origin(t.Context())))
	}
}

func TestExcludeFromALinkedWorktree(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, nil)
	repo.Write(gittest.Files{".git/info/exclude": "mine"})
	linked := gittest.At(t, filepath.Join(t.TempDir(), "linked"))
	repo.Git("worktree", "add", linked.Dir)
	r := must(git.Open(t.Context(), linked.Dir))
	for range 2 {
		require.NoError(t, r.Exclude("config.json", "/agent/state/"))
	}
	require.Equal(t, "mine\n/config.json\n/agent/state/\n", repo.Read(".git/info/exclude"))
	linked.Write(gittest.Files{"config.json": "", "web/config.json": ""})
	require.Equal(t, "?? web/", linked.Status())
	require.Error(t, r.Exclude("a\n*"))
}

func TestHistory(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	repo := gittest.New(t, gittest.Files{"go.mod": "module a\n", "doc/a": "text"})
	require.NoError(t, os.Symlink("go.mod", repo.Path("link")))
	repo.Git("add", "link")
	first := repo.Commit("Land\n\nKey: one", nil)
	second := repo.Commit("Quote\n\nKey: two\n\nThat was no trailer.", gittest.Files{"doc/a": "other"})
	third := repo.Commit("Bump", gittest.Files{"go.mod": "module b\n"})
	r := must(git.Open(ctx, repo.Dir))

	require.Equal(t, []git.CommitInfo{{SHA: third, Author: "Pat", Subject: "Bump"}, {SHA: second, Author: "Pat", Subject: "Quote"}}, must(r.Log(ctx, first, third, 10)))
	require.Len(t, must(r.Log(ctx, "", third, 3)), 3)
	require.True(t, must(r.IsAncestor(ctx, first, third)))
	require.False(t, must(r.IsAncestor(ctx, third, first)))
	_, err := r.Log(ctx, "--output=x", third, 1)
	requireFinal(t, err, "not a commit id")

	require.Equal(t, first, must(r.FindTrailer(ctx, third, "Key", "one")))
	require.Empty(t, must(r.FindTrailer(ctx, third, "Key", "on"))+must(r.FindTrailer(ctx, third, "Key", "two")))

	require.Equal(t, "other", string(must(r.ReadFile(ctx, third, "doc/a", 100))))
	require.Equal(t, "ot", string(must(r.ReadFile(ctx, third, "doc/a", 2))))
	for _, name := range []string{"absent", "doc", "doc/", "link"} {
		_, err := r.ReadFile(ctx, third, name, 100)
		require.ErrorIs(t, err, fs.ErrNotExist, name)
	}

	require.Equal(t, []git.ChangedPath{{Path: "doc/a", Modified: true}, {Path: "go.mod", Modified: true}}, must(r.ChangedPaths(ctx, first, third)))
}
