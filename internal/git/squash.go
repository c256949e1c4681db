package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// CommitRange is the change from Base to Head.
type CommitRange struct{ Base, Head string }

// Squash makes one commit on onto that holds a change, unless they conflict.
// No branch moves and no worktree is touched.
func (r *Repo) Squash(ctx context.Context, change CommitRange, onto, message string, by Committer) (commit string, conflicts []string, err error) {
	temp, discard, err := r.tempGitDir(ctx)
	if err != nil {
		return "", nil, err
	}
	defer discard()
	temp.git = temp.git.withEnv("GIT_OBJECT_DIRECTORY=" + filepath.Join(r.commonDir, "objects"))
	tree, conflicts, err := r.applied(ctx, temp, change, onto)
	if err != nil || len(conflicts) > 0 {
		return "", conflicts, err
	}
	commit, err = temp.commitTree(ctx, tree, []string{onto}, message, by, time.Now())
	return commit, nil, err
}

// Conflicts returns the files in which a change conflicts with onto. It writes
// nothing to the repository.
func (r *Repo) Conflicts(ctx context.Context, change CommitRange, onto string) ([]string, error) {
	if onto == change.Base {
		return nil, nil
	}
	temp, discard, err := r.tempGitDir(ctx)
	if err != nil {
		return nil, err
	}
	defer discard()
	_, conflicts, err := r.applied(ctx, temp, change, onto)
	return conflicts, err
}

// applied returns the tree of onto with a change merged in.
func (r *Repo) applied(ctx context.Context, temp history, change CommitRange, onto string) (tree string, conflicts []string, err error) {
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
		tree, err = r.TreeID(ctx, change.Head)
		return tree, nil, err
	}
	return temp.mergeTrees(ctx, change.Base, onto, change.Head)
}

// tempGitDir makes a throwaway git dir that reads the repository's objects but none
// of its config, so a merge in it runs none of the operator's drivers.
func (r *Repo) tempGitDir(ctx context.Context) (temp history, discard func(), err error) {
	if temp, discard, err = emptyGitDir(ctx); err != nil {
		return history{}, nil, err
	}
	alternates := filepath.Join(temp.git.gitDir, "objects", "info", "alternates")
	if err := os.WriteFile(alternates, []byte(filepath.Join(r.commonDir, "objects")+"\n"), 0o600); err != nil {
		discard()
		return history{}, nil, err
	}
	return temp, discard, nil
}

// emptyGitDir makes a throwaway git dir.
func emptyGitDir(ctx context.Context) (temp history, discard func(), err error) {
	dir, err := os.MkdirTemp("", "ooda-git-")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return history{}, nil, err
	}
	if err := initGitDir(ctx, dir); err != nil {
		return history{}, nil, errors.Join(err, os.RemoveAll(dir))
	}
	return history{privateRunner(dir)}, func() { _ = os.RemoveAll(dir) }, nil
}
