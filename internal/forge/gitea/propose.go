package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const maxTitle = 255

// draftPrefix is what makes a pull request a draft, and so keeps it from being merged.
var draftPrefix = regexp.MustCompile(`(?i)^(\s*(wip:|\[wip\]))+\s*`)

// Propose implements forge.Forge. It makes no draft, since CI that skips drafts would not run again once it is ready.
func (c *Client) Propose(ctx context.Context, d forge.Draft) (forge.Proposal, error) {
	d.Title = cmp.Or(plain.Line(draftPrefix.ReplaceAllString(d.Title, ""), maxTitle), d.Branch)
	d.Body = plain.Clip(d.Body, hosted.MaxBody)
	t, err := c.target(ctx)
	if err != nil {
		return forge.Proposal{}, err
	}
	pr, err := c.adopt(ctx, t, d.Branch)
	if err == nil && pr == nil {
		pr, err = c.create(ctx, t, d)
	}
	if err == nil && pr.State == sdk.StateOpen {
		err = c.complete(ctx, t, pr, d)
	}
	if err != nil {
		return forge.Proposal{}, err
	}
	return forge.Proposal{Branch: d.Branch, Base: d.Base, Head: d.Head, Number: int(pr.Index), URL: pr.HTMLURL}, nil
}

// adopt returns the branch's pull request, or nil. See hosted.Adopt.
func (c *Client) adopt(ctx context.Context, t target, branch string) (*sdk.PullRequest, error) {
	found, err := c.pullsFrom(ctx, t, branch)
	if err != nil {
		return nil, err
	}
	return hosted.Adopt(found, view,
		func(pr *sdk.PullRequest) (bool, error) { return c.trusts(ctx, pr) },
		func(pr *sdk.PullRequest) error { return c.closePull(ctx, pr) })
}

// trusts reports whether we or a maintainer opened a pull request.
func (c *Client) trusts(ctx context.Context, pr *sdk.PullRequest) (bool, error) {
	login := person(pr.Poster, "")
	if may, err := c.mayWrite(ctx)(login); may || err != nil {
		return may, err
	}
	me, _, err := c.api(ctx).GetMyUserInfo() // who is not always known to be a writer
	return err == nil && me.UserName == login, classify(err, readPeople)
}

// pullsFrom lists a branch's pull requests, newest first. Gitea looks up only one, and it
// cannot filter, so the long list is read only if there has been one that is no longer open.
func (c *Client) pullsFrom(ctx context.Context, t target, branch string) ([]*sdk.PullRequest, error) {
	state := sdk.StateOpen // one that a person has aimed at another branch is not looked up
	one, _, err := c.api(ctx).GetPullRequestByBaseHead(c.owner, c.name, t.Name, branch)
	switch _, none := refused(err, http.StatusNotFound); {
	case none:
	case err != nil:
		return nil, classify(err, readPulls)
	case one.State == sdk.StateOpen && branchOf(one) == branch:
		return []*sdk.PullRequest{one}, nil
	default:
		state = sdk.StateAll
	}
	all, err := c.pulls(ctx, maxPages, state)
	return slices.DeleteFunc(all, func(pr *sdk.PullRequest) bool { return branchOf(pr) != branch }), err
}

func (c *Client) create(ctx context.Context, t target, d forge.Draft) (*sdk.PullRequest, error) {
	pr, _, err := c.api(ctx).CreatePullRequest(c.owner, c.name, sdk.CreatePullRequestOption{Head: d.Branch, Base: t.Name, Title: d.Title, Body: d.Body})
	if _, exists := refused(err, http.StatusConflict); exists {
		return nil, fmt.Errorf("a pull request for %s was opened meanwhile", d.Branch) // the next attempt adopts it
	}
	return pr, classify(err, writePulls)
}

// complete does whatever an open pull request still lacks, since an attempt may end at any step.
func (c *Client) complete(ctx context.Context, t target, pr *sdk.PullRequest, d forge.Draft) error {
	if pr.Draft { // a maintainer holds it, by its title
		d.Title = pr.Title
	}
	if !hosted.SameText(pr.Title, d.Title) || !hosted.SameText(pr.Body, d.Body) {
		if err := c.edit(ctx, pr, sdk.EditPullRequestOption{Title: d.Title, Body: &d.Body}); err != nil {
			return err
		}
	}
	if t.RequiredApprovals == 0 || len(c.options.Reviewers) == 0 {
		return nil
	}
	return c.requestReviews(ctx, pr)
}

// requestReviews asks each reviewer who has neither been asked nor answered.
func (c *Client) requestReviews(ctx context.Context, pr *sdk.PullRequest) error {
	reviews, _, err := c.reviews(ctx, pr)
	if err != nil {
		return err
	}
	for _, name := range c.options.Reviewers {
		name = strings.TrimPrefix(name, "@")
		request := sdk.PullReviewRequestOptions{Reviewers: []string{name}}
		if _, team, ok := strings.Cut(name, "/"); ok {
			request = sdk.PullReviewRequestOptions{TeamReviewers: []string{team}}
		}
		asked := slices.ContainsFunc(reviews, func(r *sdk.PullReview) bool {
			return strings.EqualFold(person(r.Reviewer, ""), name) || r.ReviewerTeam != nil && strings.EqualFold(c.owner+"/"+r.ReviewerTeam.Name, name)
		})
		if asked {
			continue
		}
		_, err := c.api(ctx).CreateReviewRequests(c.owner, c.name, pr.Index, request)
		// A reviewer who has left is no reason to lose the change; Probe names them.
		if _, left := refused(err, http.StatusNotFound, http.StatusUnprocessableEntity); err != nil && !left {
			return classify(err, writePulls)
		}
	}
	return nil
}

// Close implements forge.Forge. The reason goes into the status comment.
func (c *Client) Close(ctx context.Context, p forge.Proposal, reason string) error {
	pr, err := c.pull(ctx, p.Number)
	if err == nil && pr.State == sdk.StateOpen {
		err = c.setStatus(ctx, pr, "Closed: "+plain.Markdown(reason))
		if _, final := errors.AsType[*fault.Final](err); err == nil || final { // it must be closed even without a comment
			err = c.closePull(ctx, pr)
		}
	}
	if err != nil {
		return err
	}
	return c.removeBranch(ctx, p.Branch, p.Head)
}
