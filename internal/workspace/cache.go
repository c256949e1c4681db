package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/ooda/ooda/internal/filetree"
)

// goBuildCache is the sandbox's GOCACHE.
const goBuildCache = "go-build"

var (
	// slowCaches are the sandbox's folders that are slow to fill, never out of
	// date, and from which fetching dependencies runs nothing.
	slowCaches = []string{goBuildCache, "go-mod"}
	// toolCaches are all that a run may leave for the next: downloads, and the one
	// compiler cache that goes by content. Cargo's target/ goes by mtimes.
	toolCaches = slices.Concat(slowCaches, []string{"cargo/registry", "cargo/git", "npm/_cacache", "pip", "uv", "home/.m2/repository"})
)

func (w *Workspace) markExposed() error {
	if exists(w.slotFile(exposedFile)) {
		return nil
	}
	return renameio.WriteFile(w.slotFile(exposedFile), nil, 0o600)
}

// clearCache empties the sandbox's cache but for the tools' own. Those go too if untrusted
// code could write them, and with newDownloads, so do those that remember what was the latest version.
func (w *Workspace) clearCache(ctx context.Context, editing, newDownloads bool) error {
	exposed, keep := exists(w.slotFile(exposedFile)), toolCaches
	switch {
	case exposed && (!editing || filepath.Base(w.slotDir) != Write || len(w.project.Config.SetupEnv) > 0):
		keep = nil
	case exposed || newDownloads:
		keep = slowCaches
	}
	if err := removeAllBut(w.slotFile(cacheFolder), "", keep); err != nil {
		return fmt.Errorf("clear the build cache: %w", err)
	}
	if keep == nil {
		if err := os.Remove(w.slotFile(exposedFile)); err != nil {
			return err
		}
	}
	w.seedGoBuildCache(ctx)
	for _, name := range toolCaches {
		if err := os.MkdirAll(filepath.Join(w.slotFile(cacheFolder), name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// removeAllBut empties the folder dir of root but for the folders in keep. It follows no link.
func removeAllBut(root, dir string, keep []string) error {
	_ = os.Chmod(filepath.Join(root, dir), 0o700)
	entries, err := os.ReadDir(filepath.Join(root, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case entry.IsDir() && slices.Contains(keep, name):
		case entry.IsDir() && slices.ContainsFunc(keep, func(kept string) bool { return strings.HasPrefix(kept, name+"/") }):
			err = errors.Join(err, removeAllBut(root, name, keep))
		default:
			err = errors.Join(err, filetree.RemoveAll(filepath.Join(root, name)))
		}
	}
	return err
}

// filledCaches names the folders of downloads that hold anything.
func (w *Workspace) filledCaches() []string {
	return slices.DeleteFunc(slices.Clone(toolCaches), func(name string) bool {
		return name == goBuildCache || isEmpty(filepath.Join(w.slotFile(cacheFolder), name))
	})
}

// seedGoBuildCache gives a slot that has no Go build cache a copy of Observe's, which spares
// it compiling the standard library. Links would let a command write through to
// the original. Go checks each entry's size, so a copy that is cut short only costs time.
func (w *Workspace) seedGoBuildCache(ctx context.Context) {
	own := w.slotFile(cacheFolder)
	if !isEmpty(filepath.Join(own, goBuildCache)) || filepath.Base(w.slotDir) == Observe {
		return
	}
	observed := filepath.Join(w.project.CacheDir, Observe, cacheFolder)
	names, _ := listFiles(observed, goBuildCache, 0) // no links
	_, _ = copyMissing(ctx, observed, own, names)
}
