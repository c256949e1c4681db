package git

import (
	"context"
	"strings"

	"github.com/ooda/ooda/internal/fault"
)

// DefaultBranch names the branch that changes are made for: override if it is
// set, else origin's HEAD, else the one that has been watched, else main or master,
// else the branch that was checked out when the question was first asked.
func (r *Repo) DefaultBranch(ctx context.Context, override string) (string, error) {
	if override != "" {
		return override, checkBranch(override)
	}
	const originPrefix = "refs/remotes/origin/"
	watched, names := r.recall(watchedBranch), []string{"main", "master"}
	if watched != "" {
		names = []string{watched}
	}
	args := []string{"for-each-ref", "--format=%(refname) %(symref)", originPrefix + "HEAD"}
	for _, name := range names {
		args = append(args, branchPrefix+name, originPrefix+name)
	}
	listed, err := r.git.line(ctx, args...)
	if err != nil {
		return "", err
	}
	found := map[string]bool{}
	for line := range strings.SplitSeq(listed, "\n") {
		ref, target, _ := strings.Cut(line, " ")
		if name, ok := strings.CutPrefix(target, originPrefix); ok && ref == originPrefix+"HEAD" { // not listed if its branch is gone
			return name, checkBranch(name)
		}
		found[ref] = true
	}
	for _, name := range names {
		if found[branchPrefix+name] || found[originPrefix+name] {
			return name, nil
		}
	}
	if watched != "" { // any other may be somebody's work in progress
		return "", fault.Finalf("the branch %s, which ooda has been watching, is gone: bring it back, or set default_branch to the one that takes its place", watched)
	}
	return r.adoptCurrentBranch(ctx)
}

func (r *Repo) adoptCurrentBranch(ctx context.Context) (string, error) {
	current, err := r.git.lookup(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return "", err
	}
	name := strings.TrimPrefix(current, branchPrefix)
	head, err := r.localOrOriginHead(ctx, name)
	if err != nil {
		return "", err
	}
	if head == "" {
		return "", fault.Finalf("cannot tell the default branch of %s, since no branch with commits is checked out: run `git switch -c main`, or switch to the default branch", r.Root())
	}
	r.Watch(name)
	return name, nil
}

const watchedBranch = "default-branch"

// Watch records the branch that is being watched, so that no other takes its place unasked.
func (r *Repo) Watch(branch string) {
	if r.recall(watchedBranch) != branch {
		r.remember(watchedBranch, branch)
	}
}

// DefaultHead returns the head of the default branch, which a clone of another
// branch knows only as origin's.
func (r *Repo) DefaultHead(ctx context.Context, name string) (string, error) {
	head, err := r.localOrOriginHead(ctx, name)
	if err == nil && head == "" {
		err = fault.Finalf("%s has no branch %q: create it, or correct the default branch in the config", r.Root(), name)
	}
	return head, err
}

// OpenDefault opens the repository in dir, and returns its DefaultBranch and that branch's head.
func OpenDefault(ctx context.Context, dir, override string) (repo *Repo, branch, head string, err error) {
	repo, err = Open(ctx, dir)
	if err == nil {
		branch, err = repo.DefaultBranch(ctx, override)
	}
	if err == nil {
		head, err = repo.DefaultHead(ctx, branch)
	}
	return repo, branch, head, err
}

func (r *Repo) localOrOriginHead(ctx context.Context, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	if head, err := r.BranchHead(ctx, name); err != nil || head != "" {
		return head, err
	}
	return r.resolve(ctx, "refs/remotes/origin/"+name)
}
