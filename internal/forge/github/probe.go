package github

import (
	"context"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
)

// Probe implements forge.Prober, and also proves that the reviewers can be asked.
func (c *Client) Probe(ctx context.Context) error {
	t, err := c.target(ctx)
	if err != nil {
		return err
	}
	if t.repo.GetArchived() {
		return fault.Finalf("%s is archived, so nothing can be pushed: unarchive it", c.owner+"/"+c.name)
	}
	if err := c.checkPush(ctx, t.repo); err != nil {
		return err
	}
	if _, _, err := c.api.PullRequests.List(ctx, c.owner, c.name, &gh.PullRequestListOptions{ListOptions: gh.ListOptions{PerPage: 1}}); err != nil {
		return classify(err, readPulls)
	}
	for _, login := range c.wantedReviewers(nil).Reviewers {
		may, err := c.mayWrite(ctx, &gh.User{Login: &login})
		if err != nil {
			return err
		}
		if !may {
			return fault.Finalf("the reviewer %q may not write to %s, so their review would not count: give them access or name another", login, c.owner+"/"+c.name)
		}
	}
	return nil
}
