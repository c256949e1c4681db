package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/store"
)

// The files of a conversation. Each step touches a few small ones, so its cost
// does not grow with the length of the transcript.
const (
	openingFile  = "opening.json"
	quirksFile   = "server.json"
	measuredFile = "prompt.json" // of the latest request only, since it grows with the transcript
	askLock      = "ask.lock"    // held while a request is out
	writeLock    = "write.lock"  // held for one read and write
)

func turnFile(turn int) string       { return fmt.Sprintf("%04d.turn.json", turn) }
func diffFile(turn int) string       { return fmt.Sprintf("%04d.diff.json", turn) }
func outputFile(turn int) string     { return fmt.Sprintf("%04d.output.json", turn) }
func notesFile(turn int) string      { return fmt.Sprintf("%04d.notes.json", turn) }
func resultFile(turn, i int) string  { return fmt.Sprintf("%04d.%d.result.json", turn, i) }
func startedFile(turn, i int) string { return fmt.Sprintf("%04d.%d.started.json", turn, i) }

// folder is a private directory of JSON files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) has(name string) (bool, error) {
	_, err := os.Stat(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// load reads a file, and gives the zero value for one that does not exist.
func load[T any](f folder, name string) (value T, found bool, err error) {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	}
	if err != nil {
		return value, false, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, false, fault.Finalf("%s in the change's transcript is damaged (%v): restore it from a backup, or reject the change", name, err)
	}
	return value, true, nil
}

// save replaces a file whole, and returns once that would survive a power cut.
func save[T any](f folder, name string, value T) error {
	if err := store.WriteFile(f.path(name), append(encode(value), '\n')); err != nil {
		return fmt.Errorf("save the transcript: %w", err)
	}
	return nil
}

// saveOnce writes a file unless it exists, and reports whether it did.
func saveOnce[T any](f folder, name string, value T) (first bool, err error) {
	err = f.locked(func() error {
		if exists, err := f.has(name); err != nil || exists {
			return err
		}
		first = true
		return save(f, name, value)
	})
	return first && err == nil, err
}

func (f folder) locked(step func() error) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	lock := flock.New(f.path(writeLock))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(step(), lock.Unlock())
}
