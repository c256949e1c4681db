package github

import (
	"context"
	"net/http"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
)

// Withdraw implements forge.Hosted.
func (c *client) Withdraw(ctx context.Context, p forge.Proposal) error {
	pr, err := c.pull(ctx, p.Number)
	if err != nil || pr.GetState() != "open" {
		return err
	}
	// Auto-merge goes first, or it could put the pull request back in the queue.
	if pr.AutoMerge != nil {
		if err := c.takeBack(ctx, disableAutoMerge, pr); err != nil {
			return err
		}
	}
	t, err := c.target(ctx)
	if err != nil {
		return err
	}
	if queued, err := c.inQueue(ctx, t, p.Number); err != nil || !queued {
		return err
	}
	return c.takeBack(ctx, dequeue, pr)
}

// takeBack does not fail for having come too late: Status tells of the merge.
func (c *client) takeBack(ctx context.Context, mutation string, pr *gh.PullRequest) error {
	err := c.mutate(ctx, mutation, variables{ID: pr.GetNodeID()})
	if _, ok := refused(err, http.StatusUnprocessableEntity); ok {
		if now, err := c.pull(ctx, pr.GetNumber()); err != nil || now.GetState() != "open" {
			return err
		}
	}
	return classify(err, mergePulls)
}
