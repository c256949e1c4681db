package embedded

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	retiredFolder = "temporal.retired"
	// retireWait allows for another process that is retiring the same database.
	retireWait = 5 * time.Second
)

// Exists reports whether dir holds a database.
func Exists(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, databaseFile))
	return err == nil
}

// Retire moves dir's database aside, so that no later server wakes the workflows
// in it. It returns ErrRunning if a server has the database.
func Retire(ctx context.Context, dir string) error {
	if !Exists(dir) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, retireWait)
	defer cancel()
	lock := flock.New(filepath.Join(dir, lockFile))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return ErrRunning
	} else if err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if !Exists(dir) {
		return nil
	}
	return moveAside(dir)
}

func moveAside(dir string) error {
	aside := filepath.Join(dir, retiredFolder)
	if err := errors.Join(os.RemoveAll(aside), os.Mkdir(aside, 0o700)); err != nil {
		return err
	}
	for _, name := range []string{databaseFile, databaseFile + "-wal", databaseFile + "-shm", versionFile} {
		if err := os.Rename(filepath.Join(dir, name), filepath.Join(aside, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
