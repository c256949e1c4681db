package report

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

// The limits that keep the file small enough to mail.
const (
	maxChanges   = 50
	maxDiffBytes = 100 << 10
)

// Change is a change and its diff.
type Change struct {
	state.ChangeStatus
	Cycle          int
	Diff           []DiffLine // none once its files are pruned
	Added, Deleted int
	Clipped        bool
}

// DiffLine is one line of a diff. Its kind is file, hunk, add, del or empty.
type DiffLine struct{ Kind, Text string }

// Changes returns the latest changes that the state or the folder knows, open ones first and then the newest.
// redact masks the secrets in their diffs.
func Changes(folder store.Home, s *state.State, redact func(string) string) []Change {
	known := slices.Clone(s.Changes)
	entries, _ := os.ReadDir(folder.Path("changes")) // a young project has none
	for _, entry := range entries {
		if record, found, _ := folder.Record(entry.Name()); found && s.Change(record.ID) == nil { // a damaged one is left out
			known = append(known, state.TrackedChange{Change: record})
		}
	}
	slices.SortStableFunc(known, func(a, b state.TrackedChange) int {
		switch {
		case a.Open() == b.Open():
			return b.StartedAt.Compare(a.StartedAt)
		case a.Open():
			return -1
		}
		return 1
	})
	var changes []Change
	for _, t := range known[:min(len(known), maxChanges)] {
		c := Change{ChangeStatus: t.Status(), Cycle: t.Cycle}
		if t.Work.Patch != "" {
			c.readDiff(folder.Change(t.ID, t.Work.Patch), redact)
		}
		changes = append(changes, c)
	}
	return changes
}

var lineKinds = map[byte]string{'@': "hunk", '+': "add", '-': "del"}

// readDiff fills in the diff from a patch file, if that is still there.
func (c *Change) readDiff(path string, redact func(string) string) {
	patch, _ := os.ReadFile(path)
	files, _, _ := gitdiff.Parse(bytes.NewReader(patch)) // of a damaged one, the files before the damage
	room := maxDiffBytes
	show := func(kind, text string) {
		room -= len(text) + 1
		if c.Clipped = room < 0; !c.Clipped {
			c.Diff = append(c.Diff, DiffLine{kind, text})
		}
	}
	for _, file := range files {
		show("file", redact(cmp.Or(file.NewName, file.OldName)))
		if summary := summarize(file); summary != "" {
			show("hunk", redact(summary))
		}
		for _, hunk := range file.TextFragments {
			c.Added, c.Deleted = c.Added+int(hunk.LinesAdded), c.Deleted+int(hunk.LinesDeleted)
			if c.Clipped {
				continue
			}
			// More is redacted than is shown, so that no secret is cut in half.
			for line := range strings.Lines(redact(plain.Clip(hunk.String(), 2*maxDiffBytes))) {
				show(lineKinds[line[0]], strings.TrimSuffix(line, "\n"))
			}
		}
	}
}

// summarize says what a patch does to a file that its lines do not show.
func summarize(file *gitdiff.File) string {
	var facts []string
	if file.IsRename {
		facts = append(facts, "renamed from "+file.OldName)
	}
	if file.IsDelete {
		facts = append(facts, "deleted")
	} else if file.NewMode != 0 {
		facts = append(facts, fmt.Sprintf("new mode %o", file.NewMode))
	}
	if file.IsBinary {
		facts = append(facts, "binary")
	}
	return strings.Join(facts, ", ")
}
