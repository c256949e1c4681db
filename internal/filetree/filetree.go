// Package filetree puts a folder back to a recorded state, at the cost of one
// lstat for each file that nobody has touched. It goes by inode and ctime, which
// a command cannot set. Nothing may be writing to the folder meanwhile.
package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// Origin says where an entry comes from, and so who puts it back.
type Origin uint8

const (
	// Given entries are the caller's to write, between Prune and Restore.
	Given Origin = iota
	// Saved entries are put back from a copy. All that a Saved folder holds is Saved or Unwatched.
	Saved
	// Deleted entries were given and then removed. Restore removes them again.
	Deleted
	// Unwatched folders keep whatever is written to them.
	Unwatched
)

// Node is a file, link or folder as it was last seen.
type Node struct {
	Name     string
	Origin   Origin
	Stat     Stat
	Children []*Node // sorted by name
}

// Stat is what tells one state of an entry from another.
type Stat struct {
	Mode         uint32
	Inode        uint64
	Size         int64
	Mtime, Ctime int64 // in nanoseconds
}

func (s Stat) kind() uint32 { return s.Mode & unix.S_IFMT }
func (s Stat) isDir() bool  { return s.kind() == unix.S_IFDIR }

func (s Stat) chmod(path string) error { return unix.Chmod(path, s.Mode&^unix.S_IFMT) }

// lstat returns the zero Stat for what is not there.
func lstat(path string) (s Stat, atime int64) { return lstatAt(unix.AT_FDCWD, path) }

func lstatAt(dir int, name string) (s Stat, atime int64) {
	var raw unix.Stat_t
	if unix.Fstatat(dir, name, &raw, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return Stat{}, 0
	}
	mode := uint32(raw.Mode) //nolint:unconvert // it is narrower on macOS
	return Stat{Mode: mode, Inode: raw.Ino, Size: raw.Size, Mtime: raw.Mtim.Nano(), Ctime: raw.Ctim.Nano()}, raw.Atim.Nano()
}

func stat(path string) Stat {
	s, _ := lstat(path)
	return s
}

func setTimes(path string, atime, mtime int64) error {
	times := []unix.Timespec{unix.NsecToTimespec(atime), unix.NsecToTimespec(mtime)}
	return unix.UtimesNanoAt(unix.AT_FDCWD, path, times, unix.AT_SYMLINK_NOFOLLOW)
}

func (n *Node) child(name string) *Node {
	if n == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(n.Children, name, func(c *Node, name string) int { return strings.Compare(c.Name, name) }); found {
		return n.Children[i]
	}
	return nil
}

func (n *Node) sort() {
	slices.SortFunc(n.Children, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
}

// Touched reports whether the entry at a slash-separated path, or a folder above it, is Saved or Deleted.
func (n *Node) Touched(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if n = n.child(part); n == nil || n.Origin != Given {
			return n != nil
		}
	}
	return false
}

// walk visits all below n, parents first, with slash-separated names after prefix.
func (n *Node) walk(prefix string, visit func(name string, n *Node)) {
	for _, c := range n.Children {
		visit(prefix+c.Name, c)
		if len(c.Children) > 0 {
			c.walk(prefix+c.Name+"/", visit)
		}
	}
}

// workers bounds the goroutines of all walks together.
var workers = make(chan struct{}, 2*runtime.NumCPU())

// each calls do for every node, side by side for folders while a worker is free.
func each(nodes []*Node, do func(*Node) error) error {
	var group errgroup.Group
	var err error
	for _, n := range nodes {
		free := workers
		if !n.Stat.isDir() {
			free = nil
		}
		select {
		case free <- struct{}{}:
			group.Go(func() error {
				defer func() { <-workers }()
				return do(n)
			})
		default:
			err = do(n)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, group.Wait())
}

// list returns a folder's entries as they are now, sorted.
func list(dir string) ([]*Node, error) {
	entries, err := os.ReadDir(dir)
	nodes := make([]*Node, len(entries))
	for i, entry := range entries {
		nodes[i] = &Node{Name: entry.Name(), Stat: stat(dir + "/" + entry.Name())}
	}
	return nodes, err
}

// RemoveAll is os.RemoveAll that also gets into folders without permissions.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// WalkDir visits a folder before it reads it, and follows no link.
	_ = filepath.WalkDir(path, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(path)
}

// Tick waits for the clock of dir's file system to move on. Until then, a write
// could leave a file with the ctime that was just recorded.
func Tick(dir string) error {
	probe := filepath.Join(dir, "clock")
	if err := os.WriteFile(probe, []byte("."), 0o600); err != nil {
		return err
	}
	start := stat(probe).Ctime
	for deadline := time.Now().Add(3 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if err := os.WriteFile(probe, []byte("."), 0o600); err != nil || stat(probe).Ctime != start {
			return err
		}
	}
	return fmt.Errorf("the file system of %s does not record when files change: set XDG_CACHE_HOME to a folder on another", dir)
}
