package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/internal/fault"
)

// keepLeftovers copies out the new files, such as a fresh lockfile, which the
// tests need but a Restore would remove.
func (w *Workspace) keepLeftovers(ctx context.Context, base string) (problem string, err error) {
	patch, err := w.Checkout.Patch(ctx, base)
	if tooLarge, ok := errors.AsType[*fault.Final](err); ok {
		return "setup_command leaves too many files that git does not ignore.\n" + tooLarge.Reason, nil
	}
	if err != nil || len(patch) == 0 {
		return "", err
	}
	head, err := w.commitOf(ctx, base, patch)
	if err != nil {
		return "", err
	}
	changes, err := w.Diff(ctx, base, head)
	if err != nil {
		return "", err
	}
	var added []string
	for _, change := range changes {
		if change.Status == diff.Added || change.Status == diff.Renamed {
			added = append(added, change.Path)
		}
	}
	_, err = copyMissing(ctx, w.Dir(), w.slotFile(leftoverFolder), added)
	return "", err
}

// returnLeftovers puts back those that the source does not have itself, and names them.
func (w *Workspace) returnLeftovers(ctx context.Context) ([]string, error) {
	kept, err := listFiles(w.slotFile(leftoverFolder), ".", fs.ModeSymlink)
	if err != nil {
		return nil, err
	}
	return copyMissing(ctx, w.slotFile(leftoverFolder), w.Dir(), kept)
}

// listFiles names the regular files below the folder top of dir, and the entries of the types in also.
func listFiles(dir, top string, also fs.FileMode) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(dir), top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&^also == 0 {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

// copyMissing copies the files and links whose place is free. No link leads it out of either folder.
func copyMissing(ctx context.Context, fromDir, toDir string, names []string) (copied []string, err error) {
	if err := os.MkdirAll(toDir, 0o700); err != nil {
		return nil, err
	}
	from, err := os.OpenRoot(fromDir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }()
	to, err := os.OpenRoot(toDir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = to.Close() }()
	for _, name := range names {
		if _, err := to.Lstat(name); !errors.Is(err, fs.ErrNotExist) || to.MkdirAll(path.Dir(name), 0o755) != nil {
			continue
		}
		if err := cmp.Or(ctx.Err(), copyFile(from, to, name)); err != nil {
			return nil, fmt.Errorf("keep what setup_command made: %w", err)
		}
		copied = append(copied, name)
	}
	return copied, nil
}

func copyFile(from, to *os.Root, name string) error {
	if target, err := from.Readlink(name); err == nil {
		return to.Symlink(target, name)
	}
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	copied, err := to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close())
}
