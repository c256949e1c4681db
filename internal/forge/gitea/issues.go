package gitea

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	sdk "code.gitea.io/sdk/gitea"
	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const (
	backlogPages = 5
	lookups      = 4 // at once

	// labelling is how far apart Gitea may stamp a label's event and the issue.
	labelling = 3 * time.Second
)

// Issues implements forge.Tracker. Of a long backlog it reads the newest, and those that have the label.
func (c *Client) Issues(ctx context.Context) ([]forge.Issue, error) {
	repo, err := c.repository(ctx)
	if err != nil || !repo.HasIssues || repo.ExternalTracker != nil {
		return nil, err
	}
	open, err := c.openIssues(ctx)
	if err != nil || len(open) == 0 {
		return nil, err
	}
	pulls, err := c.pulls(ctx, backlogPages, sdk.StateOpen)
	if err != nil {
		return nil, err
	}
	var taken []int
	for _, pr := range pulls {
		if !strings.HasPrefix(branchOf(pr), hosted.BranchPrefix) {
			taken = append(taken, hosted.Closes(c.options.Repo, pr.Title+"\n"+pr.Body)...)
		}
	}
	issues := make([]forge.Issue, len(open))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(lookups)
	for i, issue := range open {
		issues[i] = forge.Issue{
			Number: int(issue.Index), Title: issue.Title, Body: issue.Body, URL: issue.HTMLURL, Labels: labelNames(issue.Labels),
			CreatedAt: issue.Created, Assigned: len(issue.Assignees) > 0, HasPullRequest: slices.Contains(taken, int(issue.Index)),
		}
		group.Go(func() error { return c.describe(ctx, issue, &issues[i]) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return issues, nil
}

func (c *Client) openIssues(ctx context.Context) ([]*sdk.Issue, error) {
	read := func(labels ...string) ([]*sdk.Issue, bool, error) {
		return list(backlogPages, func(o sdk.ListOptions) ([]*sdk.Issue, *sdk.Response, error) {
			return c.api(ctx).ListRepoIssues(c.owner, c.name, sdk.ListIssueOption{ListOptions: o, State: sdk.StateOpen, Type: sdk.IssueTypeIssue, Labels: labels})
		})
	}
	all, cut, err := read()
	if cut {
		var labelled []*sdk.Issue
		labelled, _, err = read(hosted.TaskLabel) // with no such label, this is the same list again
		all = append(all, labelled...)
	}
	slices.SortFunc(all, func(a, b *sdk.Issue) int { return cmp.Compare(b.Index, a.Index) })
	return slices.CompactFunc(all, func(a, b *sdk.Issue) bool { return a.Index == b.Index }), classify(err, useIssues)
}

func labelNames(labels []*sdk.Label) (names []string) {
	for _, label := range labels {
		names = append(names, label.Name)
	}
	return names
}

// describe adds what takes requests of its own.
func (c *Client) describe(ctx context.Context, issue *sdk.Issue, out *forge.Issue) error {
	reactions, _, err := list(backlogPages, func(o sdk.ListOptions) ([]*sdk.Reaction, *sdk.Response, error) {
		return c.api(ctx).ListIssueReactions(c.owner, c.name, issue.Index, sdk.ListIssueReactionsOptions{ListOptions: o})
	})
	if err != nil {
		return classify(err, useIssues)
	}
	out.ThumbsUp = len(slices.DeleteFunc(reactions, func(r *sdk.Reaction) bool { return r.Reaction != "+1" }))
	if out.ByMaintainer, err = c.mayWrite(ctx)(person(issue.Poster, issue.OriginalAuthor)); err != nil {
		return err
	}
	at, err := c.requestedAt(ctx, issue.Index, issue.Labels)
	// The API shows no edits, so on an outsider's issue anything later may have been one.
	out.Requested = !at.IsZero() && (out.ByMaintainer || !issue.Updated.After(at.Add(labelling)))
	return err
}

// requestedAt returns when a maintainer put the task label on an issue or a pull request that still has it, or else the zero time.
func (c *Client) requestedAt(ctx context.Context, number int64, labels []*sdk.Label) (time.Time, error) {
	if !slices.ContainsFunc(labels, func(l *sdk.Label) bool { return strings.EqualFold(l.Name, hosted.TaskLabel) }) {
		return time.Time{}, nil
	}
	events, cut, err := c.events(ctx, number)
	if err != nil || cut {
		return time.Time{}, err
	}
	history := make([]hosted.Event, len(events))
	for i, e := range events {
		history[i] = hosted.Event{At: e.Created, Actor: person(e.User, ""), Renamed: e.Type == "change_title"}
		if e.Type == "label" && e.Body == "1" && e.Label != nil {
			history[i].Label = e.Label.Name
		}
	}
	return hosted.RequestedAt(history, c.mayWrite(ctx))
}
