package local_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/forgetest"
	"github.com/ooda/ooda/internal/forge/local"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
)

const branch = "auto/dev-cycle/c1"

func TestSuite(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T, repo *gittest.Repo) forgetest.Subject {
		return forgetest.Subject{
			Forge: open(t, repo.Dir),
			Repo:  repo,
			MergeByHand: func(p forge.Proposal) {
				repo.Git("merge", "--no-ff", p.Branch)
				repo.Git("branch", "--force", "main")
			},
			RejectByHand: func(p forge.Proposal) { repo.Git("branch", "-D", p.Branch) },
		}
	})
}

func open(t *testing.T, dir string) forge.Forge {
	t.Helper()
	repo, err := git.Open(t.Context(), dir)
	require.NoError(t, err)
	return local.New(repo, "main")
}

// desk is an operator's repository with main checked out and one open proposal,
// which edits app.txt and adds lib/new.txt.
type desk struct {
	*gittest.Repo
	t     *testing.T
	forge forge.Forge
	p     forge.Proposal
}

func newDesk(t *testing.T) *desk {
	return propose(t, gittest.New(t, gittest.Files{"app.txt": "broken\n", "notes.txt": "notes\n"}))
}

func propose(t *testing.T, repo *gittest.Repo) *desk {
	base := repo.Head()
	repo.Git("branch", branch)
	head := repo.CommitOn(branch, "Mend", gittest.Files{"app.txt": "mended\n", "lib/new.txt": "new\n"})
	return &desk{Repo: repo, t: t, forge: open(t, repo.Dir), p: forge.Proposal{Branch: branch, Base: base, Head: head}}
}

func (d *desk) merge() forge.MergeResult {
	d.t.Helper()
	result, err := d.forge.Merge(d.t.Context(), d.p, forge.MergeOptions{Onto: d.Branch("main"), Title: "Mend the app", Message: "Why.\n\nOoda-Change: auto/other"})
	require.NoError(d.t, err)
	return result
}

func (d *desk) mustLand() {
	d.t.Helper()
	result := d.merge()
	require.Equal(d.t, forge.Landed, result.Outcome, result.Reason)
	require.Equal(d.t, d.Branch("main"), result.Commit)
}

func (d *desk) status() forge.ProposalStatus {
	d.t.Helper()
	s, err := d.forge.Status(d.t.Context(), d.p)
	require.NoError(d.t, err)
	return s
}

func TestMergeKeepsUnrelatedWork(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Write(gittest.Files{"notes.txt": "draft\n", "staged.txt": "s\n", "loose.txt": "l\n"})
	d.Git("add", "staged.txt")
	d.Git("config", "branch.main.mergeOptions", "--squash")
	d.Git("config", "merge.autoStash", "true")
	before := d.Status()

	d.mustLand()
	require.Equal(t, before, d.Status())
	require.Equal(t, "mended\n", d.Read("app.txt"))
	require.Equal(t, "draft\n", d.Read("notes.txt"))
	require.Equal(t, d.p.Base, d.Git("log", "-1", "--format=%P"))
	require.Equal(t, "Ooda-Change: "+branch, d.Git("log", "-1", "--format=%(trailers)"))
	require.Empty(t, d.Branch(branch))
	require.Equal(t, forge.OursOnly, d.status().Checks.Verdict)
}

func TestMergeWaitsForTheOperator(t *testing.T) {
	t.Parallel()
	write := func(files gittest.Files) func(*desk) { return func(d *desk) { d.Write(files) } }
	for name, c := range map[string]struct {
		arrange func(*desk)
		reason  string
	}{
		"edit":        {write(gittest.Files{"app.txt": "mine\n"}), "app.txt"},
		"deletion":    {func(d *desk) { require.NoError(d.t, os.Remove(d.Path("app.txt"))) }, "app.txt"},
		"untracked":   {write(gittest.Files{"lib/new.txt": "mine\n"}), "lib/new.txt"},
		"ignored":     {write(gittest.Files{"lib/new.txt": "mine\n", ".git/info/exclude": "lib\n"}), "lib/new.txt"},
		"folder name": {write(gittest.Files{"lib": "mine\n", ".git/info/exclude": "lib\n"}), "lib"},
		"file name":   {write(gittest.Files{"lib/new.txt/x": "mine\n", ".git/info/exclude": "lib\n"}), "lib/new.txt"},
		"index lock":  {write(gittest.Files{".git/index.lock": ""}), "index.lock"},
		"branch lock": {write(gittest.Files{".git/refs/heads/main.lock": ""}), "lock"},
		"staged third version": {func(d *desk) {
			d.Write(gittest.Files{"app.txt": "mine\n"})
			d.Git("add", "app.txt")
			d.Write(gittest.Files{"app.txt": "mended\n"})
		}, "app.txt"},
		"hidden edit": {func(d *desk) {
			d.Git("update-index", "--assume-unchanged", "app.txt")
			d.Write(gittest.Files{"app.txt": "mine\n"})
		}, "app.txt"},
		"merge": {func(d *desk) {
			d.Git("branch", "side")
			d.CommitOn("side", "Side", gittest.Files{"side.txt": "s\n"})
			d.Git("merge", "--no-ff", "--no-commit", "side")
		}, "a merge"},
		"rebase": {func(d *desk) { _, _ = d.Try("rebase", "--root", "--exec", "false") }, "a rebase"},
		"filter": {func(d *desk) {
			d.Git("config", "filter.vault.smudge", "cat")
			d.Write(gittest.Files{".git/info/attributes": "app.txt filter=vault\n"})
		}, "vault"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			c.arrange(d)
			before := d.Git("status", "--porcelain", "--ignored", "-uall") + d.Git("diff", "HEAD")
			result := d.merge()
			require.Equal(t, forge.Blocked, result.Outcome)
			require.Contains(t, result.Reason, c.reason)
			require.Equal(t, d.p.Base, d.Branch("main"))
			require.Equal(t, before, d.Git("status", "--porcelain", "--ignored", "-uall")+d.Git("diff", "HEAD"))
			require.Equal(t, forge.Open, d.status().State)
		})
	}
}

