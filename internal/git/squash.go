package git

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// maxCandidates is how many commits FindLanding tries as a squash or a cherry-pick.
	maxCandidates = 30
	// maxPathspecs keeps a command line short.
	maxPathspecs = 200
)

// Span is the change from Base to Head.
type Span struct{ Base, Head string }

// Squash makes one commit on onto that holds a change, unless they conflict.
// No branch moves and no worktree is touched.
func (r *Repo) Squash(ctx context.Context, change Span, onto, message string) (commit string, conflicts []string, err error) {
	author, err := r.Author(ctx)
	if err != nil {
		return "", nil, err
	}
	bench, discard, err := r.workbench(ctx)
	if err != nil {
		return "", nil, err
	}
	defer discard()
	bench.git = bench.git.withEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(r.commonDir, "objects"))
	tree, conflicts, err := r.applied(ctx, bench, change, onto)
	if err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	commit, err = r.commitTree(ctx, tree, []string{onto}, message, author, time.Now())
	return commit, nil, err
}

// Conflicts returns the files in which a change conflicts with onto. It writes
// nothing to the repository.
func (r *Repo) Conflicts(ctx context.Context, change Span, onto string) ([]string, error) {
	if onto == change.Base {
		return nil, nil
	}
	bench, discard, err := r.workbench(ctx)
	if err != nil {
		return nil, err
	}
	defer discard()
	_, conflicts, err := r.applied(ctx, bench, change, onto)
	return conflicts, err
}

// FindLanding returns the first-parent commit with which head gained a change,
// by merge, fast-forward, squash or cherry-pick, or "" if it has not. It writes
// nothing to the repository.
func (r *Repo) FindLanding(ctx context.Context, change Span, head string) (string, error) {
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
func (r *Repo) findCopy(ctx context.Context, change Span, head string) (string, error) {
	candidates, err := r.touching(ctx, change, head)
	if err != nil || len(candidates) == 0 {
		return "", err
	}
	bench, discard, err := r.workbench(ctx)
	if err != nil {
		return "", err
	}
	defer discard()
	for _, candidate := range candidates {
		commit, itsTree, _ := strings.Cut(candidate, " ")
		tree, conflicts, err := r.applied(ctx, bench, change, commit)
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
func (r *Repo) touching(ctx context.Context, change Span, head string) ([]string, error) {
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

// applied returns the tree of onto with a change merged in.
func (r *Repo) applied(ctx context.Context, bench history, change Span, onto string) (tree string, conflicts []string, err error) {
	if err := checkIDs(change.Base, change.Head, onto); err != nil {
		return "", nil, err
	}
	// A branch that has taken in later commits of onto brings only what is beyond them.
	fork, err := r.git.lookup(ctx, "merge-base", onto, change.Head)
	if err != nil {
		return "", nil, err
	}
	if fork != "" && fork != change.Base {
		later, err := r.IsAncestor(ctx, change.Base, fork)
		if err != nil {
			return "", nil, err
		}
		if later {
			change.Base = fork
		}
	}
	if onto == change.Base {
		tree, err = r.resolve(ctx, change.Head+"^{tree}")
		return tree, nil, err
	}
	return bench.mergeTrees(ctx, change.Base, onto, change.Head)
}

// workbench is a throwaway git dir that reads the repository's objects but none
// of its config, so a merge in it runs none of the operator's drivers.
func (r *Repo) workbench(ctx context.Context) (bench history, discard func(), err error) {
	dir, err := os.MkdirTemp("", "ooda-merge-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return history{}, nil, err
	}
	if err = initGitDir(ctx, dir); err == nil {
		err = os.WriteFile(filepath.Join(dir, "objects", "info", "alternates"), []byte(filepath.Join(r.commonDir, "objects")+"\n"), 0o600)
	}
	if err != nil {
		return history{}, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return history{privateRunner(dir)}, func() { _ = os.RemoveAll(dir) }, nil
}
