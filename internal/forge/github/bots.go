package github

import (
	"context"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

var _ forge.BotPulls = (*Client)(nil)

// BotPulls implements forge.BotPulls.
func (c *Client) BotPulls(ctx context.Context) (found []forge.BotPull, err error) {
	pulls, err := c.pulls(ctx, backlogPages, gh.PullRequestListOptions{State: "open"})
	if err != nil {
		return nil, err
	}
	for _, pr := range pulls {
		if fromFork(pr) || !forge.IsBotBranch(pr.GetHead().GetRef()) || !hasLabel(pr.Labels, hosted.TaskLabel) {
			continue
		}
		// Only one who may write can have pushed its branch.
		if requested, err := c.requested(ctx, &gh.Issue{Number: pr.Number}, true); err != nil {
			return nil, err
		} else if requested {
			found = append(found, forge.BotPull{Number: pr.GetNumber(), Title: pr.GetTitle(), Head: pr.GetHead().GetSHA()})
		}
	}
	return found, nil
}
