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

func (b Runner) shownFile(name string) string {
	return filepath.Join(b.OutputDir, digest(name)+".shown")
}

func (b Runner) shown(name string) string {
	note, _ := os.ReadFile(b.shownFile(name)) // there is none for a file that was never read
	return string(note)
}

// noteShown records that the model has seen a file's text, or a part of it.
func (b Runner) noteShown(name, text string, whole bool) error {
	note := digest(text)
	if !whole && b.shown(name) != note {
		note = inPart
	}
	if err := os.MkdirAll(b.OutputDir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(b.shownFile(name), []byte(note), 0o600)
}

// knowsWhole reports whether the model can have seen all of a file at once. A command may have shown it a short one.
func (b Runner) knowsWhole(name, text string) bool {
	note := b.shown(name)
	return note == digest(text) || note != inPart && len(text) <= b.Room
}