func TestRepeatHealsAnInterruptedMerge(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*desk){
		"after one file":     func(d *desk) { d.Write(gittest.Files{"app.txt": "mended\n"}) },
		"after all files":    func(d *desk) { d.Write(gittest.Files{"app.txt": "mended\n", "lib/new.txt": "new\n"}) },
		"after the index":    func(d *desk) { d.Git("read-tree", "-m", "-u", "HEAD", branch) },
		"before the tidying": func(d *desk) { d.mustLand(); d.Git("branch", branch, d.p.Head) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			interrupt(d)
			d.mustLand()
			require.Empty(t, d.Status())
			require.Empty(t, d.Branch(branch))
			require.Equal(t, "2", d.Git("rev-list", "--count", "main"))
		})
	}
}

func TestMergeWhereverTheBranchIs(t *testing.T) {
	t.Parallel()
	t.Run("not checked out", func(t *testing.T) {
		d := newDesk(t)
		d.Git("switch", "-c", "feature")
		d.mustLand()
		require.Equal(t, "broken\n", d.Read("app.txt"))
		require.Empty(t, d.Status())
	})
	t.Run("in a linked worktree", func(t *testing.T) {
		d := newDesk(t)
		d.Git("switch", "-c", "feature")
		other := gittest.At(t, filepath.Join(t.TempDir(), "other"))
		d.Git("worktree", "add", other.Dir, "main")
		d.mustLand()
		require.Equal(t, "mended\n", other.Read("app.txt"))
		require.Empty(t, other.Status()+d.Status())
	})
	t.Run("from a linked worktree", func(t *testing.T) {
		d := newDesk(t)
		other := filepath.Join(t.TempDir(), "other")
		d.Git("worktree", "add", other)
		d.forge = open(t, other)
		d.mustLand()
		require.Equal(t, "mended\n", d.Read("app.txt"))
		require.Empty(t, d.Status())
	})
	t.Run("only on origin", func(t *testing.T) {
		d := propose(t, newDesk(t).Clone())
		d.Git("switch", "-c", "feature")
		d.Git("branch", "-D", "main")
		result, err := d.forge.Merge(t.Context(), d.p, forge.MergeOptions{Onto: d.p.Base})
		require.NoError(t, err)
		require.Equal(t, forge.MergeResult{Outcome: forge.Landed, Commit: d.Branch("main")}, result)
	})
	t.Run("shallow and moved", func(t *testing.T) {
		origin := newDesk(t)
		origin.Commit("Second", nil)
		d := propose(t, origin.Clone("--depth=1"))
		d.Commit("Notes", gittest.Files{"notes.txt": "more\n"})
		d.mustLand()
		require.Empty(t, d.Status())
		d.Git("fsck", "--strict")
	})
}

func TestMergeRunsNothingOfTheOperators(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Commit("Notes", gittest.Files{"notes.txt": "more\n"})
	ran := filepath.Join(t.TempDir(), "ran")
	d.Write(gittest.Files{".git/info/attributes": "notes.txt filter=spy\n* merge=spy\n", ".git/hooks/README": "", "notes.txt": "more\n"})
	for _, hook := range []string{"post-merge", "reference-transaction", "post-index-change"} {
		require.NoError(t, os.WriteFile(d.Path(".git/hooks/"+hook), []byte("#!/bin/sh\ntouch '"+ran+"'\n"), 0o755))
	}
	for _, key := range []string{"filter.spy.clean", "merge.spy.driver", "core.fsmonitor"} {
		d.Git("config", key, "touch '"+ran+"'; false")
	}
	d.Git("config", "filter.spy.required", "true")
	d.mustLand()
	require.NoFileExists(t, ran)
}

