package github

import (
	"context"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

var reviewStates = map[string]hosted.ReviewState{
	"APPROVED": hosted.Approved, "CHANGES_REQUESTED": hosted.ChangesRequested, "DISMISSED": hosted.Dismissed, "PENDING": hosted.Unsent,
}

// readDiscussion adds to s what the people who may write have said on a pull request.
func (c *Client) readDiscussion(ctx context.Context, number int, s *forge.ProposalStatus) error {
	reviews, err := c.reviews(ctx, number)
	if err != nil {
		return err
	}
	comments, err := c.comments(ctx, number)
	if err != nil {
		return err
	}
	inline, err := list(maxPages, func(o gh.ListOptions) ([]*gh.PullRequestComment, *gh.Response, error) {
		return c.api.PullRequests.ListComments(ctx, c.owner, c.name, number, &gh.PullRequestListCommentsOptions{ListOptions: o})
	})
	if err != nil {
		return classifyOnPull(err, number, readPulls)
	}
	d := hosted.Discussion{Cut: reviews.cut}
	for _, m := range comments {
		d.Comments = append(d.Comments, hosted.Comment{ID: m.GetID(), At: m.GetCreatedAt().Time, Author: person(m.User), Body: m.GetBody()})
	}
	for _, r := range reviews.items {
		d.Reviews = append(d.Reviews, hosted.Review{
			Comment: hosted.Comment{ID: r.GetID(), At: r.GetSubmittedAt().Time, Author: person(r.User), Body: r.GetBody()},
			State:   reviewStates[r.GetState()], Commit: r.GetCommitID(),
		})
	}
	for _, m := range inline.items {
		d.OnLines = append(d.OnLines, hosted.Comment{
			ID: m.GetID(), At: m.GetCreatedAt().Time, Author: person(m.User), Body: m.GetBody(),
			Review: m.GetPullRequestReviewID(), Path: m.GetPath(), Line: m.GetLine(),
		})
	}
	return d.Fill(s, c.writer(ctx))
}
