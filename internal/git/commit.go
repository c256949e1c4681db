package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ooda/ooda/internal/fault"
)

// CommitSpec is all that a commit's id depends on.
type CommitSpec struct {
	Base     string
	Patch    []byte
	Previous string // the head that we pushed earlier, or ""
	Message  string
	When     time.Time
}

// Commit makes, in ooda's name and unsigned, the commit whose files are Base with Patch applied. The same
// spec gives the same id on any machine, and no work tree is touched. The commit
// descends from both Previous and Base, so a branch only ever moves forward.
func (c *Checkout) Commit(ctx context.Context, spec CommitSpec) (string, error) {
	tree, err := c.patchedTree(ctx, spec.Base, spec.Patch)
	if err != nil {
		return "", err
	}
	parents := []string{spec.Base}
	if spec.Previous != "" {
		hasBase, err := c.IsAncestor(ctx, spec.Base, spec.Previous)
		if err != nil {
			return "", err
		}
		parents = []string{spec.Previous}
		if !hasBase {
			parents = append(parents, spec.Base)
		}
	}
	commit, err := c.commitTree(ctx, tree, parents, spec.Message, Committer{}, spec.When)
	if err == nil {
		c.held = append(c.held, commit)
	}
	return commit, err
}

// Recommit makes a commit of ours again as a committer's, with their signature and sign-off. No two
// signatures need be alike, so the first result is kept in a folder, and serves every repeat.
func (c *Checkout) Recommit(ctx context.Context, commit string, by Committer, keep string) (string, error) {
	if err := checkIDs(commit); err != nil {
		return "", err
	}
	file := filepath.Join(keep, commit)
	object, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		if !by.sign && !by.signOff {
			return commit, nil
		}
		if object, err = c.objectBy(ctx, commit, by); err == nil {
			err = cmp.Or(os.MkdirAll(keep, 0o700), renameio.WriteFile(file, object, 0o600))
		}
	}
	if err == nil {
		commit, err = c.git.withInput(object).line(ctx, "hash-object", "-t", "commit", "-w", "--stdin")
	}
	if err == nil {
		c.held = append(c.held, commit)
	}
	return commit, err
}

func (c *Checkout) objectBy(ctx context.Context, commit string, by Committer) ([]byte, error) {
	out, err := c.git.line(ctx, "log", "--max-count=1", "--format=%ct %T %P%n%B", commit, "--")
	if err != nil {
		return nil, err
	}
	header, message, _ := strings.Cut(out, "\n")
	fields := strings.Fields(header)
	seconds, err := strconv.ParseInt(fields[0], 10, 64)
	if err == nil {
		commit, err = c.commitTree(ctx, fields[1], fields[2:], message, by, time.Unix(seconds, 0))
	}
	if err != nil {
		return nil, err
	}
	return c.git.run(ctx, "cat-file", "commit", commit)
}

func (h history) commitTree(ctx context.Context, tree string, parents []string, message string, by Committer, when time.Time) (string, error) {
	message = by.signedOff(strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", ""), "\uFFFD")))
	date := fmt.Sprintf("_DATE=@%d +0000", max(when.Unix(), 0))
	git := h.git.withEnv(by.identity()...).withEnv("GIT_AUTHOR"+date, "GIT_COMMITTER"+date).withInput([]byte(message + "\n"))
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if by.sign {
		return by.signWith(ctx, git, args)
	}
	return git.line(ctx, append(args, "--no-gpg-sign")...)
}

// patchedTree returns the id of a commit's tree with a patch applied.
func (c *Checkout) patchedTree(ctx context.Context, commit string, patch []byte) (string, error) {
	if err := checkIDs(commit); err != nil {
		return "", err
	}
	tree, err := c.TreeID(ctx, commit)
	if err == nil && tree == "" {
		err = fmt.Errorf("commit %s has not been fetched into the checkout", commit)
	}
	if err != nil || len(patch) == 0 {
		return tree, err
	}
	git, discard, err := c.scratch(ctx, tree)
	if err != nil {
		return "", err
	}
	defer discard()
	err = git.withInput(patch).do(ctx, "apply", "--cached", "--whitespace=nowarn")
	if exit, ok := errors.AsType[*exitError](err); ok && mentions(err, "patch", "in index", "invalid path", "symbolic link") {
		return "", fault.Finalf("the patch does not apply to commit %.12s: %s", commit, exit.summary())
	}
	if err != nil {
		return "", err
	}
	return git.line(ctx, "write-tree")
}
