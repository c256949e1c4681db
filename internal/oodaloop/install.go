package oodaloop

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
)

// recentDecisions is how many the state itself holds; the folder has the long log.
const recentDecisions = 3

// snapshotFile is the one file of OODA-loop's that ooda also writes.
const snapshotFile = "evolve/state.json"

// inPlace reports whether folder is the very one that was read.
func (im *Import) inPlace(folder store.Home) bool {
	from, fromErr := os.Stat(im.source.evolve)
	to, toErr := os.Stat(folder.Path("evolve"))
	return fromErr == nil && toErr == nil && os.SameFile(from, to)
}

// Occupied reports whether folder holds state that the import would destroy.
func (im *Import) Occupied(folder store.Home) bool {
	return !im.inPlace(folder) && exists(folder.SnapshotPath())
}

// Install makes the import the state of folder, and returns where it keeps a copy of all that was read.
// After an error folder is as it was. After a crash it holds either the whole import or no snapshot of ours.
func (im *Import) Install(folder store.Home) (kept string, err error) {
	if err := os.MkdirAll(folder.Path("evolve"), 0o700); err != nil {
		return "", err
	}
	stage, err := os.MkdirTemp(folder.Path("evolve"), ".import-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(stage) }() // a leftover is hidden and harmless
	kept = filepath.Join("evolve", "imported", im.now.Format("20060102T150405Z"))
	if err := im.write(store.Home(stage), kept); err != nil {
		return "", err
	}
	names, err := inOrder(stage)
	if err == nil {
		err = moveAll(stage, folder.Path(), names)
	}
	return folder.Path(kept), err
}

func (im *Import) write(stage store.Home, kept string) error {
	var failures []error
	for name, data := range im.source.read {
		failures = append(failures, store.WriteFile(stage.Path(kept, name), data))
	}
	for _, lens := range im.Lenses {
		failures = append(failures, store.WriteJSON(stage.LensPath(lens.Domain), lens))
	}
	for domain, findings := range im.evidence {
		failures = append(failures, store.WriteJSON(stage.SavedPath(domain, raisedBy), state.SkillRun{Report: state.Report{Findings: findings}}))
	}
	s := im.State
	s.Log = im.Decisions // the first save fills the journal from these
	failures = append(failures, stage.Save(&s))
	s.Log = last(im.Decisions, recentDecisions)
	failures = append(failures, stage.Save(&s))
	return errors.Join(failures...)
}

// inOrder lists the staged files: the copy first, and the snapshot last, after all that it needs.
func inOrder(stage string) ([]string, error) {
	var copies, others []string
	err := fs.WalkDir(os.DirFS(stage), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == snapshotFile {
			return err
		}
		if strings.HasPrefix(name, "evolve/imported/") {
			copies = append(copies, name)
		} else {
			others = append(others, name)
		}
		return nil
	})
	return slices.Concat(copies, others, []string{snapshotFile}), err
}

// moveAll moves files from one folder to another, and undoes that if one fails.
func moveAll(from, to string, names []string) error {
	var undos []func() error
	for _, name := range names {
		undo, err := move(filepath.Join(from, name), filepath.Join(to, name))
		if err != nil {
			for _, undo := range slices.Backward(undos) {
				err = errors.Join(err, undo())
			}
			return fmt.Errorf("nothing was imported: %w", err)
		}
		undos = append(undos, undo)
	}
	return nil
}

func move(from, to string) (undo func() error, err error) {
	undo = func() error { return os.Remove(to) }
	if old, err := os.ReadFile(to); err == nil {
		undo = func() error { return store.WriteFile(to, old) }
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return nil, err
	}
	return undo, os.Rename(from, to)
}
