package github

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

func (c *Client) pull(ctx context.Context, number int) (*gh.PullRequest, error) {
	pr, _, err := c.api.PullRequests.Get(ctx, c.owner, c.name, number)
	if _, missing := refused(err, http.StatusNotFound); missing {
		// Lost access answers 404 too, and does not pass by itself.
		if _, err := c.repository(ctx); err != nil {
			return nil, err
		}
	}
	return pr, classifyOnPull(err, number, readPulls)
}

// targetAndPull reads the pull request last: a merge that ends meanwhile must not pass for a moved base.
func (c *Client) targetAndPull(ctx context.Context, p forge.Proposal) (t target, pr *gh.PullRequest, err error) {
	if t, err = c.target(ctx); err == nil {
		pr, err = c.pull(ctx, p.Number)
	}
	return t, pr, err
}

func view(pr *gh.PullRequest) hosted.Pull {
	return hosted.Pull{
		Open: pr.GetState() == "open", Merged: pr.MergedAt != nil || pr.GetMerged(), // lists omit the flag
		Head: pr.GetHead().GetSHA(), Base: pr.GetBase().GetRef(),
		MergeCommit: pr.GetMergeCommitSHA(), MergedBy: pr.GetMergedBy().GetLogin(),
	}
}

// classifyOnPull is classify for a pull request known to exist: a new one
// answers 404 for a short while.
func classifyOnPull(err error, number int, p hosted.Purpose) error {
	if _, missing := refused(err, http.StatusNotFound); missing {
		return fault.Waitf(0, "GitHub does not show pull request %d yet. If that lasts, check %s", number, p.Needs)
	}
	return classify(err, p)
}

// pulls lists pull requests, newest first.
func (c *Client) pulls(ctx context.Context, pages int, filter gh.PullRequestListOptions) ([]*gh.PullRequest, error) {
	found, err := list(pages, func(o gh.ListOptions) ([]*gh.PullRequest, *gh.Response, error) {
		filter.ListOptions = o
		return c.api.PullRequests.List(ctx, c.owner, c.name, &filter)
	})
	return found.items, classify(err, readPulls)
}

func (c *Client) edit(ctx context.Context, number int, change gh.PullRequest) error {
	_, _, err := c.api.PullRequests.Edit(ctx, c.owner, c.name, number, &change)
	return classifyOnPull(err, number, writePulls)
}

func (c *Client) closePull(ctx context.Context, pr *gh.PullRequest) error {
	return c.edit(ctx, pr.GetNumber(), gh.PullRequest{State: new("closed")})
}

// reviews lists a pull request's reviews, oldest first.
func (c *Client) reviews(ctx context.Context, number int) (listing[*gh.PullRequestReview], error) {
	found, err := list(maxPages, func(o gh.ListOptions) ([]*gh.PullRequestReview, *gh.Response, error) {
		return c.api.PullRequests.ListReviews(ctx, c.owner, c.name, number, &o)
	})
	return found, classifyOnPull(err, number, readPulls)
}

// comment is a comment in a pull request's conversation.
type comment struct {
	gh.IssueComment
	App struct{ ID int64 } `json:"performed_via_github_app"`
}

// comments lists a pull request's conversation, oldest first.
func (c *Client) comments(ctx context.Context, number int) ([]comment, error) {
	found, err := listPath[comment](ctx, c, c.path("issues", strconv.Itoa(number), "comments"))
	return found.items, classifyOnPull(err, number, readPulls)
}

// events lists what happened to an issue or a pull request, oldest first.
func (c *Client) events(ctx context.Context, number int) (listing[*gh.IssueEvent], error) {
	return list(maxPages, func(o gh.ListOptions) ([]*gh.IssueEvent, *gh.Response, error) {
		return c.api.Issues.ListIssueEvents(ctx, c.owner, c.name, number, &o)
	})
}

// lastEvent returns the newest event of one of the kinds on a pull request, or nil.
func (c *Client) lastEvent(ctx context.Context, number int, kinds ...string) (*gh.IssueEvent, error) {
	events, err := c.events(ctx, number)
	for _, event := range slices.Backward(events.items) {
		if slices.Contains(kinds, event.GetEvent()) {
			return event, nil
		}
	}
	return nil, classifyOnPull(err, number, readPulls)
}

// inQueue reports whether the merge queue holds a pull request. Only its
// events say so in a reply that has an ETag.
func (c *Client) inQueue(ctx context.Context, t target, number int) (bool, error) {
	if !t.Protected {
		return false, nil
	}
	const added, removed = "added_to_merge_queue", "removed_from_merge_queue"
	event, err := c.lastEvent(ctx, number, added, removed)
	return event.GetEvent() == added, err
}

func fromFork(pr *gh.PullRequest) bool {
	return pr.GetHead().GetRepo().GetID() != pr.GetBase().GetRepo().GetID()
}

func hasLabel(labels []*gh.Label, name string) bool {
	return slices.ContainsFunc(labels, func(l *gh.Label) bool { return strings.EqualFold(l.GetName(), name) })
}
