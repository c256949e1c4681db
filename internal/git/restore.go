package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"github.com/ooda/ooda/internal/filetree"
)

// Restore makes the work tree exactly a fetched commit with a patch applied,
// submodules included. HEAD and the index are left at the commit, so the patch
// is unstaged. With keepIgnored, ignored files such as installed dependencies stay.
// Files that are already right are not written.
func (c *Checkout) Restore(ctx context.Context, commit string, patch []byte, keepIgnored bool) error {
	return c.restore(ctx, commit, patch, kept{ignored: keepIgnored})
}

// RestoreWork is Restore for a tree that someone works in, between their commands: ignored files and empty folders stay.
func (c *Checkout) RestoreWork(ctx context.Context, commit string, patch []byte) error {
	return c.restore(ctx, commit, patch, kept{ignored: true, emptyFolders: true})
}

// Restored reports whether the last Restore ran to its end, and the git dir has not been rebuilt or pruned since.
func (c *Checkout) Restored() bool { return exists(c.gitFile(restoredMark)) }

// kept is what stays in a work tree, although no commit holds it.
type kept struct{ ignored, emptyFolders bool }

func (c *Checkout) restore(ctx context.Context, commit string, patch []byte, keep kept) error {
	tree, err := commit, checkIDs(commit)
	if len(patch) > 0 {
		tree, err = c.patchedTree(ctx, commit, patch)
	}
	if err != nil {
		return err
	}
	files, err := c.listFiles(ctx, tree)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(c.gitFile(restoredMark)); err != nil {
		return err
	}
	err = c.reset(ctx, tree, files, keep)
	if err != nil && ctx.Err() == nil {
		// The index is damaged, or the tree is beyond tidying. Neither is needed.
		if err = errors.Join(os.RemoveAll(c.gitFile("index")), filetree.RemoveAll(c.tree)); err == nil {
			err = c.reset(ctx, tree, files, keep)
		}
	}
	if err != nil {
		return fmt.Errorf("restore the checkout: %w", err)
	}
	if c.head != commit {
		if err := c.git.do(ctx, "update-ref", "--no-deref", "HEAD", commit); err != nil {
			return err
		}
		c.head = commit
	}
	if err = c.writeDotGit(ctx, commit); err == nil && len(patch) > 0 {
		err = c.unstageInDotGit(ctx, commit)
	}
	if err != nil {
		return fmt.Errorf("write the checkout's .git: %w", err)
	}
	if err := c.restoreSubmodules(ctx, files, keep.ignored); err != nil {
		return err
	}
	return os.WriteFile(c.gitFile(restoredMark), nil, 0o644)
}

func (c *Checkout) reset(ctx context.Context, tree string, files []entry, keep kept) error {
	if _, err := c.scanTree(ctx, files); err != nil {
		return err
	}
	_ = c.inTree().do(ctx, "update-index", "-q", "--ignore-submodules", "--refresh") // spares files whose times alone have changed
	if err := c.inTree().do(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", tree); err != nil {
		return err
	}
	// Only now are the ignore rules the right ones.
	return c.clean(ctx, files, keep)
}

func (c *Checkout) clean(ctx context.Context, files []entry, keep kept) error {
	s, err := c.scanTree(ctx, files)
	if err != nil {
		return err
	}
	unwanted := s.untracked
	if !keep.ignored {
		unwanted = slices.Concat(unwanted, s.ignored)
	}
	for _, name := range unwanted {
		if err := errors.Join(ctx.Err(), filetree.RemoveAll(c.inside(name))); err != nil {
			return err
		}
	}
	if !keep.emptyFolders {
		for _, name := range slices.Backward(s.untrackedFolders) {
			_ = os.Remove(c.inside(name)) // stays if it holds ignored files
		}
	}
	if keep.ignored && slices.ContainsFunc(s.untracked, func(name string) bool { return path.Base(name) == ".gitignore" }) {
		return c.clean(ctx, files, keep) // what those rules hid is in plain sight now
	}
	return nil
}
