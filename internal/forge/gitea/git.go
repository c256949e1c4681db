package gitea

import (
	"cmp"
	"context"
	"errors"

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

// mirror opens a private copy with the default branch's head and the commits, for what the API cannot do.
func (c *Client) mirror(ctx context.Context, t target, commits ...string) (*git.Mirror, error) {
	m, err := git.OpenMirror(ctx, c.options.CacheDir, c.remote(t.Name))
	if err != nil {
		return nil, err
	}
	if err = m.Fetch(ctx, append(commits, t.Commit.ID)...); err == nil {
		err = m.DropRewritten(ctx, t.Commit.ID)
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// conflicts asks git. Gitea also calls a pull request unmergeable while it looks, and while it is a draft.
func (c *Client) conflicts(ctx context.Context, t target, p forge.Proposal) (bool, error) {
	m, err := c.mirror(ctx, t, p.Head)
	if err != nil {
		return false, err
	}
	defer func() { _ = m.Close() }()
	files, err := m.Repo().Conflicts(ctx, git.CommitRange{Base: p.Base, Head: p.Head}, t.Commit.ID)
	return len(files) > 0, err
}

// Advance implements forge.Forge. It pushes, since the API cannot move a branch.
func (c *Client) Advance(ctx context.Context, branch, from, to string) (forge.MergeResult, error) {
	t, err := c.target(ctx)
	if err != nil {
		return forge.MergeResult{}, err
	}
	m, err := c.mirror(ctx, t, to)
	if err != nil {
		return forge.MergeResult{}, err
	}
	defer func() { _ = m.Close() }()
	moved := forge.Moved.Because(t.Name + " has moved.")
	switch done, err := m.Repo().IsAncestor(ctx, to, t.Commit.ID); {
	case err != nil:
		return forge.MergeResult{}, err
	case done:
		return c.landed(ctx, branch, to, to), nil
	case t.Commit.ID != from:
		return moved, nil
	case t.Protected && (!t.UserCanPush || t.RequiredApprovals > 0 || t.EnableStatusCheck): // also if we could push past the rules
		return forge.Refused.Because(t.Name + " is protected, and takes changes by pull request."), nil
	}
	switch refusal, err := m.FastForward(ctx, t.Name, from, to); {
	case errors.Is(err, git.ErrMoved):
		return moved, nil
	case err != nil:
		return forge.MergeResult{}, err
	case refusal != "":
		return forge.Refused.Because(refusal), nil
	}
	return c.landed(ctx, branch, to, to), nil
}

// landed removes the branch that is at tip.
func (c *Client) landed(ctx context.Context, branch, tip, commit string) forge.MergeResult {
	return forge.MergeResult{Outcome: forge.Landed, Commit: commit, BranchLeft: c.removeBranch(ctx, branch, tip) != nil}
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
