package git

import (
	"context"
	"os"
	"path/filepath"
)

// scratch returns a runner with an index that holds tree and an empty work tree,
// both its own, and a function that removes them. The git dir must be private.
func (h history) scratch(ctx context.Context, tree string) (git runner, discard func(), err error) {
	parent := filepath.Join(h.git.gitDir, scratchFolder)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return runner{}, nil, err
	}
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		return runner{}, nil, err
	}
	discard = func() { _ = os.RemoveAll(dir) }
	git = h.git.withEnv("GIT_INDEX_FILE=" + filepath.Join(dir, "index"))
	git.workTree = filepath.Join(dir, "tree")
	if err = os.Mkdir(git.workTree, 0o700); err == nil {
		err = git.do(ctx, "read-tree", tree)
	}
	if err != nil {
		discard()
		return runner{}, nil, err
	}
	return git, discard, nil
}

// updateIndex needs --stdin or --index-info as its last flag.
func updateIndex(ctx context.Context, git runner, lines []string, flags ...string) error {
	_, err := git.feed(ctx, lines, append([]string{"update-index", "-z"}, flags...)...)
	return err
}
