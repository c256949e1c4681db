package git

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

const (
	branchPrefix = "refs/heads/"
	closedPrefix = "refs/ooda/closed/"
)

// badBranch matches what git-check-ref-format(1) forbids.
var badBranch = regexp.MustCompile(`^$|^@$|^[-/.]|[/.]$|[\x00-\x20\x7f~^:?*\[\\]|\.\.|//|/\.|@\{|\.lock(/|$)`)

func checkBranch(name string) error {
	if badBranch.MatchString(name) {
		return fault.Finalf("%q is not a name that git allows for a branch", name)
	}
	return nil
}

// BranchHead returns the commit at a local branch, or "" if there is no such branch.
func (r *Repo) BranchHead(ctx context.Context, branch string) (string, error) {
	if err := checkBranch(branch); err != nil {
		return "", err
	}
	return r.resolve(ctx, branchPrefix+branch)
}

// DeleteBranch removes a branch, unless it has left the commit at or a worktree
// is using it. It reports whether the branch is gone.
func (r *Repo) DeleteBranch(ctx context.Context, branch, at string) (gone bool, err error) {
	head, err := r.BranchHead(ctx, branch)
	if err != nil || head == "" || head != at {
		return err == nil && head == "", err
	}
	users, err := r.worktreesOn(ctx, branch)
	if err != nil || len(users) > 0 {
		return false, err
	}
	err = r.git.do(ctx, "update-ref", "--no-deref", "-d", branchPrefix+branch, at)
	return err == nil, err
}

// MarkClosed records that a branch which has to stay proposes nothing any more.
func (r *Repo) MarkClosed(ctx context.Context, branch string) error {
	if err := checkBranch(branch); err != nil {
		return err
	}
	return r.git.do(ctx, "update-ref", closedPrefix+branch, branchPrefix+branch)
}

// MarkedClosed reports whether MarkClosed was called for a branch.
func (r *Repo) MarkedClosed(ctx context.Context, branch string) (bool, error) {
	if err := checkBranch(branch); err != nil {
		return false, err
	}
	id, err := r.resolve(ctx, closedPrefix+branch)
	return id != "", err
}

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
		if git.gitDir, git.workTree = gitDir, dir; !filepath.IsAbs(dir) {
			git.workTree = filepath.Join(gitDir, dir)
		}
		return worktree{history{git}}
	}
	var all []worktree
	if r.git.gitDir == r.commonDir {
		all = append(all, at(r.commonDir, r.Root()))
	} else {
		main := at(r.commonDir, r.Root())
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
func (w worktree) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.git.gitDir, name))
	return strings.TrimSpace(string(data))
}
