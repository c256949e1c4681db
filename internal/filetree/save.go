package filetree

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// Save records dir, and copies to store all that differs from given, which may
// be nil. Unwatched folders are named by their paths below dir.
func Save(ctx context.Context, dir, store string, given *Node, unwatched ...string) (*Node, error) {
	s := saver{}
	for _, name := range unwatched {
		s.unwatched = append(s.unwatched, filepath.Join(dir, name))
	}
	root := &Node{Stat: stat(dir)}
	return root, s.save(ctx, root, given, dir, store)
}

type saver struct{ unwatched []string }

func (s saver) save(ctx context.Context, n, given *Node, path, store string) (err error) {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !n.Stat.isDir() && given != nil && n.Stat == given.Stat:
		return nil
	case !n.Stat.isDir():
		n.Origin = Saved
		return copyEntry(path, store, n.Stat)
	case slices.Contains(s.unwatched, path):
		n.Origin = Unwatched
		return nil
	case given == nil || !given.Stat.isDir():
		n.Origin, given = Saved, &Node{}
	}
	if err := os.MkdirAll(store, 0o700); err != nil {
		return err
	}
	if n.Children, err = list(path); err != nil {
		return err
	}
	var deleted []*Node
	for _, c := range given.Children {
		if n.child(c.Name) == nil {
			deleted = append(deleted, &Node{Name: c.Name, Origin: Deleted})
		}
	}
	err = each(n.Children, func(c *Node) error {
		return s.save(ctx, c, given.child(c.Name), path+"/"+c.Name, store+"/"+c.Name)
	})
	n.Children = append(n.Children, deleted...)
	n.sort()
	return err
}

// Copy copies a file or a link, if it is there, to a free place. It keeps the mode and the mtime.
func Copy(from, to string) error { return copyEntry(from, to, stat(from)) }

// copyEntry copies a file or a link, with its mode and mtime. Pipes and sockets end with their command.
func copyEntry(from, to string, s Stat) (err error) {
	switch s.kind() {
	case unix.S_IFLNK:
		var target string
		if target, err = os.Readlink(from); err == nil {
			err = os.Symlink(target, to)
		}
	case unix.S_IFREG:
		if err = copyFile(from, to, s.Size); err == nil {
			err = s.chmod(to)
		}
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return setTimes(to, s.Mtime, s.Mtime)
}

// copyFile shares the blocks where the file system can. It fails if from is too short, as after a power cut.
func copyFile(from, to string, size int64) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(target, source, size)
	return errors.Join(err, target.Close())
}
