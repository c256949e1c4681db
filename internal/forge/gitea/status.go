package gitea

import (
	"cmp"
	"context"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/forge"
)

// Status implements forge.Forge.
func (c *Client) Status(ctx context.Context, p forge.Proposal) (forge.ProposalStatus, error) {
	t, pr, err := c.targetAndPull(ctx, p)
	if err != nil {
		return forge.ProposalStatus{}, err
	}
	s := forge.ProposalStatus{Head: pr.Head.Sha, BaseHead: t.Commit.ID}
	switch {
	case pr.HasMerged && pr.Base.Ref != t.Name:
		s.State, s.MergedInto = forge.Closed, pr.Base.Ref
		return s, nil
	case pr.HasMerged:
		s.State, s.MergeCommit, s.By = forge.Merged, mergeCommit(pr), person(pr.MergedBy, "")
		return s, nil
	case pr.State == sdk.StateClosed:
		err = c.readClosed(ctx, pr, &s)
	default:
		err = c.readOpen(ctx, t, p, pr, &s)
	}
	if err == nil {
		err = c.readDiscussion(ctx, pr, &s)
	}
	if err != nil {
		return forge.ProposalStatus{}, err
	}
	return s, nil
}

// targetAndPull reads the pull request last: a merge that ends meanwhile must not pass for a moved base.
func (c *Client) targetAndPull(ctx context.Context, p forge.Proposal) (t target, pr *sdk.PullRequest, err error) {
	if t, err = c.target(ctx); err == nil {
		pr, err = c.pull(ctx, p.Number)
	}
	return t, pr, err
}

func mergeCommit(pr *sdk.PullRequest) string { return *cmp.Or(pr.MergedCommitID, new(string)) }

func (c *Client) readClosed(ctx context.Context, pr *sdk.PullRequest, s *forge.ProposalStatus) error {
	s.State = forge.Closed
	events, _, err := c.events(ctx, pr.Index)
	for _, e := range slices.Backward(events) {
		if e.Type == "close" && e.User != nil {
			may, err := c.mayWrite(ctx)(person(e.User, ""))
			s.By, s.ClosedByOutsider = e.User.UserName, !may
			return err
		}
	}
	return err
}

func (c *Client) readOpen(ctx context.Context, t target, p forge.Proposal, pr *sdk.PullRequest, s *forge.ProposalStatus) (err error) {
	s.State, s.NeedsReview, s.Behind = forge.Open, t.RequiredApprovals > 0, c.refusedAsBehind(s.Head)
	if !pr.Mergeable && s.Head == p.Head && s.BaseHead != p.Base {
		if s.Conflict, err = c.conflicts(ctx, t, p); err != nil {
			return err
		}
	}
	seen, _, err := c.readCI(ctx, s.Head)
	s.Checks = t.sum(seen)
	return err
}
