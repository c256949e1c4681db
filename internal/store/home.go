// Package store holds all that ooda keeps on disk about a project.
package store

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/agent/state"
)

// Home is the folder that holds a project's state.
type Home string

// Some of the files in a home, and in a change's folder there.
const (
	snapshotFile = "evolve/state.json"
	recordFile   = "change.json"
	NotesFile    = "notes.json"
	BriefFile    = "brief.json"
)

// Path joins names onto the folder.
func (h Home) Path(names ...string) string {
	return filepath.Join(append([]string{string(h)}, names...)...)
}

// Change returns a path in a change's folder.
func (h Home) Change(id string, names ...string) string {
	return h.Path(append([]string{"changes", id}, names...)...)
}

// Lens reads a domain's lens. A missing or corrupt file gives the blank lens.
func (h Home) Lens(domain string) state.Lens {
	lens, _, _ := ReadJSON[state.Lens](h.LensPath(domain))
	lens.Domain = domain
	return lens
}

// LensPath is where a domain's lens lives.
func (h Home) LensPath(domain string) string { return h.Path(domain, "lens.json") }

// Saved reads a skill's last run. A missing or corrupt file gives a blank one.
func (h Home) Saved(domain, skill string) state.SkillRun {
	saved, _, _ := ReadJSON[state.SkillRun](h.SavedPath(domain, skill))
	return saved
}

// UpdateSaved rewrites a skill's last run, which a cycle and a search may both be doing.
func (h Home) UpdateSaved(domain, skill string, update func(state.SkillRun) state.SkillRun) error {
	unlock, err := h.lock()
	if err != nil {
		return err
	}
	defer unlock()
	return WriteJSON(h.SavedPath(domain, skill), update(h.Saved(domain, skill)))
}

// lock is held while a file that several steps write is read and written.
func (h Home) lock() (unlock func(), err error) {
	if err := os.MkdirAll(h.Path(journalFolder), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(h.Path(journalFolder, "lock"))
	return func() { _ = lock.Unlock() }, lock.Lock()
}

// SavedPath is where a skill's last run lives.
func (h Home) SavedPath(domain, skill string) string { return h.Path(domain, skill+".report.json") }

// Transcript is the folder, within a change's, that holds its conversation with the model.
const Transcript = "transcript"

// QuestionPath is where a change's latest Question lives.
func (h Home) QuestionPath(change string) string { return h.Change(change, "question.json") }
