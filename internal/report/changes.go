package report

import (
	"io"
	"os"
	"slices"
	"strings"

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
			known = append(known, state.Tracked{Change: record})
		}
	}
	slices.SortStableFunc(known, func(a, b state.Tracked) int {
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
			c.setDiff(redact(readPatch(folder.Change(t.ID, t.Work.Patch))))
		}
		changes = append(changes, c)
	}
	return changes
}

// readPatch returns more than is shown, so that no secret is cut in half, or nothing if the patch is gone.
func readPatch(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	patch, _ := io.ReadAll(io.LimitReader(file, 2*maxDiffBytes))
	return string(patch)
}

// headerNoise starts the lines before a file's first hunk that tell a reader nothing.
var headerNoise = []string{"index ", "--- ", "+++ "}

func (c *Change) setDiff(patch string) {
	if c.Clipped = len(patch) > maxDiffBytes; c.Clipped {
		patch = patch[:strings.LastIndexByte(patch[:maxDiffBytes], '\n')+1]
	}
	var inHunk, binary bool
	for line := range strings.Lines(patch) {
		line, kind := strings.TrimSuffix(line, "\n"), ""
		switch {
		case strings.HasPrefix(line, "diff --git "):
			kind, inHunk, binary = "file", false, false
			if _, name, found := strings.Cut(line, " b/"); found {
				line = name
			}
		case binary:
			continue
		case strings.HasPrefix(line, "@@"):
			kind, inHunk = "hunk", true
		case !inHunk && slices.ContainsFunc(headerNoise, func(start string) bool { return strings.HasPrefix(line, start) }):
			continue
		case !inHunk:
			kind, binary = "hunk", line == "GIT binary patch"
		case strings.HasPrefix(line, "+"):
			kind = "add"
			c.Added++
		case strings.HasPrefix(line, "-"):
			kind = "del"
			c.Deleted++
		}
		c.Diff = append(c.Diff, DiffLine{kind, line})
	}
}
