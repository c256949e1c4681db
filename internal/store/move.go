package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/ooda/ooda/internal/git"
)

// InUseError refuses to move state that a running ooda has open.
type InUseError struct {
	Home     Home
	Released bool
}

func (e *InUseError) Error() string {
	if e.Released {
		return fmt.Sprintf("an older ooda is still running on %s: stop its `up`, `run`, `server` or workers, then run this again to upgrade", e.Home)
	}
	return fmt.Sprintf("state_dir has changed, and ooda is running on %s: the state moves at the next start", e.Home)
}

// Settle puts the home where stateDir says, and returns the place as it then
// is. The state is copied, the copy is recorded as the home, and only then do the
// originals go, so a kill at any point leaves one whole home and the next call
// finishes. upgrading is called before a release's state is taken over.
func (p Place) Settle(ctx context.Context, stateDir string, upgrading func() error) (Place, error) {
	if at, recorded := p.location(); recorded && at == (location{Dir: stateDir}) && !p.unclaimed(p.resolve(stateDir)) {
		return Locate(p.Tree), nil
	}
	if err := os.MkdirAll(p.Private, 0o700); err != nil {
		return p, err
	}
	lock := flock.New(filepath.Join(p.Private, "home.lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return p, err
	}
	defer func() { _ = lock.Unlock() }()
	err := p.move(ctx, stateDir, upgrading)
	return Locate(p.Tree), err
}

func (p Place) move(ctx context.Context, stateDir string, upgrading func() error) error {
	at, recorded := p.location()
	from, to := p.resolve(at.Dir), p.resolve(stateDir)
	if at.Left != nil {
		p.remove(ctx, p.resolve(*at.Left), from.owned())
	}
	if at.Next != nil && from.hasState() { // without the original, what is there is no spare copy
		p.remove(ctx, p.resolve(*at.Next), p.resolve(*at.Next).owned())
	}
	if err := p.checkHome(ctx, to); err != nil {
		return err
	}
	moving := !sameFolder(from, to) && from.hasState()
	if moving || at.Released {
		unlock, free := from.lockAll()
		defer unlock()
		if !free {
			return &InUseError{from, at.Released}
		}
	}
	if at.Released && !recorded {
		if err := upgrading(); err != nil {
			return err
		}
	}
	if !moving {
		return errors.Join(p.create(to), WriteJSON(p.locationPath(), location{Dir: stateDir}))
	}
	if to.hasState() || len(to.glob(snapshotFile)) > 0 {
		return fmt.Errorf("both %s and %s hold a project's state: move away the one that you do not want, or change state_dir", from, to)
	}
	for _, step := range []func() error{
		func() error {
			return WriteJSON(p.locationPath(), location{Dir: at.Dir, Released: at.Released, Next: &stateDir})
		},
		func() error { return p.create(to) },
		func() error { return p.copyState(ctx, from, to) },
		func() error { return WriteJSON(p.locationPath(), location{Dir: stateDir, Left: &at.Dir}) },
		func() error { p.remove(ctx, from, to.owned()); return nil },
		func() error { return WriteJSON(p.locationPath(), location{Dir: stateDir}) },
	} {
		if err := cmp.Or(ctx.Err(), step()); err != nil {
			return fmt.Errorf("move the state from %s to %s: %w. Nothing is lost: mend that and try again", from, to, err)
		}
	}
	return nil
}

// checkHome refuses a folder in which a branch could supply the state, or another project keeps its own.
func (p Place) checkHome(ctx context.Context, home Home) error {
	dir, inTree := p.InTree(string(home))
	if rel, _ := filepath.Rel(string(home), p.Tree); filepath.IsLocal(rel) {
		return fmt.Errorf("state_dir %s holds the whole repository: name a folder for the state alone", home)
	}
	if other := p.otherOwner(home); other != "" {
		return fmt.Errorf("state_dir %s holds the state of %s: name another folder, or remove state_dir", home, other)
	}
	if inTree && slices.ContainsFunc(stateFiles, func(name string) bool { return git.Tracks(ctx, p.Tree, dir+"/"+name) }) {
		return fmt.Errorf("git tracks the state in state_dir, or a link to it: run `git rm -r --cached %s` and commit, or remove state_dir", dir)
	}
	return nil
}

// create makes the home. A new one in the working tree ignores itself, which npm honours too.
func (p Place) create(home Home) error {
	if p.unclaimed(home) {
		return WriteJSON(home.Path(ownerFile), owner{p.Tree})
	}
	_, missing := os.Lstat(string(home))
	if _, inTree := p.InTree(string(home)); inTree && missing != nil {
		return WriteFile(home.Path(".gitignore"), []byte("*\n"))
	}
	return os.MkdirAll(string(home), 0o700)
}

func sameFolder(a, b Home) bool {
	first, _ := os.Stat(string(a))
	second, _ := os.Stat(string(b))
	return a == b || os.SameFile(first, second)
}

// lockAll takes the locks that a running server and running workers hold.
func (h Home) lockAll() (unlock func(), free bool) {
	var held []*flock.Flock
	free = true
	for _, name := range h.glob(lockFiles...) {
		lock := flock.New(h.Path(name))
		locked, _ := lock.TryLock()
		held, free = append(held, lock), free && locked
	}
	return func() {
		for _, lock := range held {
			_ = lock.Unlock()
		}
	}, free
}

// removable reports whether a file of ours may be deleted: git does not track it, and no link leads to it.
func (p Place) removable(ctx context.Context, home Home, file string) bool {
	if name, inTree := p.InTree(file); inTree {
		return !throughLink(p.Tree, file) && !git.Tracks(ctx, p.Tree, name)
	}
	return !throughLink(string(home), file)
}

func (p Place) copyState(ctx context.Context, from, to Home) error {
	if from.has(haltName) && from != Home(p.Private) {
		if err := createOnce(filepath.Join(p.Private, haltName), haltReason(from.Path(haltName), nil), time.Now()); err != nil {
			return err
		}
	}
	folders := map[string]bool{}
	for _, top := range from.owned() {
		if err := fs.WalkDir(os.DirFS(string(from)), top, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			for dir := to.Path(name); dir != string(to); folders[dir] = true {
				dir = filepath.Dir(dir)
			}
			if err := os.MkdirAll(filepath.Dir(to.Path(name)), 0o700); err != nil {
				return err
			}
			_ = os.Remove(to.Path(name)) // an earlier try's
			// A hard link costs no time or space, but is safe only if the original goes.
			if _, notLink := os.Readlink(from.Path(name)); notLink != nil && p.removable(ctx, from, from.Path(name)) && os.Link(from.Path(name), to.Path(name)) == nil {
				return ctx.Err()
			}
			return copyFile(from.Path(name), to.Path(name), entry)
		}); err != nil {
			return err
		}
	}
	syncDirs(slices.Collect(maps.Keys(folders))...)
	return nil
}

func copyFile(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	return writeInPlace(to, source, info.ModTime()) // pruning goes by age
}

// remove deletes what it may of some files and folders of a home, and the folders that this empties.
// What stays does no harm, since nothing reads it.
func (p Place) remove(ctx context.Context, home Home, names []string) {
	stop := string(home)
	if _, inTree := p.InTree(stop); inTree {
		stop = p.Tree
	}
	for _, top := range slices.Concat(names, lockFiles, []string{ownerFile}) {
		var files []string
		_ = filepath.WalkDir(home.Path(top), func(file string, _ fs.DirEntry, err error) error {
			if err == nil && p.removable(ctx, home, file) {
				files = append(files, file)
			}
			return nil
		})
		for _, file := range slices.Backward(files) {
			removeWithEmptyParents(file, stop)
		}
	}
}

func removeWithEmptyParents(file, stop string) {
	for len(file) > len(stop) && os.Remove(file) == nil {
		file = filepath.Dir(file)
	}
}
