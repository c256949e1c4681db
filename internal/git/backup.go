package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

// backup holds a hard link to each file that a merge is about to replace. Git unlinks a file before it
// writes the new one, so the link keeps the old content, and a rename brings that back with no room on the disk.
type backup struct {
	worktree
	folder string
	deltas []delta
	linked map[int]bool
}

func (w worktree) backUp(deltas []delta) backup {
	b := backup{w, filepath.Join(w.git.gitDir, "ooda-backup"), deltas, map[int]bool{}}
	b.discard()
	_ = os.Mkdir(b.folder, 0o700) // without links, git restores what it can
	for i, d := range deltas {
		b.linked[i] = d.status != 'A' && os.Link(filepath.Join(w.dir(), d.new.path), b.link(i)) == nil
	}
	return b
}

func (b backup) link(i int) string { return filepath.Join(b.folder, strconv.Itoa(i)) }

func (b backup) discard() { _ = os.RemoveAll(b.folder) }

// restore puts the files back as they were.
func (b backup) restore(ctx context.Context) (err error) {
	for _, d := range b.deltas { // first, which frees the room that the rest may need
		if file := filepath.Join(b.dir(), d.new.path); d.status == 'A' && !isFolder(file) {
			for len(file) > len(b.dir()) && os.Remove(file) == nil {
				file = filepath.Dir(file)
			}
		}
	}
	var unlinked []string
	for i, d := range b.deltas {
		file := filepath.Join(b.dir(), d.new.path)
		switch {
		case b.linked[i]:
			err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.Rename(b.link(i), file))
		case d.status != 'A':
			unlinked = append(unlinked, d.new.path)
		}
	}
	_, checkOutErr := b.git.feed(ctx, unlinked, "checkout-index", "--force", "-z", "--stdin")
	return errors.Join(err, checkOutErr)
}
