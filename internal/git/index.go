package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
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

// indexEntry is a path in an index. In a conflict, stage 1 is the base, 2 ours and 3 theirs.
type indexEntry struct {
	entry
	stage string
}

func unmergedEntries(ctx context.Context, git runner) ([]indexEntry, error) {
	records, err := git.records(ctx, "ls-files", "-z", "--unmerged")
	entries := make([]indexEntry, 0, len(records))
	for _, record := range records {
		meta, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(meta); len(fields) == 3 {
			entries = append(entries, indexEntry{entry{mode: fields[0], id: fields[1], path: path}, fields[2]})
		}
	}
	return entries, err
}

func updateIndex(ctx context.Context, git runner, names []string, flags ...string) error {
	if len(names) == 0 {
		return nil
	}
	args := append([]string{"update-index"}, flags...)
	return git.withNames(names).do(ctx, append(args, "-z", "--stdin")...)
}
