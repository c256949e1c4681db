package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/local"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
)

// operator is a clone under the local forge, whose slots are opened for one step at a time.
type operator struct {
	t       *testing.T
	repo    *gittest.Repo
	forge   forge.Forge
	project workspace.Options
}

func operate(t *testing.T, repo *gittest.Repo) operator {
	opened, err := git.Open(t.Context(), repo.Dir)
	require.NoError(t, err)
	o := operator{t, repo, local.New(opened, "main"), workspace.Options{Mask: strings.Clone, CacheDir: t.TempDir(), ProjectDir: repo.Dir, Config: config.Default()}}
	o.project.Remote, err = o.forge.Remote(t.Context())
	require.NoError(t, err)
	o.project.Config.Sandbox.Mode = sandbox.Probe(t.Context()).Strength.Mode()
	return o
}

func (o operator) in(slot string, use func(fixture)) {
	w, err := workspace.Open(o.t.Context(), o.project, slot)
	require.NoError(o.t, err)
	defer func() { require.NoError(o.t, w.Close()) }()
	use(fixture{w, o.t, o.repo})
}

// sees runs a script on the head.
func (o operator) sees(script string) (out string) {
	o.in(workspace.Observe, func(f fixture) {
		f.prepare(workspace.Source{})
		out = f.sh(script)
	})
	return out
}

func (o operator) problem() (problem string) {
	o.in(workspace.Observe, func(f fixture) {
		var err error
		problem, err = f.Prepare(o.t.Context(), workspace.Source{Commit: o.repo.Head()})
		require.NoError(o.t, err)
	})
	return problem
}

// propose edits in one slot, checks in another, and pushes from there.
func (o operator) propose(edit, check, want string) forge.Proposal {
	p := forge.Proposal{Branch: "auto/change", Base: o.repo.Head()}
	var patch []byte
	o.in(workspace.Write, func(f fixture) {
		f.prepare(workspace.Source{Editing: true})
		f.sh(edit)
		patch = f.patch()
	})
	o.in("verify", func(f fixture) {
		f.prepare(workspace.Source{Patch: patch})
		require.Equal(o.t, want, f.sh(check))
		var err error
		p.Head, err = f.Commit(o.t.Context(), git.CommitSpec{Base: p.Base, Patch: patch, Message: "Change"})
		require.NoError(o.t, err)
		pushed, err := f.Push(o.t.Context(), o.project.Remote, p.Head, p.Branch)
		require.NoError(o.t, err)
		require.True(o.t, pushed)
	})
	return p
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("needs %s", program)
	}
}

func TestLineEndsAreThoseOfAFreshClone(t *testing.T) {
	t.Parallel()
	o := operate(t, gittest.New(t, gittest.Files{"a.csv": "1\n2\n"}))
	assert.Equal(t, "1\n2", o.sees("cat a.csv"))
	o.repo.Commit("Ask for CRLF", gittest.Files{".gitattributes": "*.csv text eol=crlf\n"})
	assert.Equal(t, "1\r\n2", o.sees("cat a.csv; git status --porcelain"))
}

func lfsRepo(t *testing.T, files gittest.Files) *gittest.Repo {
	need(t, "git-lfs")
	repo := gittest.Empty(t)
	repo.Git("lfs", "install", "--local")
	repo.Git("lfs", "track", "*.bin")
	repo.Git("add", ".gitattributes")
	repo.Commit("Add data", files)
	return repo
}

func TestLFSFilesHaveTheirContent(t *testing.T) {
	t.Parallel()
	o := operate(t, lfsRepo(t, gittest.Files{"a.bin": "first\n", ".lfsconfig": "[lfs]\nurl = file:///elsewhere\n"}))
	assert.Equal(t, "first", o.sees("cat a.bin; git status --porcelain; echo edited > a.bin"))
	assert.Equal(t, "first", o.sees("cat a.bin"))

	p := o.propose("echo second > b.bin", "cat a.bin b.bin", "first\nsecond")
	assert.Contains(t, o.repo.Git("show", p.Head+":b.bin"), "oid sha256:")
	o.repo.Git("merge", p.Branch)
	assert.Equal(t, "second\n", o.repo.Read("b.bin"))
}

func TestMissingLFSContentIsNamed(t *testing.T) {
	t.Parallel()
	o := operate(t, lfsRepo(t, gittest.Files{"a.bin": "here\n"}))
	o.repo.Commit("Add a pointer", gittest.Files{"b.bin": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("1", 64) + "\nsize 5\n"})
	assert.Regexp(t, `^The content of the Git LFS file "b.bin" cannot be fetched`, o.problem())
}

