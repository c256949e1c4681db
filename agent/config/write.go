package config

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/ooda/ooda/agent/config/textfile"
	"github.com/ooda/ooda/agent/plain"
)

// An edit takes milliseconds, so a lock that is held this long is stuck.
const (
	lockPatience = 10 * time.Second
	lockPoll     = 5 * time.Millisecond
)

// locked runs write while no other command writes the files of the project in
// dir. The lock is on the folder itself, so it leaves nothing behind.
func locked(dir string, write func() error) error {
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	lock := flock.New(filepath.Clean(dir), flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return fmt.Errorf("lock %s to edit its config: %w", dir, err)
	}
	defer func() { _ = lock.Unlock() }()
	return write()
}

// rewrite replaces a file's text with what edit makes of it, in UTF-8, keeping its
// line ends, mode and any link to it. A missing file starts as blank.
func rewrite(path, blank string, edit func(text string) (string, error)) error {
	var original []byte
	text := blank
	if present(path) {
		var err error
		if original, err = readFile(path); err == nil {
			text, err = decode(path, original)
		}
		if err != nil {
			return err
		}
	}
	edited, err := edit(text)
	if err != nil || original != nil && edited == text {
		return err
	}
	if strings.Contains(plain.Decode(original), "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	data := []byte(edited)
	if len(data) > textfile.MaxSize {
		return &Error{File: path, Problem: "would grow past the limit of 1 MiB"}
	}
	return writeFile(path, data)
}

func writeFile(path string, data []byte) error {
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

// Restore writes a config back under its name, or as ooda.json if the application has since taken
// config.json. It returns the name, or "" if there is a config of ours already.
func Restore(dir, name string, data []byte) (string, error) {
	if Exists(dir) {
		return "", nil
	}
	if present(filepath.Join(dir, name)) {
		name = fallbackName
	}
	return name, writeFile(filepath.Join(dir, name), data)
}

// RestoreSettings is Restore for the settings.
func RestoreSettings(dir, name string, data []byte) (string, error) {
	if present(SettingsPath(dir)) {
		return "", nil
	}
	return name, writeFile(SettingsPath(dir), data)
}
