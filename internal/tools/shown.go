package tools

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// How much of a file fits a page changes from call to call, so what the model was shown is kept: for
// each file, the digest of the content that it saw whole, or inPart.
const inPart = "in part"

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (r Runner) shownFile(name string) string {
	return filepath.Join(r.OutputDir, digest(name)+".shown")
}

func (r Runner) shown(name string) string {
	note, _ := os.ReadFile(r.shownFile(name)) // there is none for a file that was never read
	return string(note)
}

// noteShown records that the model has seen a file's text, or a part of it.
func (r Runner) noteShown(name, text string, whole bool) error {
	note := digest(text)
	if !whole && r.shown(name) != note {
		note = inPart
	}
	if err := os.MkdirAll(r.OutputDir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(r.shownFile(name), []byte(note), 0o600)
}

// knowsWhole reports whether the model can have seen all of a file at once. A command may have shown it a short one.
func (r Runner) knowsWhole(name, text string) bool {
	note := r.shown(name)
	return note == digest(text) || note != inPart && len(text) <= r.Room
}
