package gitea

import (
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
	s := view(pr).Status(t.branch())
	switch {
	case pr.HasMerged:
		return s, nil
	case s.State == forge.Closed:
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

func (c *Client) readClosed(ctx context.Context, pr *sdk.PullRequest, s *forge.ProposalStatus) error {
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
	s.NeedsReview, s.Behind = t.RequiredApprovals > 0, c.refusedAsBehind(s.Head)
	if !pr.Mergeable && s.Head == p.Head && s.BaseHead != p.Base {
		if s.Conflict, err = c.conflicts(ctx, t, p); err != nil {
			return err
		}
	}
	seen, _, err := c.readCI(ctx, s.Head)
	s.Checks = t.sum(seen)
	return err
}
