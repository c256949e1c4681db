package workspace_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/filetree"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
)

// markRun leaves a value that tells one run of setup from another.
const markRun = `od -An -N8 -tx8 /dev/urandom > "$HOME/run"`

// setsUp reports whether preparing the source runs a setup that has markRun.
func (f fixture) setsUp(src workspace.Source) bool {
	f.t.Helper()
	before := f.sh(`cat "$HOME/run"`)
	f.prepare(src)
	return f.sh(`cat "$HOME/run"`) != before
}

// patchOf returns the patch that writes files over the repository's head.
func (f fixture) patchOf(files gittest.Files) []byte {
	clone := f.repo.Clone()
	clone.Commit("Edit", files)
	return []byte(clone.Git("show", "--format=") + "\n")
}

func needRecordedReads(t *testing.T) {
	if !filetree.RecordsReads(t.TempDir()) {
		t.Skip("this file system does not record reads, so setup runs for every commit")
	}
}

func TestADeletedSourceLeavesNoBuildBehind(t *testing.T) {
	const tests = `mkdir -p build; cp src/* build; test -f build/util && echo green || echo red`
	f := open(t, gittest.Files{".gitignore": "build/\n", "src/main": "", "src/util": ""}, nil)
	f.prepare(workspace.Source{})
	assert.Equal(t, "green", f.sh(tests))
	f.repo.Git("rm", "src/util")
	f.repo.Commit("Delete a source", nil)
	f.prepare(workspace.Source{})
	assert.Equal(t, "red", f.sh(tests))
}

func TestAnIgnoredDatabaseDoesNotOutliveItsSchema(t *testing.T) {
	const tests = `test -f test.db || cp schema test.db; cmp -s schema test.db && echo green || echo red`
	f := open(t, gittest.Files{".gitignore": "test.db\n", "schema": "id"}, nil)
	f.prepare(workspace.Source{})
	assert.Equal(t, "green", f.sh(tests))
	f.repo.Commit("Add a column", gittest.Files{"schema": "id name"})
	f.prepare(workspace.Source{})
	assert.Equal(t, "green", f.sh(tests))
}

func TestNothingThatARunWroteSurvives(t *testing.T) {
	const state = `for top in . "$HOME" "$CARGO_HOME"; do (cd "$top"
		find . ! -path './.git/index' | sort | while read -r f; do ls -ld "$f" | cut -c1-10; echo "$f"; readlink "$f"; done
		find . -type f ! -path './.git/index' | sort | xargs cksum); done; git status --porcelain`
	f := open(t, gittest.Files{".gitignore": "deps/\nout\n", "src/a": "a\n", "edited": "1\n", "removed": ""}, setup(markRun+`
		mkdir -p deps/x deps/y deps/empty gen; echo x > deps/x/index; echo y > deps/y/index; ln -s x/index deps/link
		echo lock > gen/lock; echo made > src/made; echo 2 >> edited; rm removed; chmod 555 deps/y`))
	t.Cleanup(func() { _ = filetree.RemoveAll(f.Dir()) })
	f.prepare(workspace.Source{})
	want := f.sh(state)
	require.Contains(t, want, " M edited\n D removed")
	for _, harm := range []string{
		`touch out stray deps/x/new deps/empty/new src/new removed "$HOME/.rc" "$CARGO_HOME/config.toml"; mkdir -p a/b deps/.cache/c`,
		`echo '*' > src/.gitignore; touch .git/hooks/pre-commit; mkdir -p src/b/.git; chmod 500 src`,
		`for f in deps/x/index src/a; do cp -p $f t; echo z > $f; touch -r t $f; done; echo 3 > edited; echo > "$HOME/run"`,
		`chmod 755 deps/y; mv deps/x t; mv deps/y deps/x; mv t deps/y`,
		`chmod 600 src/a; chmod 755 deps/x/index; chmod 0 deps/x src`,
		`rm -rf deps/x src gen deps/link; ln -s "$HOME" deps/x; ln -s "$HOME" src; mkfifo gen; mkdir deps/link`,
		`git config user.name A; git config user.email a@example.com; git commit -qam Mine; git tag mine`,
		`chmod -R u+w .; rm -rf ./* .gitignore "$HOME"`,
	} {
		f.sh(harm)
		f.prepare(workspace.Source{})
		require.Equal(t, want, f.sh(state), harm)
	}
}

