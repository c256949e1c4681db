package store

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// formatVersion is the version of the snapshot that this program writes.
// Format 1 differs only in having no position, which reads as the earliest.
const formatVersion = 2

// Save refuses to write over a snapshot that is newer in either way.
var (
	ErrNewerFormat = errors.New("upgrade ooda")
	ErrNewerState  = errors.New("the snapshot is newer than Temporal's database")
)

// errForeign marks a state folder that OODA-loop wrote.
var errForeign = errors.New("agent/state was written by OODA-loop: run `ooda import agent/state` to take it over")

type snapshot struct {
	FormatVersion int `json:"format_version"`
	state.State
}

// snapshotHead is the keys that tell who wrote a state.json. All but the first are OODA-loop's.
type snapshotHead struct {
	FormatVersion int             `json:"format_version"`
	Schema        json.RawMessage `json:"schema_version"`
	CycleCount    json.RawMessage `json:"cycle_count"`
	Log           json.RawMessage `json:"decision_log"`
}

func (h snapshotHead) foreign() bool {
	return h.FormatVersion == 0 && (h.Schema != nil || h.CycleCount != nil || h.Log != nil)
}

// SnapshotPath is the one file from which a project can be started again.
func (h Home) SnapshotPath() string { return h.Path(snapshotFile) }

// Load reads the snapshot. A damaged one is copied aside, left in place and
// reported, so that no later start mistakes the project for a new one.
func (h Home) Load() (s state.State, found bool, err error) {
	path := h.SnapshotPath()
	data, found, err := readFile(path) // once, since a worker may replace it at any moment
	if err == nil && !found && h.Foreign() {
		return state.State{}, false, errForeign
	}
	if !found {
		return state.State{}, false, err
	}
	s, err = decodeSnapshot(path, data)
	return s, err == nil, err
}

func decodeSnapshot(path string, data []byte) (state.State, error) {
	var head snapshotHead
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return state.State{}, keepAside(path, data, err)
	case head.FormatVersion > formatVersion:
		return state.State{}, fmt.Errorf("%s has format %d and this ooda reads up to %d: %w",
			path, head.FormatVersion, formatVersion, ErrNewerFormat)
	case head.foreign():
		return state.State{}, errForeign
	case head.FormatVersion <= 0:
		return state.State{}, keepAside(path, data, errors.New("it has no format_version"))
	}
	var whole snapshot
	if err := json.Unmarshal(data, &whole); err != nil {
		return state.State{}, keepAside(path, data, err)
	}
	if head.FormatVersion == 1 {
		engine.AssumeTold(&whole.State)
	}
	return whole.State, nil
}

// Foreign reports whether OODA-loop, and not ooda, keeps its state in the folder.
func (h Home) Foreign() bool {
	if head, found, _ := ReadJSON[snapshotHead](h.SnapshotPath()); found {
		return head.foreign()
	}
	// With no snapshot, only OODA-loop writes these.
	return !present(h.SnapshotPath()) && (exists(h.Path("evolve", "metrics.json")) || exists(h.Path("evolve", "cost_ledger.json")))
}

// keepAside copies the damaged bytes that were read from path, and returns the error that tells of them.
func keepAside(path string, data []byte, cause error) error {
	damage := &CorruptError{Path: path, Cause: cause}
	aside := fmt.Sprintf("%s.damaged-%.4x", path, sha256.Sum256(data))
	if err := WriteFile(aside, data); err != nil {
		return errors.Join(damage, err)
	}
	return fmt.Errorf("%w; a copy is kept as %s. Restore the file from a backup, or delete it to start afresh", damage, aside)
}

// Save writes a state's new entries into the journal, and then the snapshot.
func (h Home) Save(s *state.State) error {
	saved, found, err := h.Load() // which keeps a damaged one aside
	if errors.Is(err, ErrNewerFormat) {
		return err
	}
	if saved.Position.After(s.Position) {
		return ErrNewerState
	}
	if !found {
		saved = *s
	}
	whole := snapshot{formatVersion, *s}
	if err = h.fillJournal(&saved); err == nil {
		err = h.appendLines(linesOf(s.Journal), h.recentJournal)
	}
	if err == nil {
		whole.Journal = nil
	}
	if unwritten := WriteJSON(h.SnapshotPath(), whole); unwritten != nil {
		return errors.Join(err, unwritten)
	}
	h.saveSummary(s)
	return err
}
