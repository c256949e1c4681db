package store

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Deleting a halt file resumes the project, but `git clean` deletes it too, and
// nobody means that as a resume. So a halt is remembered in the git directory,
// and stands if its folder, or the .gitignore that we keep there, went with it.

// cleaning is how long after a halt file its folder may still be about to go.
const cleaning = 200 * time.Millisecond

type seenHalt struct {
	File   string `json:"file"` // relative, if it is in the tree
	Reason string `json:"reason"`
	Marked bool   `json:"marked,omitempty"` // our .gitignore was there
}

func (h Halt) seenPath() string { return filepath.Join(h.Private, "halt.seen.json") }

func (h Halt) seen() (seen seenHalt, found bool) {
	seen, found, _ = ReadJSON[seenHalt](h.seenPath())
	if !filepath.IsAbs(seen.File) {
		seen.File = filepath.Join(h.Tree, seen.File)
	}
	return seen, found
}

// remember keeps the record true to the file that halts now, and to a .gitignore that came after it.
func (h Halt) remember(file string, statErr error) {
	if statErr != nil || file == h.privateFile() {
		return
	}
	name, inTree := h.InTree(file)
	marked := inTree && exists(h.ignoreFile())
	switch before, found := h.seen(); {
	case !found:
	case before.File == file && (before.Marked || !marked), before.File != file && h.vanished(false) != "":
		return
	}
	if !inTree {
		name = file
	}
	_ = WriteJSON(h.seenPath(), seenHalt{File: name, Reason: haltReason(file, nil), Marked: marked}) // it halts either way
}

func (h Halt) forget(file string) {
	if seen, found := h.seen(); found && seen.File == file {
		_ = os.Remove(h.seenPath())
	}
}

// vanished is asked when no halt file exists. It returns the reason of one that stands all the same, or "".
// While that cannot be told yet, it waits, or else answers that it stands.
func (h Halt) vanished(wait bool) string {
	seen, found := h.seen()
	if !found {
		return ""
	}
	folder := filepath.Dir(seen.File)
	if info, err := os.Stat(folder); err == nil && seen.File == h.treeFile() && time.Since(info.ModTime()).Abs() < cleaning {
		if !wait {
			return seen.Reason
		}
		time.Sleep(cleaning - time.Since(info.ModTime()))
	}
	if exists(folder) && (!seen.Marked || exists(h.ignoreFile())) || !slices.Contains(h.paths(), seen.File) {
		_ = os.Remove(h.seenPath())
		return ""
	}
	reason := seen.Reason + " (its file was cleaned away, so only `ooda resume` lifts it)"
	if createOnce(h.privateFile(), reason, time.Now()) == nil {
		_ = os.Remove(h.seenPath())
	}
	return reason
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}
