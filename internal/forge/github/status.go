package github

import (
	"cmp"
	"context"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// Values of a pull request's mergeable_state.
const (
	stateClean    = "clean"
	stateHooks    = "has_hooks"
	stateUnstable = "unstable" // only checks that are not required fail
	stateBehind   = "behind"
	stateBlocked  = "blocked" // a rule of the branch is not met
	stateDirty    = "dirty"
)

// Status implements forge.Forge.
func (c *Client) Status(ctx context.Context, p forge.Proposal) (forge.ProposalStatus, error) {
	t, pr, err := c.targetAndPull(ctx, p)
	if err != nil {
		return forge.ProposalStatus{}, err
	}
	s := view(pr).Status(t.branch())
	switch {
	case view(pr).Merged:
	case s.State == forge.Closed:
		err = c.readClosed(ctx, p, &s)
	default:
		err = c.readOpen(ctx, p, pr, t, &s)
	}
	if err != nil {
		return forge.ProposalStatus{}, err
	}
	return s, nil
}

func (c *Client) readClosed(ctx context.Context, p forge.Proposal, s *forge.ProposalStatus) error {
	closed, err := c.lastEvent(ctx, p.Number, "closed")
	if err != nil {
		return err
	}
	s.By = closed.GetActor().GetLogin()
	if s.By != "" {
		may, err := c.mayWrite(ctx, closed.GetActor())
		if err != nil {
			return err
		}
		s.ClosedByOutsider = !may
	}
	return c.readDiscussion(ctx, p.Number, s)
}

func (c *Client) readOpen(ctx context.Context, p forge.Proposal, pr *gh.PullRequest, t target, s *forge.ProposalStatus) error {
	s.Draft = pr.GetDraft()
	if s.Head != p.Head {
		// A pull request learns of a push a moment after its branch does, and
		// our own last push must not look like a person's.
		head, err := c.branchHead(ctx, p.Branch)
		if err != nil {
			return err
		}
		s.Head = cmp.Or(head, s.Head)
	}
	if s.Head == pr.GetHead().GetSHA() {
		s.Conflict, s.Behind = conflicts(pr), pr.GetMergeableState() == stateBehind
	}
	// Whatever would change the rules' effect on it changes one of these.
	r, err := c.rules(ctx, t, s.BaseHead+s.Head+pr.GetMergeableState())
	if err != nil {
		return err
	}
	queued, err := c.inQueue(ctx, t, p.Number)
	if err != nil {
		return err
	}
	s.NeedsReview, s.Queued = r.review, queued || pr.AutoMerge != nil
	seen, err := c.readCI(ctx, s.Head, anyEvent)
	if err != nil {
		return err
	}
	s.Checks = seen.Sum(hosted.Unmet(seen.CI, r.checks))
	if !s.Draft && s.Checks.Verdict == forge.Green {
		if s.Checks.Doubt, err = c.skippedAsDraft(ctx, p.Number, seen); err != nil {
			return err
		}
	}
	return c.readDiscussion(ctx, p.Number, s)
}

// conflicts is false while GitHub has not worked it out.
func conflicts(pr *gh.PullRequest) bool {
	return pr.GetMergeableState() == stateDirty || pr.Mergeable != nil && !*pr.Mergeable
}
