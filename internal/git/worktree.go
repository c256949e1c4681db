package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// worktree is one of the operator's working trees.
type worktree struct{ history }

func (w worktree) dir() string { return w.git.workTree }

// worktreesOn finds the worktrees that have a branch checked out, or will
// return to it after a rebase or a bisection.
func (r *Repo) worktreesOn(ctx context.Context, branch string) ([]worktree, error) {
	all, err := r.worktrees(ctx)
	if err != nil {
		return nil, err
	}
	var users []worktree
	for _, w := range all {
		git := w.git
		git.workTree = r.Root() // its own folder may be on a drive that is not mounted
		head, err := git.lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
		if err != nil {
			return nil, err
		}
		head = cmp.Or(head, w.read("rebase-merge/head-name"), w.read("rebase-apply/head-name"), branchPrefix+w.read("BISECT_START"))
		if head == branchPrefix+branch {
			users = append(users, w)
		}
	}
	return users, nil
}

// worktrees reads the layout of gitrepository-layout(5), since `git worktree
// list` names no git dirs and misplaces the main worktree of a submodule.
func (r *Repo) worktrees(ctx context.Context) ([]worktree, error) {
	at := func(gitDir, dir string) worktree {
		git := r.git
		git.gitDir, git.workTree = gitDir, dir
		if !filepath.IsAbs(dir) {
			git.workTree = filepath.Join(gitDir, dir)
		}
		return worktree{history{git}}
	}
	var all []worktree
	if main := at(r.commonDir, r.Root()); r.git.gitDir == r.commonDir {
		all = append(all, main)
	} else {
		bare, bareErr := main.git.lookup(ctx, "config", "--type=bool", "--get", "core.bare")
		dir, dirErr := main.git.lookup(ctx, "config", "--get", "core.worktree")
		if err := cmp.Or(bareErr, dirErr); err != nil {
			return nil, err
		}
		if bare != "true" {
			all = append(all, at(r.commonDir, cmp.Or(dir, "..")))
		}
	}
	linked, err := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, d := range linked {
		gitDir := filepath.Join(r.commonDir, "worktrees", d.Name())
		link := at(gitDir, "").read("gitdir")
		w := at(gitDir, filepath.Dir(link))
		if link != "" && (exists(filepath.Join(w.dir(), ".git")) || w.has("locked")) {
			all = append(all, w)
		}
	}
	return all, nil
}

func (w worktree) has(name string) bool { return exists(filepath.Join(w.git.gitDir, name)) }

// read returns a file of the git dir, or "" if there is none.
func (w worktree) read(name string) string { return readTrimmed(filepath.Join(w.git.gitDir, name)) }
