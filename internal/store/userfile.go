package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/ooda/ooda/agent/config"
)

// This file reads and writes the small files that people edit too: the config, the settings and contracts.

const (
	maxUserFileBytes = 1 << 20
	// An edit takes milliseconds, so a lock that is held this long is stuck.
	editLockTimeout = 10 * time.Second
	editLockPoll    = 5 * time.Millisecond
)

// present counts a dangling link and a path that cannot be looked at, so that
// reading them fails instead of giving the defaults.
func present(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

// readUserFile returns a regular file's bytes. Its errors leave naming the file to the caller.
func readUserFile(path string) ([]byte, error) {
	// Opening a named pipe would otherwise wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(err)
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("is not a regular file")
	}
	data, err := io.ReadAll(io.LimitReader(file, maxUserFileBytes+1))
	if err != nil {
		return nil, unreadable(err)
	}
	if len(data) > maxUserFileBytes {
		return nil, errors.New("is larger than the limit of 1 MiB")
	}
	return data, nil
}

func unreadable(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot be read: %w", err)
}

// readIfPresent returns the content of a config or settings file, or nil if there is none.
func readIfPresent(path string) ([]byte, error) {
	if !present(path) {
		return nil, nil
	}
	data, err := readUserFile(path)
	if err != nil {
		return nil, config.Unreadable(path, err)
	}
	return data, nil
}

// editUserFile replaces a file's content, nil if it is missing, with what edit makes of it. It locks the
// project's folder dir against other commands' edits: the folder itself, so as to leave nothing behind.
func editUserFile(dir, path string, edit func(content []byte) ([]byte, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), editLockTimeout)
	defer cancel()
	lock := flock.New(filepath.Clean(dir), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, editLockPoll); err != nil {
		return fmt.Errorf("lock %s to edit its config: %w", dir, err)
	}
	defer func() { _ = lock.Unlock() }()
	before, err := readIfPresent(path)
	if err != nil {
		return err
	}
	after, err := edit(before)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	if len(after) > maxUserFileBytes {
		return &config.Error{File: path, Problem: "would grow past the limit of 1 MiB"}
	}
	return writeUserFile(path, after)
}

// createUserFile writes a file, unless it exists.
func createUserFile(dir, path string, data []byte) error {
	if present(path) { // even one that cannot be read
		return nil
	}
	return editUserFile(dir, path, func(content []byte) ([]byte, error) {
		if content != nil { // another command came first
			return content, nil
		}
		return data, nil
	})
}

// writeUserFile replaces a file atomically, keeping its mode and any link to it.
func writeUserFile(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(folder)); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