func TestABloblessSparseCloneGivesEveryFile(t *testing.T) {
	t.Parallel()
	upstream := gittest.New(t, gittest.Files{"top": "old\n", "far/a": "old\n"})
	upstream.Commit("Second", gittest.Files{"top": "top\n", "far/a": "far\n"})
	upstream.Git("config", "uploadpack.allowFilter", "true")
	o := operate(t, upstream.Clone("--filter=blob:none", "--sparse"))
	o.repo.Commit("Not pushed", gittest.Files{"mine": "mine\n"})
	assert.Equal(t, "top\nfar\nmine\nold", o.sees("cat top far/a mine; git show HEAD~2:far/a"))

	p := o.propose("echo more >> far/a", "cat far/a", "far\nmore")
	landing, err := o.forge.Merge(t.Context(), p, forge.MergeOptions{Onto: p.Base, Title: "Change"})
	require.NoError(t, err)
	require.Equal(t, forge.Landed, landing.Outcome, landing.Reason)
	assert.Equal(t, "far\nmore", o.sees("cat far/a"))

	cut := operate(t, upstream.Clone("--filter=blob:none", "--sparse"))
	require.NoError(t, os.RemoveAll(upstream.Dir))
	assert.Contains(t, cut.problem(), "Your clone lacks files of commit")
}

func TestAShallowCloneHasAHistoryThatGitCanRead(t *testing.T) {
	t.Parallel()
	upstream := gittest.New(t, gittest.Files{"a": "1"})
	upstream.Commit("Second", gittest.Files{"a": "2"})
	assert.Equal(t, "Second", operate(t, upstream.Clone("--depth=1")).sees("git log --format=%s || echo broken"))
}

func TestPurgedHistoryIsGoneHereToo(t *testing.T) {
	t.Parallel()
	const everything = "git log --all -p; git cat-file --batch-all-objects --batch"
	for name, after := range map[string]gittest.Files{"reset": nil, "replaced": {"b": ""}} {
		t.Run(name, func(t *testing.T) {
			o := operate(t, gittest.New(t, gittest.Files{"a": ""}))
			o.repo.Commit("Add a file", gittest.Files{"private": "not for anyone"})
			o.repo.Git("tag", "-am", "Release", "v1")
			require.Contains(t, o.sees(everything), "not for anyone")
			o.repo.Git("reset", "--hard", "HEAD^")
			o.repo.Git("tag", "-d", "v1")
			o.repo.Git("reflog", "expire", "--expire=now", "--all")
			o.repo.Git("gc", "--prune=now")
			if after != nil {
				o.repo.Commit("Move on", after)
			}
			seen := o.sees(everything)
			assert.Contains(t, seen, "First commit")
			assert.NotContains(t, seen, "not for anyone")
		})
	}
}

func TestASubmoduleThatWasNotFetchedIsNamed(t *testing.T) {
	t.Parallel()
	lib, o := gittest.New(t, gittest.Files{"data": "1"}), operate(t, gittest.New(t, nil))
	o.repo.Git("submodule", "add", lib.Dir, "lib")
	o.repo.Commit("Add lib", nil)
	assert.Equal(t, "1", o.sees("git submodule --quiet update --init && cat lib/data; echo edited > lib/data"))
	assert.Equal(t, "1", o.sees("cat lib/data; git status --porcelain"))

	o.repo.Git("update-index", "--cacheinfo", "160000,"+lib.Commit("Bump", gittest.Files{"data": "2"})+",lib")
	o.repo.Commit("Bump lib", nil)
	assert.Contains(t, o.problem(), `the submodule "lib" cannot be fetched`)
	o.repo.Git("submodule", "update", "--init", "--recursive")
	assert.Equal(t, "2", o.sees("cat lib/data"))
}

func TestCommandsSeeOriginBranchAndTagsButNoCredential(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, gittest.Files{"a": ""})
	repo.Git("remote", "add", "origin", "https://pat:hunter2@forge.example/o/app.git")
	repo.Git("tag", "-am", "Release", "v1")
	assert.Equal(t, "https://forge.example/o/app.git\nmain\nv1",
		operate(t, repo).sees("git remote get-url origin; git branch --show-current; git describe origin/main; grep -r hunter2 .git"))
}

func TestSetupMayConfigureGitButNotOurs(t *testing.T) {
	need(t, "npm")
	ran := filepath.Join(t.TempDir(), "ran")
	hook := "#!/bin/sh\ntouch '" + ran + "'\n"
	f := open(t, gittest.Files{
		"package.json":   `{"scripts": {"prepare": "chmod +x .githooks/* && git config core.hooksPath .githooks && git config filter.x.clean .githooks/filter"}}`,
		".gitattributes": "a filter=x\n", "a": "", ".githooks/filter": hook, ".githooks/reference-transaction": hook, ".githooks/post-index-change": hook,
	}, setup("npm install --offline --no-package-lock --no-audit"))
	for range 2 {
		f.prepare(workspace.Source{})
		assert.Equal(t, ".githooks", f.sh("git config core.hooksPath; echo edited > a"))
		assert.Contains(t, string(f.patch()), "+edited")
	}
	assert.NoFileExists(t, ran)
}