func TestLookSeesMergesByHand(t *testing.T) {
	t.Parallel()
	moveOn := func(d *desk) { d.Commit("Notes", gittest.Files{"notes.txt": "more\n"}) }
	squash := func(d *desk) { d.Git("merge", "--squash", branch); d.Commit("Squashed", nil) }
	for name, merge := range map[string]func(*desk){
		"fast-forward": func(d *desk) { d.Git("merge", "--ff-only", branch) },
		"merge":        func(d *desk) { moveOn(d); d.Git("merge", branch) },
		"squash":       func(d *desk) { moveOn(d); squash(d) },
		"cherry-pick":  func(d *desk) { moveOn(d); d.Git("cherry-pick", branch) },
		"extended":     func(d *desk) { d.CommitOn(branch, "More", gittest.Files{"more.txt": "m\n"}); squash(d) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			merge(d)
			merged := d.Head()
			require.Equal(t, merged, d.status().MergeCommit)

			d.Git("branch", "-D", branch)
			d.Commit("Rework", gittest.Files{"app.txt": "reworked\n"})
			s := d.status()
			require.Equal(t, forge.Merged, s.State)
			require.Equal(t, merged, s.MergeCommit)
			require.Equal(t, "Pat", s.By)
		})
	}
}

func TestPartOfAChangeIsNoMerge(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Commit("Half", gittest.Files{"app.txt": "mended\n"})
	require.Equal(t, forge.Open, d.status().State)
	d.Git("branch", "--force", branch, d.p.Base)
	require.Equal(t, forge.Open, d.status().State)
	d.Git("branch", "-D", branch)
	require.Equal(t, forge.Closed, d.status().State)
	d.Git("reflog", "expire", "--expire=now", "--all")
	d.Git("gc", "--prune=now")
	require.Equal(t, forge.Closed, d.status().State)
}

func TestConflictIsReportedWithoutWriting(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	head := d.Commit("Other fix", gittest.Files{"app.txt": "otherwise\n"})
	objects := d.Git("count-objects")
	require.True(t, d.status().Conflict)
	require.Equal(t, objects, d.Git("count-objects"))
	require.Equal(t, forge.Moved, d.merge().Outcome)
	require.Equal(t, head, d.Head())
}

func TestCheckedOutBranchIsKept(t *testing.T) {
	t.Parallel()
	closed, merged := newDesk(t), newDesk(t)
	closed.Git("worktree", "add", filepath.Join(t.TempDir(), "review"), branch)
	require.NoError(t, closed.forge.Close(t.Context(), closed.p, ""))
	require.Equal(t, closed.p.Head, closed.Branch(branch))
	require.Equal(t, forge.Closed, closed.status().State)

	merged.Git("switch", branch)
	merged.mustLand()
	require.Equal(t, merged.p.Head, merged.Branch(branch))

	require.Error(t, merged.forge.Close(t.Context(), forge.Proposal{Branch: "main", Head: merged.Branch("main")}, ""))
}

func TestDriftFromOriginIsTold(t *testing.T) {
	t.Parallel()
	origin := gittest.New(t, gittest.Files{"app.txt": "x\n"})
	drift := func(repo *gittest.Repo) string {
		told, err := open(t, repo.Dir).(forge.DriftReporter).Drift(t.Context())
		require.NoError(t, err)
		return told
	}
	clone := origin.Clone()
	require.Empty(t, drift(origin))
	require.Empty(t, drift(clone))
	clone.Commit("Ours", nil)
	require.Contains(t, drift(clone), "it is 1 commit ahead. To watch origin")
	origin.Commit("Theirs", nil)
	require.Contains(t, drift(clone), "have not been fetched")
	clone.Git("fetch", "--quiet")
	require.NoError(t, os.RemoveAll(origin.Dir))
	require.Contains(t, drift(clone), "1 commit ahead and 1 commit behind")
}

func TestAProposalLandsOnAnotherBranchOnlyOnceItsOwnIsGone(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.Git("branch", "release")
	repo, err := git.Open(t.Context(), d.Dir)
	require.NoError(t, err)
	d.p, err = local.New(repo, "release").Propose(t.Context(), forge.Draft{Branch: branch, Base: d.p.Base, Head: d.p.Head})
	require.NoError(t, err)

	result := d.merge()
	require.Equal(t, forge.Blocked, result.Outcome)
	require.Contains(t, result.Reason, "proposed for release")
	require.Equal(t, d.p.Base, d.Branch("main"))

	d.Git("branch", "-D", "release")
	d.mustLand()
}