func TestAnUntouchedTreeIsCheckedOutAgainOnlyIfItMust(t *testing.T) {
	t.Parallel()
	o := operate(t, gittest.New(t, gittest.Files{"a": "1"}))
	written := func() time.Time {
		info, err := os.Stat(filepath.Join(o.project.CacheDir, workspace.Observe, "tree", ".git", "HEAD"))
		require.NoError(t, err)
		return info.ModTime()
	}
	o.sees("touch stray")
	first := written()
	assert.Equal(t, "a", o.sees("ls"))
	assert.Equal(t, first, written())

	head := o.repo.Commit("Add a file", gittest.Files{"b": "2"})
	assert.Equal(t, "12"+head, o.sees("cat a b; git rev-parse HEAD"))

	require.NoError(t, os.RemoveAll(filepath.Join(o.project.CacheDir, workspace.Observe, "git")))
	o.in(workspace.Observe, func(f fixture) {
		f.prepare(workspace.Source{})
		assert.Equal(t, "2", f.sh("git show HEAD:b"))
		assert.Empty(t, f.patch())
	})
}

func TestSetupRunsAgainWhenWhatItUsedChanges(t *testing.T) {
	needRecordedReads(t)
	f := open(t, gittest.Files{"go.mod": "1", "deps.sh": markRun + "; cat lib/version > built; ls plugins >> built", "lib/version": "1", "plugins/a": ""}, setup("sh ./deps.sh"))
	f.prepare(workspace.Source{})
	for _, c := range []struct {
		file  string
		again bool
	}{
		{"main.go", false}, {"lib/other", false}, {"plugins/a", false},
		{"go.mod", true}, {"lib/version", true}, {"plugins/new/b", true}, {"built", true}, {"lib/.gitattributes", true},
	} {
		f.repo.Commit("Edit", gittest.Files{c.file: "# " + c.file})
		assert.Equal(t, c.again, f.setsUp(workspace.Source{}), c.file)
	}
	assert.True(t, f.setsUp(workspace.Source{Owner: "another"}))
	require.NoError(t, os.RemoveAll(f.Dir()))
	f.prepare(workspace.Source{Owner: "another"})
	assert.Equal(t, "# lib/versiona\nnew", f.sh("cat built"))
}

func TestASetupThatAsksGitForTheCommitRunsForEach(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, setup("git rev-parse HEAD > version"))
	for range 2 {
		head := f.repo.Commit("Move on", nil)
		f.prepare(workspace.Source{})
		assert.Equal(t, head, f.sh("cat version"))
	}
}

func TestAReleaseIsSeenWithinAWeekOrOnRequest(t *testing.T) {
	registry := gittest.At(t, t.TempDir())
	f := open(t, gittest.Files{"a": ""}, func(c *config.Config) {
		c.Sandbox.ReadPaths = []string{registry.Dir}
		c.SetupCommand = `cp -n '` + registry.Path("latest") + `' "$PIP_CACHE_DIR"; mkdir -p .venv; cp -n "$PIP_CACHE_DIR/latest" .venv`
	})
	installs := func(release string, age time.Duration, src workspace.Source) string {
		registry.Write(gittest.Files{"latest": release})
		require.NoError(t, f.AgeSetup(age))
		f.prepare(src)
		return f.sh("cat .venv/latest")
	}
	const day = 24 * time.Hour
	assert.Equal(t, "1", installs("1", 0, workspace.Source{}))
	assert.Equal(t, "1", installs("2", 6*day, workspace.Source{}))
	assert.Equal(t, "2", installs("2", day, workspace.Source{}))
	assert.Equal(t, "3", installs("3", 0, workspace.Source{FreshSetup: true}))
}

