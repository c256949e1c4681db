package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	gh "github.com/google/go-github/v60/github"
	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const (
	backlogPages = 5
	lookups      = 4 // at once; GitHub limits concurrent requests
)

// Issues implements forge.Tracker. Of a long backlog it reads the newest, and
// those that have the label.
func (c *Client) Issues(ctx context.Context) ([]forge.Issue, error) {
	open, err := c.openIssues(ctx)
	if err != nil || len(open) == 0 {
		return nil, err
	}
	taken, err := c.takenIssues(ctx)
	if err != nil {
		return nil, err
	}
	issues := make([]forge.Issue, len(open))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	for i, issue := range open {
		group.Go(func() (err error) {
			issues[i], err = c.describe(ctx, issue)
			issues[i].HasPullRequest = taken[issue.GetNumber()]
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return issues, nil
}

func (c *Client) openIssues(ctx context.Context) ([]*gh.Issue, error) {
	read := func(labels ...string) (listing[*gh.Issue], error) {
		return list(backlogPages, func(o gh.ListOptions) ([]*gh.Issue, *gh.Response, error) {
			return c.api.Issues.ListByRepo(ctx, c.owner, c.name, &gh.IssueListByRepoOptions{State: "open", Labels: labels, ListOptions: o})
		})
	}
	all, err := read()
	if all.cut {
		var labelled listing[*gh.Issue]
		labelled, err = read(hosted.TaskLabel)
		all.items = append(all.items, labelled.items...)
	}
	seen := map[int]bool{}
	return slices.DeleteFunc(all.items, func(issue *gh.Issue) bool {
		again := seen[issue.GetNumber()]
		seen[issue.GetNumber()] = true
		return again || issue.IsPullRequest()
	}), classify(err, readIssues)
}

// takenIssues finds the issues that other people's open pull requests say they close.
func (c *Client) takenIssues(ctx context.Context) (map[int]bool, error) {
	pulls, err := c.pulls(ctx, backlogPages, gh.PullRequestListOptions{State: "open"})
	taken := map[int]bool{}
	for _, pr := range pulls {
		if strings.HasPrefix(pr.GetHead().GetRef(), hosted.BranchPrefix) && !fromFork(pr) {
			continue
		}
		for _, number := range hosted.Closes(c.owner+"/"+c.name, pr.GetTitle()+"\n"+pr.GetBody()) {
			taken[number] = true
		}
	}
	return taken, err
}

func (c *Client) describe(ctx context.Context, issue *gh.Issue) (out forge.Issue, err error) {
	out = forge.Issue{
		Number: issue.GetNumber(), Title: issue.GetTitle(), Body: issue.GetBody(), URL: issue.GetHTMLURL(),
		ThumbsUp: issue.GetReactions().GetPlusOne(), CreatedAt: issue.GetCreatedAt().Time,
		Assigned: issue.Assignee != nil || len(issue.Assignees) > 0,
	}
	for _, label := range issue.Labels {
		out.Labels = append(out.Labels, label.GetName())
	}
	if out.ByMaintainer, err = c.mayWrite(ctx, issue.User); err == nil && hasLabel(issue.Labels, hosted.TaskLabel) {
		out.Requested, err = c.requested(ctx, issue, out.ByMaintainer)
	}
	return out, err
}

// requested reports whether a maintainer put the label on the text as it is now.
func (c *Client) requested(ctx context.Context, issue *gh.Issue, byMaintainer bool) (bool, error) {
	events, err := c.events(ctx, issue.GetNumber())
	if err != nil || events.cut {
		return false, classify(err, readIssues)
	}
	history := make([]hosted.Event, len(events.items))
	for i, event := range events.items {
		history[i] = hosted.Event{At: event.GetCreatedAt().Time, Actor: person(event.Actor), Renamed: event.GetEvent() == "renamed"}
		if event.GetEvent() == "labeled" {
			history[i].Label = event.GetLabel().GetName()
		}
	}
	at, err := hosted.RequestedAt(history, c.writer(ctx))
	if at.IsZero() || byMaintainer {
		return !at.IsZero(), err
	}
	return c.untouchedSince(ctx, issue, at)
}

// edit is the last change to an issue's body.
type edit struct {
	LastEditedAt time.Time
	Editor       *gh.User
}

// untouchedSince reports whether an outsider's issue still says what a maintainer saw.
func (c *Client) untouchedSince(ctx context.Context, issue *gh.Issue, labelled time.Time) (bool, error) {
	// With the label's time in it, going back to an earlier text does not bring back its verdict.
	version := fmt.Sprintf("%d %x", labelled.UnixNano(), sha256.Sum256([]byte(issue.GetBody())))
	last, err := remember(c.cache, "edit "+issue.GetURL(), version, func() (edit, error) {
		return graph[edit](ctx, c, queryLastEdit, variables{ID: issue.GetNodeID()})
	})
	switch {
	case hidden(err):
		// Any later activity may have been an edit.
		return !issue.GetUpdatedAt().After(labelled), nil
	case err != nil:
		return false, classify(err, readIssues)
	case last.LastEditedAt.Before(labelled):
		return true, nil
	}
	return c.mayWrite(ctx, last.Editor)
}
