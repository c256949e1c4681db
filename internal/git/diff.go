package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/internal/fault"
)

const (
	maxDiffBytes = 4 * maxPatchBytes
	findRenames  = "--find-renames"
)

// readableRun is text inside a binary file that is long enough to be a credential.
var readableRun = regexp.MustCompile(`[\x20-\x7e]{8,}`)

// Diff describes how head differs from base, file by file. Only its content
// makes a file binary. A binary file counts no lines, but its AddedLines hold
// the readable text in it, so that one NUL byte cannot hide a secret.
func (c *Checkout) Diff(ctx context.Context, base, head string) ([]diff.File, error) {
	if err := checkIDs(base, head); err != nil {
		return nil, err
	}
	deltas, err := c.deltas(ctx, base, head, findRenames)
	if err != nil || len(deltas) == 0 {
		return nil, err
	}
	changes, err := c.describe(ctx, base, head, deltas)
	if errors.Is(err, errTooLarge) {
		return nil, fault.Finalf("the difference from %.12s to %.12s is too large to judge: make the change smaller", base, head)
	}
	return changes, err
}

func (c *Checkout) describe(ctx context.Context, base, head string, deltas []delta) ([]diff.File, error) {
	text, err := c.git.withLimit(maxDiffBytes).run(ctx, "diff-tree", "-r", "--patch", "--unified=0", findRenames,
		"--no-ext-diff", "--no-textconv", "--ignore-submodules=none", base, head)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(text)) // in the order of the deltas
	if err != nil {
		return nil, fmt.Errorf("read git's patch: %w", err)
	}
	changes := make([]diff.File, len(deltas))
	for i, d := range deltas {
		count := 1
		if d.status == 'T' { // shown as a deletion and an addition
			count = 2
		}
		if len(files) < count {
			return nil, fmt.Errorf("git's patch lacks the file %q", d.new.path)
		}
		changes[i] = newFileChange(d)
		for _, file := range files[:count] {
			addLines(&changes[i], file)
		}
		files = files[count:]
	}
	return changes, c.addContents(ctx, changes, deltas)
}

func newFileChange(d delta) diff.File {
	change := diff.File{
		Path:      d.new.path,
		Status:    diff.Modified,
		Symlink:   d.new.mode == modeSymlink || d.old.mode == modeSymlink,
		Submodule: d.new.mode == modeSubmodule || d.old.mode == modeSubmodule,
	}
	switch d.status {
	case 'A':
		change.Status = diff.Added
	case 'D':
		change.Status = diff.Deleted
	case 'R':
		change.Status, change.OldPath = diff.Renamed, d.old.path
	}
	return change
}

func addLines(change *diff.File, file *gitdiff.File) {
	change.Binary = change.Binary || file.IsBinary
	for _, hunk := range file.TextFragments {
		for _, line := range hunk.Lines {
			text := strings.TrimSuffix(strings.TrimSuffix(line.Line, "\n"), "\r")
			switch line.Op {
			case gitdiff.OpAdd:
				change.AddedLines = append(change.AddedLines, text)
			case gitdiff.OpDelete:
				change.DeletedLines = append(change.DeletedLines, text)
			}
		}
	}
	change.Added, change.Deleted = len(change.AddedLines), len(change.DeletedLines)
}

func (c *Checkout) addContents(ctx context.Context, changes []diff.File, deltas []delta) error {
	limits := map[string]int{}
	for i, d := range deltas {
		for _, side := range []entry{d.old, d.new} {
			if side.mode != modeNone && side.mode != modeSubmodule {
				limits[side.id] = max(limits[side.id], diff.MaxText)
			}
		}
		if changes[i].Binary && limits[d.new.id] > 0 {
			limits[d.new.id] = maxDiffBytes
		}
	}
	blobs, err := c.readBlobs(ctx, limits)
	for i, d := range deltas {
		change, before, after := &changes[i], blobs[d.old.id], blobs[d.new.id]
		if change.Binary {
			change.AddedLines = append(change.AddedLines, readableRun.FindAllString(after, -1)...)
		}
		// Git shows no content for a file that was only renamed or made executable.
		change.Binary = change.Binary || strings.Contains(after[:min(len(after), 8000)], "\x00")
		if !change.Binary {
			change.Before, change.After = before, after
		}
	}
	return err
}

// readBlobs returns the content of each blob that is within its limit.
func (h history) readBlobs(ctx context.Context, limits map[string]int) (map[string]string, error) {
	asked := strings.Join(slices.Collect(maps.Keys(limits)), "\n")
	listing, err := h.git.withInput([]byte(asked)).line(ctx, "cat-file", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	var wanted []string
	for line := range strings.Lines(listing) {
		id, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		size, err := strconv.Atoi(number)
		if err != nil {
			return nil, fmt.Errorf("the checkout lacks the file content %s", id)
		}
		if size <= limits[id] {
			wanted = append(wanted, id)
		}
	}
	return h.git.blobs(ctx, wanted)
}
