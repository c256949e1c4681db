package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// maxFileBytes bounds every file that is read back whole.
const maxFileBytes = 8 << 20

// Folder is a project's agent/state folder.
type Folder string

// FolderOf returns the state folder of the project in dir.
func FolderOf(dir string) Folder { return Folder(filepath.Join(dir, "agent", "state")) }

// Path joins names onto the folder.
func (f Folder) Path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

// Change returns a path in a change's folder.
func (f Folder) Change(id string, names ...string) string {
	return f.Path(append([]string{"changes", id}, names...)...)
}

// WriteFile replaces a file so that a crash leaves the old one or the new,
// readable by its owner alone.
func WriteFile(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// WriteJSON is WriteFile for a value.
func WriteJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return WriteFile(path, append(data, '\n'))
}

// ReadJSON reads a value back. A missing file is not an error.
func ReadJSON[T any](path string) (value T, found bool, err error) {
	data, found, err := readFile(path)
	if !found {
		return value, false, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		var blank T
		return blank, false, &CorruptError{Path: path, Cause: err}
	}
	return value, true, nil
}

func readFile(path string) (data []byte, found bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = file.Close() }()
	data, err = io.ReadAll(io.LimitReader(file, maxFileBytes))
	return data, err == nil, err
}

// CorruptError is a file that is not what was written there.
type CorruptError struct {
	Path  string
	Cause error
}

func (e *CorruptError) Error() string { return fmt.Sprintf("%s is damaged (%v)", e.Path, e.Cause) }

// Lens reads a domain's lens. A missing or corrupt file gives the blank lens.
func (f Folder) Lens(domain string) Lens {
	lens, _, _ := ReadJSON[Lens](f.LensPath(domain))
	lens.Domain = domain
	return lens
}

// LensPath is where a domain's lens lives.
func (f Folder) LensPath(domain string) string { return f.Path(domain, "lens.json") }

// Saved is a skill's last run in a domain, whole.
type Saved struct {
	Run    string          `json:"run"` // names the cycle, so that a retry finds its own result
	Report Report          `json:"report"`
	Edit   *Edit           `json:"edit,omitempty"`
	Memory json.RawMessage `json:"memory,omitempty"` // the skill's own
	// Earlier is the findings of the last whole report, which a partial one does not clear.
	Earlier []Finding `json:"earlier,omitempty"`
}

// Saved reads a skill's last run. A missing or corrupt file gives a blank one.
func (f Folder) Saved(domain, skill string) Saved {
	saved, _, _ := ReadJSON[Saved](f.SavedPath(domain, skill))
	return saved
}

// SavedPath is where a skill's last run lives.
func (f Folder) SavedPath(domain, skill string) string { return f.Path(domain, skill+".report.json") }

// Transcript is the folder, within a change's, that holds its conversation with the model.
const Transcript = "transcript"

// Question is the exact tool call that an approval asks about.
type Question struct {
	ID      string `json:"id"`
	Tool    string `json:"tool"`
	Input   string `json:"input"`
	Detail  string `json:"detail"`
	Reason  string `json:"reason"`
	Warning string `json:"warning,omitempty"`
}

// QuestionPath is where a change's latest Question lives.
func (f Folder) QuestionPath(change string) string { return f.Change(change, "question.json") }

// ExcludePatterns lists what the agent writes in a project's folder, as anchored git patterns.
func ExcludePatterns() []string {
	return []string{
		"/agent/safety/HALT", "/agent/state/evolve/", "/agent/state/changes/", "/agent/state/cycles/",
		"/agent/state/temporal*", "/agent/state/server.*", "/agent/state/*/*lens.json*", "/agent/state/*/*.report.json*",
		// A crash can leave a file's draft: a dot, its name and a number.
		"/agent/safety/.HALT[0-9]*", "/agent/state/.temporal*", "/agent/state/.server.*",
	}
}
