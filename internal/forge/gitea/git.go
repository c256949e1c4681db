package gitea

import (
	"cmp"
	"context"
	"errors"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
	"github.com/ooda/ooda/internal/git"
)

func (c *Client) cloneURL() string { return c.base + "/" + c.options.Repo + ".git" }

// Remote implements forge.Forge.
func (c *Client) Remote(ctx context.Context) (git.Remote, error) {
	repo, err := c.repository(ctx)
	if err != nil {
		return git.Remote{}, err
	}
	return c.remote(cmp.Or(c.options.DefaultBranch, repo.DefaultBranch)), nil
}

func (c *Client) remote(branch string) git.Remote {
	return hosted.Remote(c.cloneURL(), branch, c.options.Token)
}

// checkout opens a private checkout with the default branch's head and the commits, for what the API cannot do.
func (c *Client) checkout(ctx context.Context, t target, commits ...string) (*git.Checkout, error) {
	co, err := git.OpenCheckout(ctx, c.options.CacheDir)
	if err != nil {
		return nil, err
	}
	if err := co.Fetch(ctx, c.remote(t.Name), append(commits, t.Commit.ID)...); err != nil {
		return nil, errors.Join(err, co.Close())
	}
	return co, nil
}

// conflicts asks git. Gitea also calls a pull request unmergeable while it looks, and while it is a draft.
func (c *Client) conflicts(ctx context.Context, t target, p forge.Proposal) (bool, error) {
	co, err := c.checkout(ctx, t, p.Base, p.Head)
	if err != nil {
		return false, err
	}
	defer func() { _ = co.Close() }()
	patch, err := co.PatchBetween(ctx, p.Base, p.Head)
	if err != nil {
		return false, err
	}
	_, files, err := co.Rebase(ctx, p.Base, patch, t.Commit.ID)
	return len(files) > 0, err
}

// Advance implements forge.Forge. It pushes, since the API cannot move a branch.
func (c *Client) Advance(ctx context.Context, branch, from, to string) (forge.MergeResult, error) {
	t, err := c.target(ctx)
	if err != nil {
		return forge.MergeResult{}, err
	}
	co, err := c.checkout(ctx, t, to)
	if err != nil {
		return forge.MergeResult{}, err
	}
	defer func() { _ = co.Close() }()
	landed, err := co.IsAncestor(ctx, to, t.Commit.ID)
	if err == nil && !landed && t.Commit.ID == from {
		if t.Protected && (!t.UserCanPush || t.RequiredApprovals > 0 || t.EnableStatusCheck) { // also where we could push past the rules
			return stopped(forge.Refused, t.Name+" is protected, and takes changes by pull request."), nil
		}
		landed, err = co.Push(ctx, c.remote(t.Name), to, t.Name)
		if final, ok := errors.AsType[*fault.Final](err); ok && t.Protected {
			return stopped(forge.Refused, final.Reason), nil
		}
	}
	switch {
	case err != nil:
		return forge.MergeResult{}, err
	case !landed:
		return stopped(forge.Moved, t.Name+" has moved."), nil
	}
	return c.landed(ctx, branch, to, to), nil
}

// landed removes the branch that is at tip. One that is left behind must not hide that the commit has landed.
func (c *Client) landed(ctx context.Context, branch, tip, commit string) forge.MergeResult {
	_ = c.removeBranch(ctx, branch, tip)
	return forge.MergeResult{Outcome: forge.Landed, Commit: commit}
}

// removeBranch deletes a branch, unless someone has moved it from head.
func (c *Client) removeBranch(ctx context.Context, name, head string) error {
	branch, _, err := c.api(ctx).GetRepoBranch(c.owner, c.name, name)
	if err == nil && branch.Commit != nil && branch.Commit.ID == head {
		_, _, err = c.api(ctx).DeleteRepoBranch(c.owner, c.name, name)
	}
	if hidden(err) {
		return nil // it is gone, or a rule keeps it
	}
	return classify(err, push)
}
