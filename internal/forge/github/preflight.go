package github

import (
	"context"
	"io"
	"net/http"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
)

// Check proves, without writing, that the credentials can read the repository
// and push to it, and that the reviewers can be asked. Its error says what to mend.
func Check(ctx context.Context, o Options) error {
	c, err := newClient(o)
	if err != nil {
		return err
	}
	t, err := c.target(ctx)
	if err != nil {
		return err
	}
	if t.repo.GetArchived() {
		return fault.Finalf("%s is archived, so nothing can be pushed: unarchive it", o.Repo)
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
			return fault.Finalf("the reviewer %q may not write to %s, so their review would not count: give them access or name another", login, o.Repo)
		}
	}
	return nil
}

// checkPush makes the first request of a push. The permissions that the API
// reports are the user's, and a token may have fewer.
func (c *client) checkPush(ctx context.Context, repo *gh.Repository) error {
	address, token, err := c.gitAccess(ctx, repo)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/info/refs?service=git-receive-pack", nil)
	if err != nil {
		return err
	}
	req.SetBasicAuth(gitUser, token)
	web := http.Client{Transport: sameOriginTransport{origin: req.URL, next: bounded{http.DefaultTransport}}, Timeout: requestTimeout}
	resp, err := web.Do(req)
	if err != nil {
		return classify(err, push)
	}
	defer func(body io.Closer) { _ = body.Close() }(resp.Body)
	return classify(gh.CheckResponse(resp), push)
}
