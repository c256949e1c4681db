package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Tree is the files of one commit, its submodules left out.
type Tree struct {
	git     runner
	entries map[string]entry
}

// Tree lists the files of a commit.
func (h history) Tree(ctx context.Context, commit string) (Tree, error) {
	if err := checkIDs(commit); err != nil {
		return Tree{}, err
	}
	entries, err := h.files(ctx, commit)
	t := Tree{git: h.git, entries: make(map[string]entry, len(entries))}
	for _, e := range entries {
		if e.mode != modeSubmodule {
			t.entries[e.path] = e
		}
	}
	return t, err
}

// Names returns the files' paths, sorted.
func (t Tree) Names() []string { return slices.Sorted(maps.Keys(t.entries)) }

// Read returns the contents of files, in one call of git. A link, and a file that a partial clone lacks, is empty.
func (t Tree) Read(ctx context.Context, names []string) ([]string, error) {
	var ids strings.Builder
	for _, name := range names {
		ids.WriteString(t.entries[name].id + "\n")
	}
	out, err := t.git.withInput([]byte(ids.String())).run(ctx, "cat-file", "--batch=%(objectsize)")
	if err != nil {
		return nil, err
	}
	texts, rest := make([]string, len(names)), string(out)
	for i, name := range names {
		var header string
		if header, rest, _ = strings.Cut(rest, "\n"); strings.HasSuffix(header, " missing") {
			continue
		}
		size, err := strconv.Atoi(header)
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git cat-file gave the unexpected record %q", header)
		}
		if t.entries[name].mode != modeSymlink {
			texts[i] = rest[:size]
		}
		rest = rest[size+1:]
	}
	return texts, nil
}
