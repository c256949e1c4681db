package filetree

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Prune removes all that was added to or changed in the Given part of dir, and reports whether every
// Given file is still there. The caller then writes the Given entries that it wants, and calls Restore.
func (n *Node) Prune(ctx context.Context, dir string) (complete bool, err error) {
	var missing atomic.Bool
	err = n.prune(ctx, dir, &missing)
	return !missing.Load(), err
}

func (n *Node) prune(ctx context.Context, dir string, missing *atomic.Bool) error {
	if err := errors.Join(ctx.Err(), n.tidy(dir)); err != nil {
		return err
	}
	return each(n.Children, func(c *Node) error {
		switch path := dir + "/" + c.Name; {
		case c.Origin != Given:
			return nil
		case c.Stat.isDir():
			return c.prune(ctx, path, missing)
		case stat(path) != c.Stat:
			missing.Store(true)
			return RemoveAll(path)
		}
		return nil
	})
}

// tidy makes dir a folder that we can write to, and that holds no name which n lacks.
func (n *Node) tidy(dir string) error {
	now := stat(dir)
	if now == n.Stat {
		return nil
	}
	if !now.isDir() {
		if err := errors.Join(RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
			return err
		}
	}
	if err := (Stat{Mode: n.Stat.Mode | 0o700}).chmod(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if n.child(entry.Name()) == nil {
			err = errors.Join(err, RemoveAll(dir+"/"+entry.Name()))
		}
	}
	return err
}

// Restore puts back the Saved entries of dir from store, and records the Given
// ones as they are now. After an error, neither n nor dir is of any use.
func (n *Node) Restore(ctx context.Context, dir, store string) error {
	switch {
	case n.Origin == Deleted:
		return RemoveAll(dir)
	case n.Origin == Unwatched && !stat(dir).isDir():
		return errors.Join(RemoveAll(dir), os.Mkdir(dir, 0o700)) // the caller knows whether it may be empty
	case n.Origin == Unwatched:
		return nil
	case n.Origin == Given:
		return n.adopt(ctx, dir, store)
	case n.Stat.isDir():
		return n.restoreFolder(ctx, dir, store)
	}
	if err := RemoveAll(dir); err != nil {
		return err
	}
	err := copyEntry(store, dir, n.Stat)
	n.Stat = stat(dir)
	return err
}

func (n *Node) restoreChildren(ctx context.Context, dir, store string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Nearly all the time goes here, and looking up one name costs far less than a whole path.
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: dir, Err: err}
	}
	var todo []*Node
	for _, c := range n.Children {
		if c.Origin == Saved && !c.Stat.isDir() {
			if now, _ := lstatAt(fd, c.Name); now == c.Stat {
				continue
			}
		}
		todo = append(todo, c)
	}
	_ = unix.Close(fd)
	return each(todo, func(c *Node) error { return c.Restore(ctx, dir+"/"+c.Name, store+"/"+c.Name) })
}

func (n *Node) restoreFolder(ctx context.Context, dir, store string) error {
	if err := n.tidy(dir); err != nil {
		return err
	}
	if err := n.restoreChildren(ctx, dir, store); err != nil || stat(dir) == n.Stat {
		return err
	}
	err := errors.Join(n.Stat.chmod(dir), setTimes(dir, n.Stat.Mtime, n.Stat.Mtime))
	n.Stat = stat(dir)
	return err
}

// adopt records a Given entry.
func (n *Node) adopt(ctx context.Context, path, store string) error {
	ours := slices.DeleteFunc(slices.Clone(n.Children), func(c *Node) bool { return !c.holdsSaved() })
	if n.Stat = stat(path); !n.Stat.isDir() {
		if n.Children = nil; len(ours) > 0 {
			return errors.New(path + " is no longer a folder")
		}
		return nil
	}
	present, err := list(path)
	if err != nil {
		return err
	}
	n.Children = ours
	n.Children = append(n.Children, slices.DeleteFunc(present, func(c *Node) bool { return n.child(c.Name) != nil })...)
	n.sort()
	err = n.restoreChildren(ctx, path, store)
	n.Stat = stat(path)
	return err
}

func (n *Node) holdsSaved() bool {
	return n.Origin != Given || slices.ContainsFunc(n.Children, (*Node).holdsSaved)
}
