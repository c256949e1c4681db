package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// logLength is how many decisions the folder keeps: six weeks at the default interval.
const logLength = 2000

func (f Folder) logPath(cycle int) string {
	return f.Path("evolve", "decisions", fmt.Sprintf("%08d.json", cycle))
}

// appendLog keeps one file a decision, which makes a repeat harmless.
func (f Folder) appendLog(recent []Decision) error {
	for _, d := range recent {
		if kept, _, _ := ReadJSON[Decision](f.logPath(d.Cycle)); kept.Cycle == d.Cycle && kept.EndedAt.Equal(d.EndedAt) {
			continue
		}
		if err := WriteJSON(f.logPath(d.Cycle), d); err != nil {
			return err
		}
		_ = os.Remove(f.logPath(d.Cycle - logLength)) // there is none in a young project
		if d.Cycle == recent[len(recent)-1].Cycle {
			return f.shelveAfter(d.Cycle)
		}
	}
	return nil
}

// shelveAfter moves aside the later decisions of a project that has since been
// started afresh, or from an older snapshot.
func (f Folder) shelveAfter(cycle int) error {
	entries, err := os.ReadDir(f.Path("evolve", "decisions"))
	newest := filepath.Base(f.logPath(cycle))
	for _, entry := range entries {
		if name := entry.Name(); name > newest && isDecision(name) {
			err = errors.Join(err, os.MkdirAll(f.Path("evolve", "earlier_decisions"), 0o700),
				os.Rename(f.Path("evolve", "decisions", name), f.Path("evolve", "earlier_decisions", name)))
		}
	}
	return err
}

var isDecision = regexp.MustCompile(`^\d+\.json$`).MatchString

// Decisions returns the latest decisions, up to limit, oldest first.
func (f Folder) Decisions(limit int) ([]Decision, error) {
	entries, err := os.ReadDir(f.Path("evolve", "decisions"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	log := []Decision{}
	for _, entry := range slices.Backward(entries) {
		if len(log) == limit {
			break
		}
		if !isDecision(entry.Name()) {
			continue
		}
		d, found, err := ReadJSON[Decision](f.Path("evolve", "decisions", entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("%w: delete it to read the rest of the log", err)
		}
		if found {
			log = append(log, d)
		}
	}
	slices.Reverse(log)
	return log, nil
}

// Record returns a change's last saved record, which outlives its place in the state.
func (f Folder) Record(id string) (Change, bool, error) { return ReadJSON[Change](f.RecordPath(id)) }

// RecordPath is where an ended change's record lives.
func (f Folder) RecordPath(id string) string { return f.Change(id, "change.json") }
