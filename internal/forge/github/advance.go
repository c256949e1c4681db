package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
)

// Advance implements forge.Forge. Like Merge, it keeps to the branch's rules whatever the token may do.
func (c *Client) Advance(ctx context.Context, branch, from, to string) (forge.MergeResult, error) {
	result, err := c.fastForward(ctx, from, to)
	if result.Outcome == forge.Landed {
		result.BranchLeft = c.removeBranch(ctx, branch, to) != nil
	}
	return result, err
}

func (c *Client) fastForward(ctx context.Context, from, to string) (forge.MergeResult, error) {
	t, err := c.target(ctx)
	if err != nil {
		return forge.MergeResult{}, err
	}
	landed, moved := forge.MergeResult{Outcome: forge.Landed, Commit: to}, forge.Moved.Because(t.Name+" has moved.")
	if t.Commit.SHA != from || from == to {
		done, err := c.holds(ctx, t.Commit.SHA, to)
		switch {
		case err != nil:
			return forge.MergeResult{}, err
		case done:
			return landed, nil
		}
		return moved, nil
	}
	switch rules, err := c.rules(ctx, t, ""); {
	case err != nil:
		return forge.MergeResult{}, err
	case rules.noPush:
		return forge.Refused.Because("The rules of " + t.Name + " may demand that changes come through a pull request."), nil
	}
	ref := &gh.Reference{Ref: new("refs/heads/" + t.Name), Object: &gh.GitObject{SHA: &to}}
	_, _, err = c.api.Git.UpdateRef(ctx, c.owner, c.name, ref, false)
	r, ok := refused(err, http.StatusConflict, http.StatusUnprocessableEntity, http.StatusForbidden)
	switch {
	case err == nil:
		return landed, nil
	case !ok, r.Status == http.StatusForbidden && !t.Protected:
		return forge.MergeResult{}, classify(err, push)
	}
	now, err := c.branchHead(ctx, t.Name)
	switch {
	case err != nil:
		return forge.MergeResult{}, err
	case now != from:
		return moved, nil
	}
	return forge.Refused.Because(r.Message), nil
}
