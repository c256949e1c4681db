package github

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const (
	maxTitle = 256

	// needsPersonLabel marks what would be a draft, if it could be one.
	needsPersonLabel = "ooda:needs-person"
)

// Propose implements forge.Forge.
func (c *Client) Propose(ctx context.Context, d forge.Draft) (forge.Proposal, error) {
	d.Title, d.Body = plain.Line(d.Title, maxTitle), plain.Clip(d.Body, hosted.MaxBody)
	t, err := c.target(ctx)
	if err != nil {
		return forge.Proposal{}, err
	}
	r, err := c.rules(ctx, t, "")
	if err != nil {
		return forge.Proposal{}, err
	}
	pr, err := c.adopt(ctx, t, d.Branch)
	if err == nil && pr == nil {
		pr, err = c.create(ctx, t, d, d.NeedsPerson && !r.review)
	}
	if err == nil && pr.GetState() == "open" {
		err = c.complete(ctx, pr, d, r)
	}
	if err != nil {
		return forge.Proposal{}, err
	}
	return forge.Proposal{Branch: d.Branch, Base: d.Base, Head: d.Head, Number: pr.GetNumber(), URL: pr.GetHTMLURL()}, nil
}

// adopt returns the branch's pull request, or nil. See hosted.Adopt.
func (c *Client) adopt(ctx context.Context, t target, branch string) (*gh.PullRequest, error) {
	found, err := c.pulls(ctx, maxPages, gh.PullRequestListOptions{State: "all", Head: t.repo.GetOwner().GetLogin() + ":" + branch})
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(pr *gh.PullRequest) bool { return pr.GetHead().GetRef() != branch || fromFork(pr) })
	trusted := func(pr *gh.PullRequest) (bool, error) {
		may, err := c.mayWrite(ctx, pr.GetUser())
		return may || isBot(pr.GetUser()), err
	}
	return hosted.Adopt(found, view, trusted, func(pr *gh.PullRequest) error { return c.closePull(ctx, pr) })
}

func (c *Client) create(ctx context.Context, t target, d forge.Draft, draft bool) (*gh.PullRequest, error) {
	pr, _, err := c.api.PullRequests.Create(ctx, c.owner, c.name, &gh.NewPullRequest{
		Title: &d.Title, Body: &d.Body, Head: &d.Branch, Base: &t.Name, Draft: &draft,
	})
	r, invalid := refused(err, http.StatusUnprocessableEntity)
	switch {
	case invalid && draft && r.Says("draft pull requests are not supported"):
		return c.create(ctx, t, d, false)
	case invalid && r.Says("already exists"):
		if pr, err = c.adopt(ctx, t, d.Branch); pr == nil && err == nil {
			err = errors.New("GitHub has a pull request for " + d.Branch + " but does not list it yet")
		}
		return pr, err
	}
	return pr, classify(err, writePulls)
}

// complete does whatever an open pull request still lacks, since an attempt may end at any step.
func (c *Client) complete(ctx context.Context, pr *gh.PullRequest, d forge.Draft, r rules) error {
	if !hosted.SameText(pr.GetTitle(), d.Title) || !hosted.SameText(pr.GetBody(), d.Body) {
		if err := c.edit(ctx, pr.GetNumber(), gh.PullRequest{Title: &d.Title, Body: &d.Body}); err != nil {
			return err
		}
	}
	if r.review {
		return c.requestReviews(ctx, pr)
	}
	if d.NeedsPerson && !pr.GetDraft() && !hasLabel(pr.Labels, needsPersonLabel) {
		body := struct {
			Labels []string `json:"labels"`
		}{[]string{needsPersonLabel}}
		_, err := c.call(ctx, http.MethodPost, c.path("issues", strconv.Itoa(pr.GetNumber()), "labels"), body, nil)
		return classifyOnPull(err, pr.GetNumber(), writePulls)
	}
	return nil
}

// requestReviews asks each reviewer who has neither been asked nor answered.
func (c *Client) requestReviews(ctx context.Context, pr *gh.PullRequest) error {
	if len(c.reviewers) == 0 {
		return nil
	}
	reviews, err := c.reviews(ctx, pr.GetNumber())
	if err != nil {
		return err
	}
	skip := []string{pr.GetUser().GetLogin()}
	for _, review := range reviews.items {
		skip = append(skip, review.GetUser().GetLogin())
	}
	for _, user := range pr.RequestedReviewers {
		skip = append(skip, user.GetLogin())
	}
	for _, team := range pr.RequestedTeams {
		skip = append(skip, c.owner+"/"+team.GetSlug())
	}
	wanted := c.wantedReviewers(skip)
	if len(wanted.Reviewers)+len(wanted.TeamReviewers) == 0 {
		return nil
	}
	_, _, err = c.api.PullRequests.RequestReviewers(ctx, c.owner, c.name, pr.GetNumber(), wanted)
	if _, ok := refused(err, http.StatusUnprocessableEntity); ok {
		return nil // a reviewer who has left is no reason to lose the change; Probe names them
	}
	return classifyOnPull(err, pr.GetNumber(), writePulls)
}

func (c *Client) wantedReviewers(skip []string) gh.ReviewersRequest {
	var wanted gh.ReviewersRequest
	for _, name := range c.reviewers {
		name = strings.TrimPrefix(name, "@")
		if slices.ContainsFunc(skip, func(s string) bool { return strings.EqualFold(s, name) }) {
			continue
		}
		if _, team, ok := strings.Cut(name, "/"); ok {
			wanted.TeamReviewers = append(wanted.TeamReviewers, team)
		} else {
			wanted.Reviewers = append(wanted.Reviewers, name)
		}
	}
	return wanted
}

// Close implements forge.Forge. The reason goes into the status comment.
func (c *Client) Close(ctx context.Context, p forge.Proposal, reason string) error {
	pr, err := c.pull(ctx, p.Number)
	if err != nil {
		return err
	}
	if pr.GetState() == "open" {
		// A locked conversation takes no comment, and must still be closed.
		var final *fault.Final
		if err := c.setStatus(ctx, pr, "Closed: "+plain.Markdown(reason)); err != nil && !errors.As(err, &final) {
			return err
		}
		if err := c.closePull(ctx, pr); err != nil {
			return err
		}
	}
	return c.removeBranch(ctx, p.Branch, p.Head)
}
