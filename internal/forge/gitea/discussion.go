package gitea

import (
	"cmp"
	"context"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

var reviewStates = map[sdk.ReviewStateType]hosted.ReviewState{
	sdk.ReviewStateApproved: hosted.Approved, sdk.ReviewStateRequestChanges: hosted.ChangesRequested, sdk.ReviewStateComment: hosted.Commented,
}

// readDiscussion adds to s what the people who may write have said on a pull request.
func (c *Client) readDiscussion(ctx context.Context, pr *sdk.PullRequest, s *forge.ProposalStatus) error {
	comments, err := c.comments(ctx, pr)
	if err != nil {
		return err
	}
	reviews, cut, err := c.reviews(ctx, pr)
	if err != nil {
		return err
	}
	d := hosted.Discussion{Cut: cut}
	for _, m := range comments {
		d.Comments = append(d.Comments, hosted.Comment{ID: m.ID, At: m.Created, Author: person(m.Poster, m.OriginalAuthor), Body: m.Body})
	}
	for _, r := range reviews {
		state, sent := reviewStates[r.State]
		if !sent { // a pending review, or a request for one
			continue
		}
		if r.Dismissed {
			state = hosted.Dismissed
		}
		head := hosted.Comment{ID: r.ID, At: r.Submitted, Author: person(r.Reviewer, ""), Body: r.Body}
		d.Reviews = append(d.Reviews, hosted.Review{Comment: head, State: state, Commit: r.CommitID})
		if r.CodeCommentsCount == 0 {
			continue
		}
		lines, _, err := c.api(ctx).ListPullReviewComments(c.owner, c.name, pr.Index, r.ID)
		if err != nil {
			return classify(err, readPulls)
		}
		for _, m := range lines {
			d.OnLines = append(d.OnLines, hosted.Comment{
				ID: m.ID, At: m.Created, Author: person(m.Reviewer, ""), Body: m.Body, Review: r.ID, Path: m.Path, Line: int(m.LineNum),
			})
		}
	}
	slices.SortFunc(d.OnLines, func(a, b hosted.Comment) int { return cmp.Compare(a.ID, b.ID) }) // they come in no order
	return d.Fill(s, c.mayWrite(ctx))
}

// SetStatus implements forge.Forge.
func (c *Client) SetStatus(ctx context.Context, p forge.Proposal, markdown string) error {
	pr, err := c.pull(ctx, p.Number)
	if err != nil {
		return err
	}
	return c.setStatus(ctx, pr, markdown)
}

func (c *Client) setStatus(ctx context.Context, pr *sdk.PullRequest, markdown string) error {
	me, _, err := c.api(ctx).GetMyUserInfo()
	if err != nil {
		return classify(err, readPeople)
	}
	comments, err := c.comments(ctx, pr)
	if err != nil {
		return err
	}
	body := hosted.StatusBody(markdown)
	ours := slices.IndexFunc(comments, func(m *sdk.Comment) bool { return hosted.IsStatus(m.Body) && person(m.Poster, "") == me.UserName })
	switch {
	case ours < 0:
		_, _, err = c.api(ctx).CreateIssueComment(c.owner, c.name, pr.Index, sdk.CreateIssueCommentOption{Body: body})
	case !hosted.SameText(comments[ours].Body, body):
		_, _, err = c.api(ctx).EditIssueComment(c.owner, c.name, comments[ours].ID, sdk.EditIssueCommentOption{Body: body})
	}
	return classify(err, useIssues)
}
