package gitea

import (
	"cmp"
	"context"
	"slices"
	"time"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

func (c *Client) pull(ctx context.Context, number int) (*sdk.PullRequest, error) {
	pr, _, err := c.api(ctx).GetPullRequest(c.owner, c.name, int64(number))
	if err == nil && (pr.Head == nil || pr.Base == nil) {
		err = errNotGitea
	}
	return pr, classify(err, readPulls)
}

// targetAndPull reads the pull request last: a merge that ends meanwhile must not pass for a moved base.
func (c *Client) targetAndPull(ctx context.Context, p forge.Proposal) (t target, pr *sdk.PullRequest, err error) {
	if t, err = c.target(ctx); err == nil {
		pr, err = c.pull(ctx, p.Number)
	}
	return t, pr, err
}

func view(pr *sdk.PullRequest) hosted.Pull {
	return hosted.Pull{
		Open: pr.State == sdk.StateOpen, Merged: pr.HasMerged, Head: pr.Head.Sha, Base: pr.Base.Ref,
		MergeCommit: *cmp.Or(pr.MergedCommitID, new(string)), MergedBy: person(pr.MergedBy, ""),
	}
}

// pulls lists pull requests, newest first.
func (c *Client) pulls(ctx context.Context, pages int, state sdk.StateType) ([]*sdk.PullRequest, error) {
	all, _, err := list(pages, func(o sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return c.api(ctx).ListRepoPullRequests(c.owner, c.name, sdk.ListPullRequestsOptions{ListOptions: o, State: state})
	})
	return slices.DeleteFunc(all, func(pr *sdk.PullRequest) bool { return pr == nil }), classify(err, readPulls)
}

// branchOf returns the branch that a pull request comes from, or "" if that is in a fork.
func branchOf(pr *sdk.PullRequest) string {
	if pr.Head == nil || pr.Base == nil || pr.Head.RepoID != pr.Base.RepoID {
		return ""
	}
	return pr.Head.Name // Ref changes once the branch is deleted
}

func (c *Client) edit(ctx context.Context, pr *sdk.PullRequest, change sdk.EditPullRequestOption) error {
	_, _, err := c.api(ctx).EditPullRequest(c.owner, c.name, pr.Index, change)
	return classify(err, writePulls)
}

func (c *Client) closePull(ctx context.Context, pr *sdk.PullRequest) error {
	return c.edit(ctx, pr, sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
}

// reviews lists a pull request's reviews and the requests for them, oldest first.
func (c *Client) reviews(ctx context.Context, pr *sdk.PullRequest) (all []*sdk.PullReview, cut bool, err error) {
	all, cut, err = list(maxPages, func(o sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return c.api(ctx).ListPullReviews(c.owner, c.name, pr.Index, sdk.ListPullReviewsOptions{ListOptions: o})
	})
	return all, cut, classify(err, readPulls)
}

// comments lists a pull request's conversation, oldest first.
func (c *Client) comments(ctx context.Context, pr *sdk.PullRequest) ([]*sdk.Comment, error) {
	all, _, err := list(maxPages, func(o sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return c.api(ctx).ListIssueComments(c.owner, c.name, pr.Index, sdk.ListIssueCommentOptions{ListOptions: o})
	})
	return all, classify(err, useIssues)
}

// event is an entry of a timeline. The SDK's type expects a list of labels, and so fails on the one that Gitea sends.
type event struct {
	Type    string
	User    *sdk.User
	Body    string // of a label: "1" if it was added
	Label   *sdk.Label
	Created time.Time `json:"created_at"`
}

// events lists what happened to an issue or a pull request, oldest first.
func (c *Client) events(ctx context.Context, number int64) (all []event, cut bool, err error) {
	all, cut, err = list(maxPages, func(o sdk.ListOptions) (page []event, _ *sdk.Response, err error) {
		_, err = c.getPage(ctx, c.apiURL("issues/%d/timeline", number), o, &page)
		return page, nil, err // its total counts only the page
	})
	return all, cut, classify(err, useIssues)
}
