package workspace

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"
	"time"

	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/filetree"
)

// What a slot holds beside its checkout. Commands reach only the cache.
const (
	cacheFolder    = "cache"
	savedFolder    = "saved"     // copies of all that setup made, in the tree and in the cache
	leftoverFolder = "leftovers" // instead, for editing: copies of setup's files that git does not ignore
	logFolder      = "logs"      // of setups that failed
	recordFile     = "setup"     // the setupRecord
	exposedFile    = "exposed"   // there once untrusted code could write to the cache
	asideFolder    = "aside"     // what Without has taken out of the tree
	claimFile      = "claim"     // whose edits the tree holds
)

// setupLifetime is how long a setup serves, although what it installs may have had releases since.
const setupLifetime = 7 * 24 * time.Hour

// setupRecord describes the last setup that ran to its end.
type setupRecord struct {
	Key    string
	At     time.Time
	Commit string // that it ran on

	// The rest is empty for a tree that is being edited.
	Inputs      setupInputs
	Tree, Cache *filetree.Node
	CheckedOut  string   // the commit whose files are in Tree
	Downloads   []string // the caches that it filled
	Versions    deps.Versions
}

func (r *setupRecord) expired() bool {
	age := time.Since(r.At)
	return age < 0 || age > setupLifetime
}

func (w *Workspace) slotFile(name string) string { return filepath.Join(w.slotDir, name) }

func (w *Workspace) saved(name string) string { return filepath.Join(w.slotDir, savedFolder, name) }

// readRecord returns an empty record for one that is missing or torn.
func (w *Workspace) readRecord() *setupRecord {
	var record setupRecord
	data, err := os.ReadFile(w.slotFile(recordFile))
	if err != nil || gob.NewDecoder(bytes.NewReader(data)).Decode(&record) != nil {
		return &setupRecord{}
	}
	return &record
}

func (w *Workspace) writeRecord(record *setupRecord) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(record); err != nil {
		return err
	}
	if err := os.WriteFile(w.slotFile(recordFile), data.Bytes(), 0o600); err != nil {
		return err
	}
	return filetree.Tick(w.slotDir)
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// isEmpty is true of anything but a folder with entries.
func isEmpty(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) == 0
}
