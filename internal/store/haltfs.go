package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// createOnce makes a file durably and never replaces one, which rules out the
// usual rename. A hard link makes it appear whole. Where that fails (no hard
// links, a full disk) it is written in place, since even an empty file halts.
func createOnce(file, text string, modified time.Time) error {
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	err := linkWhole(file, text, modified)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = writeInPlace(file, strings.NewReader(text), modified)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	// The two folders above may be new as well.
	syncDirs(dir, filepath.Dir(dir), filepath.Dir(filepath.Dir(dir)))
	return nil
}

// createDraft names its file like every other draft, so that git ignores one that a crash leaves.
func createDraft(file string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file))
}

func linkWhole(file, text string, modified time.Time) error {
	f, err := createDraft(file)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	if err := fill(f, strings.NewReader(text), modified); err != nil {
		return err
	}
	return os.Link(f.Name(), file)
}

func writeInPlace(file string, content io.Reader, modified time.Time) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return fill(f, content, modified)
}

func fill(f *os.File, content io.Reader, modified time.Time) error {
	_, err := io.Copy(f, content)
	return errors.Join(err, os.Chtimes(f.Name(), modified, modified), f.Sync(), f.Close())
}

func removeDurably(file string, remove func(string) error) error {
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := remove(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the project stays halted until you clear this path by hand: %w", err)
	}
	syncDirs(filepath.Dir(file))
	return nil
}

// syncDirs does what it can: some file systems cannot sync a folder.
func syncDirs(dirs ...string) {
	for _, dir := range dirs {
		if f, err := os.Open(dir); err == nil {
			_ = f.Sync()
			_ = f.Close()
		}
	}
}
