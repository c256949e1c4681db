package github

import (
	"context"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// SetStatus implements forge.Forge.
func (c *Client) SetStatus(ctx context.Context, p forge.Proposal, markdown string) error {
	pr, err := c.pull(ctx, p.Number)
	if err != nil {
		return err
	}
	return c.setStatus(ctx, pr, markdown)
}

func (c *Client) setStatus(ctx context.Context, pr *gh.PullRequest, markdown string) error {
	body := hosted.StatusBody(markdown)
	ours, err := c.statusComment(ctx, pr)
	switch {
	case err != nil:
		return err
	case ours == nil:
		_, _, err = c.api.Issues.CreateComment(ctx, c.owner, c.name, pr.GetNumber(), &gh.IssueComment{Body: &body})
	case !hosted.SameText(ours.GetBody(), body):
		_, _, err = c.api.Issues.EditComment(ctx, c.owner, c.name, ours.GetID(), &gh.IssueComment{Body: &body})
	}
	return classifyOnPull(err, pr.GetNumber(), writePulls)
}

// statusComment returns our comment, or nil. Anyone can type the marker, so it
// counts only from us or from a maintainer.
func (c *Client) statusComment(ctx context.Context, pr *gh.PullRequest) (*comment, error) {
	comments, err := c.comments(ctx, pr.GetNumber())
	if err != nil {
		return nil, err
	}
	for _, comment := range comments {
		if !hosted.IsStatus(comment.GetBody()) {
			continue
		}
		if c.isUs(comment, pr) {
			return &comment, nil
		}
		if may, err := c.mayWrite(ctx, comment.GetUser()); may || err != nil {
			return &comment, err
		}
	}
	return nil, nil
}

// isUs knows us without a request, which not every kind of token could make:
// we opened the pull request, or else adopted it as an App.
func (c *Client) isUs(by comment, pr *gh.PullRequest) bool {
	return by.GetUser().GetLogin() == pr.GetUser().GetLogin() || c.appID != 0 && by.App.ID == c.appID
}
