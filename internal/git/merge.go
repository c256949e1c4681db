package git

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Rebase carries a patch from one fetched commit to another by a three-way
// merge. Where lines conflict, the new patch holds conflict markers. An empty
// patch with no conflicts means that newBase already has the change.
func (c *Checkout) Rebase(ctx context.Context, oldBase string, patch []byte, newBase string) (newPatch []byte, conflicts []string, err error) {
	if err := checkIDs(newBase); err != nil {
		return nil, nil, err
	}
	changed, err := c.patchedTree(ctx, oldBase, patch)
	if err != nil {
		return nil, nil, err
	}
	tree, conflicts, err := c.mergeTrees(ctx, oldBase, newBase, changed)
	if err != nil {
		return nil, nil, err
	}
	newPatch, err = c.PatchBetween(ctx, newBase, tree)
	return newPatch, conflicts, err
}

// Revert returns the patch against onto that undoes what some of its commits
// brought to their first parents, newest first. Conflicts are as for Rebase.
func (c *Checkout) Revert(ctx context.Context, onto string, merges []string) (patch []byte, conflicts []string, err error) {
	if err := cmp.Or(checkIDs(onto), checkIDs(merges...)); err != nil {
		return nil, nil, err
	}
	if merges, err = c.newestFirst(ctx, onto, merges); err != nil {
		return nil, nil, err
	}
	tree := onto
	for _, merge := range merges {
		var found []string
		if tree, found, err = c.mergeTrees(ctx, merge, tree, merge+"^1"); err != nil {
			return nil, nil, fmt.Errorf("revert %.12s: %w", merge, err)
		}
		conflicts = append(conflicts, found...)
	}
	slices.Sort(conflicts)
	patch, err = c.PatchBetween(ctx, onto, tree)
	return patch, slices.Compact(conflicts), err
}

// newestFirst orders commits by how many have followed them, since dates can tie or lie.
func (h history) newestFirst(ctx context.Context, head string, commits []string) ([]string, error) {
	since := make(map[string]int, len(commits))
	for _, commit := range commits {
		count, err := h.git.line(ctx, "rev-list", "--count", head, "^"+commit, "--")
		if err == nil {
			since[commit], err = strconv.Atoi(count)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.SortedStableFunc(slices.Values(commits), func(a, b string) int { return since[a] - since[b] }), nil
}

// mergeTrees applies the change from base to theirs on ours. The git dir must be
// private. Git before 2.38 merges only in a work tree, but an empty one will do.
func (h history) mergeTrees(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	git, discard, err := h.scratch(ctx, ours)
	if err != nil {
		return "", nil, err
	}
	defer discard()
	// The variables label the conflict markers.
	mergeErr := git.withEnv("GITHEAD_"+ours+"=upstream", "GITHEAD_"+theirs+"=change").
		withConfig("merge.directoryRenames=false").do(ctx, "merge-recursive", base, "--", ours, theirs)
	if saidNo(mergeErr) {
		if conflicts, err = stageConflicts(ctx, git); err != nil {
			return "", nil, err
		}
	}
	if mergeErr != nil && len(conflicts) == 0 {
		return "", nil, mergeErr
	}
	tree, err = git.line(ctx, "write-tree")
	return tree, conflicts, err
}

// stageConflicts stages each unmerged path as the merge wrote it, markers and all. One
// that it did not write stays as our side has it.
func stageConflicts(ctx context.Context, git runner) (conflicts []string, err error) {
	unmerged, err := git.records(ctx, "ls-files", "-z", "--unmerged")
	if err != nil {
		return nil, err
	}
	var written, ours []string
	for _, record := range unmerged { // "mode id stage\tpath", where stage 2 is our side
		meta, path, _ := strings.Cut(record, "\t")
		conflicts = append(conflicts, path)
		if file := filepath.Join(git.workTree, path); exists(file) && !isFolder(file) {
			written = append(written, path)
		} else if modeAndID, ok := strings.CutSuffix(meta, " 2"); ok {
			ours = append(ours, modeAndID+"\t"+path)
		}
	}
	conflicts = slices.Compact(conflicts)
	if err := updateIndex(ctx, git, conflicts, "--force-remove", "--stdin"); err != nil {
		return nil, err
	}
	if err := updateIndex(ctx, git, ours, "--add", "--replace", "--index-info"); err != nil {
		return nil, err
	}
	return conflicts, updateIndex(ctx, git, slices.Compact(written), "--add", "--replace", "--stdin")
}
