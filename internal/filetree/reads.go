package filetree

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// longAgo is an atime, in 2001, that the next read moves under the usual relatime too.
const longAgo = 1e18

// Scan records all of dir as Given, and marks it unread.
func Scan(ctx context.Context, dir string) (*Node, error) {
	root := &Node{Stat: stat(dir)}
	return root, root.scan(ctx, dir)
}

func (n *Node) scan(ctx context.Context, path string) (err error) {
	if n.Stat.isDir() {
		if n.Children, err = list(path); err != nil {
			return err
		}
	}
	err = errors.Join(ctx.Err(), each(n.Children, func(c *Node) error { return c.scan(ctx, path+"/"+c.Name) }))
	if err == nil {
		err = setTimes(path, longAgo, n.Stat.Mtime)
	}
	n.Stat = stat(path)
	return err
}

// Reads names the files that were read since Scan, and says of every folder (the
// top is ".") whether it was listed. Call it before anything else looks at dir.
func (n *Node) Reads(dir string) (files, folders map[string]bool) {
	files, folders = map[string]bool{}, map[string]bool{}
	note := func(name string, c *Node) {
		switch _, atime := lstat(dir + "/" + name); {
		case c.Stat.isDir():
			folders[name] = atime != longAgo
		case atime != longAgo:
			files[name] = true
		}
	}
	note(".", n)
	n.walk("", note)
	return files, folders
}

// RecordsReads reports whether Reads can be believed on dir's file system. On one mounted with noatime it cannot.
func RecordsReads(dir string) bool {
	probe, err := os.MkdirTemp(dir, "reads")
	if err != nil {
		return false
	}
	defer func() { _ = os.RemoveAll(probe) }()
	file := filepath.Join(probe, "file")
	if errors.Join(os.WriteFile(file, []byte("."), 0o600), setTimes(file, longAgo, longAgo), setTimes(probe, longAgo, longAgo)) != nil {
		return false
	}
	_, _ = os.ReadFile(file)
	_, _ = os.ReadDir(probe)
	_, fileRead := lstat(file)
	_, folderRead := lstat(probe)
	return fileRead != longAgo && folderRead != longAgo
}

// Copied names the Given files of dir whose content a Saved file has too. A
// copy that shares the original's blocks is made without reading it.
func (n *Node) Copied(dir string) map[string]bool {
	given, saved := map[int64][]string{}, map[int64][]string{}
	n.walk("", func(name string, c *Node) {
		switch size := c.Stat.Size; {
		case c.Stat.kind() != unix.S_IFREG || size == 0:
		case c.Origin == Given:
			given[size] = append(given[size], name)
		default:
			saved[size] = append(saved[size], name)
		}
	})
	copied := map[string]bool{}
	for size, originals := range given {
		made := map[string]bool{}
		for _, name := range saved[size] {
			made[digest(dir+"/"+name)] = true
		}
		for _, name := range originals {
			if len(made) > 0 && made[digest(dir+"/"+name)] {
				copied[name] = true
			}
		}
	}
	return copied
}

func digest(path string) string {
	sum := sha256.New()
	if file, err := os.Open(path); err == nil {
		_, _ = io.Copy(sum, file)
		_ = file.Close()
	}
	return string(sum.Sum(nil))
}
