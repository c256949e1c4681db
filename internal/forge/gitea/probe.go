package gitea

import (
	"cmp"
	"context"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// Probe implements forge.Prober, and also proves that maintainers will be heard.
func (c *Client) Probe(ctx context.Context) error {
	t, err := c.target(ctx)
	switch {
	case err != nil:
		return err
	case t.repo.Archived:
		return fault.Finalf("%s is archived, so nothing can be pushed: unarchive it", c.options.Repo)
	case t.repo.Mirror:
		return fault.Finalf("%s is a mirror, so nothing can be pushed: name the repository that it mirrors", c.options.Repo)
	case t.repo.Permissions == nil || !t.repo.Permissions.Push: // a reader may start a push too, to propose by AGit
		return fault.Finalf("the token's account has no write access to the repository %s: give it that", c.options.Repo)
	case !t.repo.HasPullRequests:
		return fault.Finalf("%s has pull requests turned off: enable them in its settings", c.options.Repo)
	}
	if err := hosted.TryPush(ctx, c.cloneURL(), c.options.Token, checkReply); err != nil {
		return classify(err, push)
	}
	if _, _, err := c.api(ctx).ListRepoIssues(c.owner, c.name, sdk.ListIssueOption{ListOptions: sdk.ListOptions{PageSize: 1}, Type: sdk.IssueTypePull}); err != nil {
		return classify(err, useIssues)
	}
	if _, _, err := c.api(ctx).GetMyUserInfo(); err != nil {
		return classify(err, readPeople)
	}
	if err := c.checkTeams(ctx); err != nil {
		return err
	}
	for _, name := range c.options.Reviewers {
		if strings.Contains(name, "/") {
			continue
		}
		if may, err := c.mayWrite(ctx)(strings.TrimPrefix(name, "@")); err != nil || !may {
			return cmp.Or(err, fault.Finalf("the reviewer %q may not write to %s, so their review would not count: give them access or name another", name, c.options.Repo))
		}
	}
	return nil
}
