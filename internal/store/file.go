package store

import (
	"bytes"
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

// WriteJSON is WriteFile for a value. It spares the disk a write when nothing differs.
func WriteJSON[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	data = append(data, '\n')
	if old, _, _ := readFile(path); err != nil || bytes.Equal(old, data) { // one that cannot be read differs
		return err
	}
	return WriteFile(path, data)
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