func TestDeletedDownloadsAreFetchedAgain(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, setup(`echo module > "$GOMODCACHE/m"`))
	f.prepare(workspace.Source{})
	f.sh(`rm "$GOMODCACHE/m"`)
	f.prepare(workspace.Source{})
	assert.Equal(t, "module", f.sh(`cat "$GOMODCACHE/m"`))
}

func TestCachesThatAPatchCouldWriteServeNothingElse(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, nil)
	for _, next := range []workspace.Source{{}, {Patch: f.patchOf(gittest.Files{"a": "2\n"}), Untrusted: true}} {
		f.prepare(workspace.Source{Patch: f.patchOf(gittest.Files{"a": "1\n"}), Untrusted: true})
		f.sh(`touch "$GOCACHE/forged" "$PIP_CACHE_DIR/forged"`)
		f.prepare(next)
		assert.Empty(t, f.sh(`find "$GOCACHE" "$PIP_CACHE_DIR" -type f`))
	}
}

func TestAPatchIsTestedAsACommit(t *testing.T) {
	f := open(t, gittest.Files{"a": "old\n"}, nil)
	f.prepare(workspace.Source{Patch: f.patchOf(gittest.Files{"a": "new\n"})})
	assert.Equal(t, "new", f.sh("git status --porcelain; git show HEAD:a"))
}

func TestSetupBuildsAModelsPatchWithoutItsCredentials(t *testing.T) {
	needRecordedReads(t)
	f := open(t, gittest.Files{"src": "old\n", "other": ""}, func(c *config.Config) {
		c.SetupCommand, c.SetupEnv = `echo "$(cat src),$TOKEN" > built`, []string{"TOKEN"}
	})
	built := func(file string, approved bool) string {
		f.prepare(workspace.Source{Patch: f.patchOf(gittest.Files{file: "new\n"}), Untrusted: true, SetupOnPatch: approved})
		return f.sh("cat built")
	}
	assert.Equal(t, "old,value-of-TOKEN", built("other", false))
	assert.Equal(t, "new,", built("src", false))
	assert.Equal(t, "new,value-of-TOKEN", built("src", true))
}

func TestAPatchThatSetupCannotBuildOfflineSaysSo(t *testing.T) {
	f := open(t, gittest.Files{"src": "old\n"}, setup(`grep -q old src || { echo 'npm error code ENOTCACHED'; exit 1; }`))
	_, err := f.Prepare(t.Context(), workspace.Source{Commit: f.repo.Head(), Patch: f.patchOf(gittest.Files{"src": "new\n"}), Untrusted: true})
	var needs *workspace.NeedsNetwork
	require.ErrorAs(t, err, &needs)
	assert.Equal(t, []string{"src"}, needs.Files)
}

func TestIgnoredFilesStayWithTheirEditor(t *testing.T) {
	f := open(t, gittest.Files{".gitignore": "out\n"}, nil)
	f.prepare(workspace.Source{Owner: "a", Editing: true})
	f.sh("touch out stray")
	f.prepare(workspace.Source{Owner: "a", Editing: true})
	assert.Equal(t, "out", f.sh("ls"))
	f.prepare(workspace.Source{Owner: "b", Editing: true})
	assert.Empty(t, f.sh("ls"))
}

func TestWhatSetupLeavesServesAnEditorButIsNoChange(t *testing.T) {
	f := open(t, gittest.Files{"a": "a\n"}, setup("mkdir gen; echo lock > gen/lock; ln -s gen/lock link; echo touched >> a"))
	for range 2 {
		f.prepare(workspace.Source{Editing: true})
		assert.Equal(t, "lock\na", f.sh("cat link a"))
		assert.Empty(t, f.patch())
		f.sh("mkdir -p agent/safety; touch config.json agent/safety/HALT mine")
		assert.Equal(t, 1, strings.Count(string(f.patch()), "diff --git"))
	}
}
