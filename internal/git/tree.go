package git

import (
	"bytes"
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
	ids := make([]string, len(names))
	for i, name := range names {
		if e := t.entries[name]; e.mode != modeSymlink {
			ids[i] = e.id
		}
	}
	blobs, err := t.git.blobs(ctx, ids)
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = blobs[id]
	}
	return texts, err
}

// blobs returns the content of those objects that are there, by id.
func (r runner) blobs(ctx context.Context, ids []string) (map[string]string, error) {
	out, err := r.withInput([]byte(strings.Join(ids, "\n"))).run(ctx, "cat-file", "--batch=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	blobs := map[string]string{}
	for rest := string(out); rest != ""; {
		var header string
		if header, rest, _ = strings.Cut(rest, "\n"); strings.HasSuffix(header, " missing") {
			continue
		}
		id, number, _ := strings.Cut(header, " ")
		size, err := strconv.Atoi(number)
		if err != nil || size >= len(rest) {
			return nil, fmt.Errorf("git cat-file gave the unexpected record %q", header)
		}
		blobs[id], rest = rest[:size], rest[size+1:]
	}
	return blobs, nil
}

// Paths lists a commit's files, links and submodules.
func (h history) Paths(ctx context.Context, commit string) ([]string, error) {
	if err := checkIDs(commit); err != nil {
		return nil, err
	}
	return h.git.records(ctx, "ls-tree", "-r", "-z", "--name-only", commit)
}

// Contains reports whether a file of a commit has text in it. Of several lines
// it looks for the longest. The text may be a secret, so it is no argument of git's.
func (h history) Contains(ctx context.Context, commit, text string) (bool, error) {
	if err := checkIDs(commit); err != nil {
		return false, err
	}
	longest := slices.MaxFunc(strings.Split(text, "\n"), func(a, b string) int { return len(a) - len(b) })
	input := bytes.TrimSpace([]byte(longest))
	return h.git.withInput(input).ask(ctx, "grep", "--quiet", "--fixed-strings", "--no-textconv", "-f", "-", commit, "--")
}

// TextFile is a file of a commit. ID names its content.
type TextFile struct{ ID, Path, Text string }

// EachText visits a commit's text files of up to 1 MiB, but for those whose ID is skipped.
func (h history) EachText(ctx context.Context, commit string, skip func(id string) bool, visit func(TextFile)) error {
	const maxBytes, batch = 1 << 20, 128 // together under maxOutput
	if err := checkIDs(commit); err != nil {
		return err
	}
	entries, err := h.files(ctx, commit)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !strings.HasPrefix(e.mode, "100") || skip(e.id) })
	for some := range slices.Chunk(entries, batch) {
		limits := map[string]int{}
		for _, e := range some {
			limits[e.id] = maxBytes
		}
		blobs, err := h.readBlobs(ctx, limits)
		if err != nil {
			return fmt.Errorf("read the files of %.12s: %w", commit, err)
		}
		for _, e := range some {
			if err := ctx.Err(); err != nil {
				return err
			}
			if text, ok := blobs[e.id]; ok && !strings.Contains(text, "\x00") {
				visit(TextFile{ID: e.id, Path: e.path, Text: text})
			}
		}
	}
	return nil
}
