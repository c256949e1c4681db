package git

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/internal/fault"
)

// CommitSpec is all that a commit's id depends on.
type CommitSpec struct {
	Base     string
	Patch    []byte
	Previous string // the head that we pushed earlier, or ""
	Message  string
	Author   Author
	When     time.Time
}

// Commit makes the commit whose files are Base with Patch applied. The same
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
	commit, err := c.commitTree(ctx, tree, parents, spec.Message, spec.Author, spec.When)
	if err == nil {
		c.held = append(c.held, commit)
	}
	return commit, err
}

func (h history) commitTree(ctx context.Context, tree string, parents []string, message string, author Author, when time.Time) (string, error) {
	author = author.orFallback()
	git := h.git
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		git = git.withEnv(role+"_NAME="+author.Name, role+"_EMAIL="+author.Email,
			fmt.Sprintf("%s_DATE=@%d +0000", role, max(when.Unix(), 0)))
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	message = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(message, "\x00", ""), "\uFFFD"))
	return git.withInput([]byte(message+"\n")).line(ctx, args...)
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
