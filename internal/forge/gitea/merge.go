package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/store"
)

// afterCheck is how long Gitea gets to look for conflicts, which it does after each push.
const afterCheck = time.Second

// Merge implements forge.Forge. It never forces, so the branch's rules bind an admin's token too.
func (c *Client) Merge(ctx context.Context, p forge.Proposal, m forge.MergeOptions) (forge.MergeResult, error) {
	t, pr, err := c.targetAndPull(ctx, p)
	if err != nil {
		return forge.MergeResult{}, err
	}
	if result, ok := c.settled(ctx, p, t, pr); ok {
		return result, nil
	}
	if mergeStyle(t.repo) == sdk.MergeStyleFastForwardOnly && m.Onto != p.Base {
		return c.markBehind(p.Head)
	}
	if result, err := c.obstacle(ctx, t, pr, m.Onto); err != nil || result.Outcome != "" {
		return result, err
	}
	_, _, cause := c.api(ctx).MergePullRequest(c.owner, c.name, pr.Index, sdk.MergePullRequestOption{
		Style: mergeStyle(t.repo), Title: m.Title, Message: m.Body(), HeadCommitId: p.Head, DeleteBranchAfterMerge: new(false),
	})
	// The reply does not name the commit, and an error may hide a merge.
	if pr, err = c.pull(ctx, p.Number); err == nil {
		if result, ok := c.settled(ctx, p, t, pr); ok {
			return result, nil
		}
	}
	if cause == nil {
		return forge.MergeResult{}, cmp.Or(err, errors.New("the merge was accepted, but does not show"))
	}
	return c.whyRefused(cause, p)
}

// settled is hosted.Pull.Settled, and removes the branch of a head that has landed.
func (c *Client) settled(ctx context.Context, p forge.Proposal, t target, pr *sdk.PullRequest) (forge.MergeResult, bool) {
	result, ok := view(pr).Settled(p.Head, t.branch())
	if result.Outcome == forge.Landed {
		result = c.landed(ctx, p.Branch, p.Head, result.Commit)
	}
	return result, ok
}

// obstacle has no outcome if nothing that we can see is in the way.
func (c *Client) obstacle(ctx context.Context, t target, pr *sdk.PullRequest, onto string) (forge.MergeResult, error) {
	switch result, untested := view(pr).Untested(t.branch(), onto); {
	case untested:
		return result, nil
	case pr.Draft:
		return forge.Blocked.Because("Its title marks it as work in progress."), nil
	case !t.UserCanMerge:
		return forge.Blocked.Because("The branch's rules do not let ooda's account merge, so merge it yourself."), nil
	case mergeStyle(t.repo) == "":
		return forge.Refused.Because("The repository's settings allow no merge style."), nil
	case t.RequiredApprovals == 0:
		return forge.MergeResult{}, nil
	}
	// Unless its rules say otherwise, Gitea also counts approvals of earlier heads.
	reviews, _, err := c.reviews(ctx, pr)
	approvals := len(slices.DeleteFunc(reviews, func(r *sdk.PullReview) bool {
		return r.State != sdk.ReviewStateApproved || !r.Official || r.Dismissed || r.CommitID != pr.Head.Sha
	}))
	if err != nil || int64(approvals) >= t.RequiredApprovals {
		return forge.MergeResult{}, err
	}
	return forge.Blocked.Because(fmt.Sprintf("The branch's rules require %s, and this head has %d.", plain.Count(int(t.RequiredApprovals), "approving review"), approvals)), nil
}

// mergeStyle prefers what makes one commit, which is the easiest to revert.
func mergeStyle(repo *sdk.Repository) sdk.MergeStyle {
	switch {
	case repo.AllowSquash:
		return sdk.MergeStyleSquash
	case repo.AllowMerge:
		return sdk.MergeStyleMerge
	case repo.AllowRebaseMerge:
		return sdk.MergeStyleRebaseMerge
	case repo.AllowRebase:
		return sdk.MergeStyleRebase
	case repo.AllowFastForwardOnlyMerge:
		return sdk.MergeStyleFastForwardOnly
	}
	return ""
}

// whyRefused goes by the message, since most refusals share one status.
func (c *Client) whyRefused(cause error, p forge.Proposal) (forge.MergeResult, error) {
	r, ok := refused(cause, http.StatusMethodNotAllowed, http.StatusConflict)
	switch {
	case !ok:
		return forge.MergeResult{}, classify(cause, writePulls)
	case r.Says("try again later"):
		return forge.MergeResult{}, fault.Waitf(afterCheck, "Gitea has not found pull request %d free of conflicts yet", p.Number)
	case r.Says("out of date"):
		return forge.Moved.Because(r.Message), nil
	case r.Says("behind the base"):
		return c.markBehind(p.Head)
	case r.Says("wont sign", "won't sign"):
		return c.markUnsigned(p, r.Message)
	case r.Says("status checks", "approvals", "requested changes", "review requests", "in progress"):
		return forge.Blocked.Because(r.Message), nil
	}
	return forge.Refused.Because(r.Message), nil
}

// Only an admin can read the rule that a branch be up to date. So the head that
// was refused for it is kept, for Status to report.
func (c *Client) behindFile() string { return filepath.Join(c.options.CacheDir, "behind") }

func (c *Client) markBehind(head string) (forge.MergeResult, error) {
	if err := store.WriteFile(c.behindFile(), []byte(head)); err != nil {
		return forge.MergeResult{}, err
	}
	return forge.Moved.Because("The branch's rules demand that it be up to date."), nil
}

func (c *Client) refusedAsBehind(head string) bool {
	marked, err := os.ReadFile(c.behindFile())
	return err == nil && string(marked) == head
}
