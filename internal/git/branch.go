package git

import (
	"context"
	"regexp"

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
