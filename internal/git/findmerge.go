package git

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

const (
	// maxCandidates is how many commits FindMergeCommit tries as a squash or a cherry-pick.
	maxCandidates = 30
	// maxPathspecs keeps a command line short.
	maxPathspecs = 200
)

// FindMergeCommit returns the first-parent commit with which head gained a change,
// by merge, fast-forward, squash or cherry-pick, or "" if it has not. It writes
// nothing to the repository.
func (r *Repo) FindMergeCommit(ctx context.Context, change CommitRange, head string) (string, error) {
	if err := checkIDs(change.Base, change.Head, head); err != nil || head == change.Base {
		return "", err
	}
	for _, commit := range []string{change.Base, change.Head} {
		if id, err := r.resolve(ctx, commit+"^{commit}"); id == "" { // collected since its branch was deleted
			return "", err
		}
	}
	merged, err := r.IsAncestor(ctx, change.Head, head)
	if err != nil {
		return "", err
	}
	if merged {
		return r.findMerge(ctx, change.Head, head)
	}
	return r.findCopy(ctx, change, head)
}

// findMerge returns the oldest first-parent commit of head that has tip.
func (r *Repo) findMerge(ctx context.Context, tip, head string) (string, error) {
	line, lineErr := r.git.line(ctx, "rev-list", "--first-parent", head, "^"+tip, "--")
	above, aboveErr := r.git.line(ctx, "rev-list", "--ancestry-path", head, "^"+tip, "--")
	if err := cmp.Or(lineErr, aboveErr); err != nil {
		return "", err
	}
	for _, commit := range slices.Backward(strings.Fields(line)) {
		if !strings.Contains(above, commit) {
			continue
		}
		if parent, err := r.resolve(ctx, commit+"^1"); parent != tip {
			return commit, err
		}
		break
	}
	return tip, nil // a fast-forward
}

// findCopy returns the oldest commit to which applying the change adds nothing.
// Asking each commit, and not just head, sees past later edits of the same lines.
func (r *Repo) findCopy(ctx context.Context, change CommitRange, head string) (string, error) {
	candidates, err := r.touching(ctx, change, head)
	if err != nil || len(candidates) == 0 {
		return "", err
	}
	temp, discard, err := r.tempGitDir(ctx)
	if err != nil {
		return "", err
	}
	defer discard()
	for _, candidate := range candidates {
		commit, itsTree, _ := strings.Cut(candidate, " ")
		tree, conflicts, err := r.applied(ctx, temp, change, commit)
		if err != nil {
			return "", err
		}
		if len(conflicts) == 0 && tree == itsTree {
			return commit, nil
		}
	}
	return "", nil
}

// touching lists, as "commit tree" and oldest first, the latest commits that
// touch the files of a change.
func (r *Repo) touching(ctx context.Context, change CommitRange, head string) ([]string, error) {
	deltas, err := r.deltas(ctx, change.Base, change.Head, "--no-renames")
	if err != nil || len(deltas) == 0 {
		return nil, err
	}
	args := []string{"log", "-z", "--first-parent", "--reverse", "--format=%H %T", head, "^" + change.Head, "--"}
	if len(deltas) <= maxPathspecs {
		for _, d := range deltas {
			args = append(args, d.new.path)
		}
	}
	commits, err := r.git.withConfig("log.follow=false").records(ctx, args...)
	return commits[max(0, len(commits)-maxCandidates):], err
}
