package gitea

import (
	"context"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/forge"
)

var _ forge.BotPulls = (*Client)(nil)

// BotPulls implements forge.BotPulls.
func (c *Client) BotPulls(ctx context.Context) (found []forge.BotPull, err error) {
	pulls, err := c.pulls(ctx, backlogPages, sdk.StateOpen)
	if err != nil {
		return nil, err
	}
	for _, pr := range pulls {
		if !forge.IsBotBranch(branchOf(pr)) {
			continue
		}
		if at, err := c.requestedAt(ctx, pr.Index, pr.Labels); err != nil {
			return nil, err
		} else if !at.IsZero() {
			found = append(found, forge.BotPull{Number: int(pr.Index), Title: pr.Title, Head: pr.Head.Sha})
		}
	}
	return found, nil
}
