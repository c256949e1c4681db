package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// goBuildCache is the sandbox's GOCACHE.
const goBuildCache = "go-build"

// slowCaches are the sandbox's folders that are slow to fill, and from which fetching dependencies runs nothing.
var slowCaches = []string{goBuildCache, "go-mod"}

func (w *Workspace) markExposed() error {
	if exists(w.slotFile(exposedFile)) {
		return nil
	}
	return renameio.WriteFile(w.slotFile(exposedFile), nil, 0o600)
}

// forget drops the stamp, and whatever untrusted code may have put in the
// cache, such as an .npmrc or a forged test result.
func (w *Workspace) forget() error {
	if err := errors.Join(os.RemoveAll(w.slotFile(stampFile)), os.RemoveAll(w.slotFile(leftoverFolder))); err != nil {
		return err
	}
	if !exists(w.slotFile(exposedFile)) {
		return nil
	}
	cache := w.slotFile(cacheFolder)
	_ = os.Chmod(cache, 0o700)
	entries, err := os.ReadDir(cache)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	keepSlow := filepath.Base(w.slotDir) == Write && len(w.project.Config.SetupEnv) == 0
	for _, entry := range entries {
		if keepSlow && entry.IsDir() && slices.Contains(slowCaches, entry.Name()) {
			continue
		}
		if err := removeAll(filepath.Join(cache, entry.Name())); err != nil {
			return fmt.Errorf("clear the build cache: %w", err)
		}
	}
	return nil
}

// removeAll also removes what a command has made read-only.
func removeAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// warm gives a slot that has no Go build cache a copy of Observe's, which spares
// it compiling the standard library. Links would let a command write through to
// the original. Go checks each entry's size, so a copy that is cut short only costs time.
func (w *Workspace) warm(ctx context.Context) {
	own := filepath.Join(w.slotFile(cacheFolder), goBuildCache)
	if exists(own) {
		return
	}
	observed, err := os.OpenRoot(filepath.Join(w.project.CacheDir, Observe, cacheFolder))
	if err != nil {
		return
	}
	defer func() { _ = observed.Close() }()
	_ = fs.WalkDir(observed.FS(), goBuildCache, func(name string, entry fs.DirEntry, err error) error {
		switch target := filepath.Join(w.slotFile(cacheFolder), name); {
		case err != nil || ctx.Err() != nil:
			return fs.SkipAll
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case entry.Type().IsRegular():
			return copyOut(observed, name, target)
		}
		return nil
	})
}

func copyOut(from *os.Root, name, target string) error {
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	copied, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700) // some entries are programs
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
