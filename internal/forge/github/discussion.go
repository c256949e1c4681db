package github

import (
	"context"
	"maps"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/forge"
)

const maxFeedback = 16 << 10

// States of a review.
const (
	approved         = "APPROVED"
	changesRequested = "CHANGES_REQUESTED"
	dismissed        = "DISMISSED"
	unsent           = "PENDING"
)

// discussion is what the people who may write have said on a pull request.
type discussion struct {
	feedback []forge.Feedback
	approval *gh.PullRequestReview // the newest of the head, if nobody objects
	objector string
}

// uncheckedFeedback is feedback whose author is still to be checked.
type uncheckedFeedback struct {
	forge.Feedback
	user *gh.User
}

func (c *client) discussion(ctx context.Context, number int, head string) (discussion, error) {
	reviews, err := c.reviews(ctx, number)
	if err != nil {
		return discussion{}, err
	}
	remarks, err := c.remarks(ctx, number, reviews.items)
	if err != nil {
		return discussion{}, err
	}
	var d discussion
	for _, r := range remarks {
		if strings.TrimSpace(r.Body) == "" || marked(r.Body) {
			continue
		}
		may, err := c.mayWrite(ctx, r.user)
		if err != nil {
			return discussion{}, err
		}
		if may {
			r.Author, r.Body = r.user.GetLogin(), plain.Clip(r.Body, maxFeedback)
			d.feedback = append(d.feedback, r.Feedback)
		}
	}
	slices.SortStableFunc(d.feedback, func(a, b forge.Feedback) int { return a.At.Compare(b.At) })
	d.approval, d.objector, err = c.verdicts(ctx, reviews.items, head)
	if reviews.cut {
		d.approval = nil // an objection may be among the unread
	}
	return d, err
}

// remarks gathers the three kinds of comment. What comes with an approval asks
// for nothing, and a commit in answer would void the approval.
func (c *client) remarks(ctx context.Context, number int, reviews []*gh.PullRequestReview) ([]uncheckedFeedback, error) {
	comments, err := c.comments(ctx, number)
	if err != nil {
		return nil, err
	}
	inline, err := list(maxPages, func(o gh.ListOptions) ([]*gh.PullRequestComment, *gh.Response, error) {
		return c.api.PullRequests.ListComments(ctx, c.owner, c.name, number, &gh.PullRequestListCommentsOptions{ListOptions: o})
	})
	if err != nil {
		return nil, classifyOnPull(err, number, readPulls)
	}
	var all []uncheckedFeedback
	for _, m := range comments {
		all = append(all, uncheckedFeedback{forge.Feedback{ID: "comment-" + itoa(m.GetID()), At: m.GetCreatedAt().Time, Body: m.GetBody()}, m.User})
	}
	silent := map[int64]bool{}
	for _, r := range reviews {
		switch r.GetState() {
		case approved, dismissed, unsent:
			silent[r.GetID()] = true
		default:
			all = append(all, uncheckedFeedback{forge.Feedback{ID: reviewID(r), At: r.GetSubmittedAt().Time, Body: r.GetBody()}, r.User})
		}
	}
	for _, m := range inline.items {
		if !silent[m.GetPullRequestReviewID()] {
			all = append(all, uncheckedFeedback{forge.Feedback{
				ID: "line-" + itoa(m.GetID()), At: m.GetCreatedAt().Time, Body: m.GetBody(), Path: m.GetPath(), Line: m.GetLine(),
			}, m.User})
		}
	}
	return all, nil
}

func reviewID(r *gh.PullRequestReview) string { return "review-" + itoa(r.GetID()) }

// verdicts goes by each maintainer's last verdict; a mere comment changes none.
func (c *client) verdicts(
	ctx context.Context, reviews []*gh.PullRequestReview, head string,
) (approval *gh.PullRequestReview, objector string, err error) {
	last := map[string]*gh.PullRequestReview{}
	for _, r := range reviews {
		if slices.Contains([]string{approved, changesRequested, dismissed}, r.GetState()) {
			last[r.GetUser().GetLogin()] = r
		}
	}
	for _, login := range slices.Sorted(maps.Keys(last)) {
		r := last[login]
		may, err := c.mayWrite(ctx, r.User)
		switch {
		case err != nil:
			return nil, "", err
		case may && r.GetState() == changesRequested:
			return nil, login, nil
		case may && r.GetState() == approved && r.GetCommitID() == head && r.GetID() > approval.GetID():
			approval = r
		}
	}
	return approval, "", nil
}
