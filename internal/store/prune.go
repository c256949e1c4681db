package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

// Prune deletes the files of past cycles and ended changes, oldest first, until
// none is older than the limit and all fit the size. An open change keeps its own,
// and the journal has a year whatever the limits.
func (h Home) Prune(open []*state.TrackedChange, limits config.Retention, now time.Time) error {
	type entry struct {
		path    string
		touched time.Time
		size    int64
	}
	var entries []entry
	var total int64
	for _, name := range h.outputs() {
		path := h.Path(name)
		needed := slices.ContainsFunc(open, func(c *state.TrackedChange) bool {
			return path == h.Change(c.ID) || c.Stage == state.Starting // whose patch is still in its cycle's folder
		})
		if !needed && !throughLink(string(h), path) {
			touched, size := measure(path)
			entries, total = append(entries, entry{path, touched, size}), total+size
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return a.touched.Compare(b.touched) })
	failures := []error{h.pruneJournal(now)}
	for _, e := range entries {
		if total <= int64(limits.MaxMB)<<20 && e.touched.After(now.AddDate(0, 0, -limits.Days)) {
			break
		}
		failures, total = append(failures, os.RemoveAll(e.path)), total-e.size
	}
	return errors.Join(failures...)
}

func measure(root string) (touched time.Time, size int64) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if size += info.Size(); info.ModTime().After(touched) {
			touched = info.ModTime()
		}
		return nil
	})
	return touched, size
}
