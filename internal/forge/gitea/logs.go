package gitea

import (
	"context"
	"errors"
	"regexp"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// jobPage is how the status of an Actions job links to it: by the run's number and the job's position.
var jobPage = regexp.MustCompile(`/actions/runs/\d+/jobs/\d+$`)

// FailureLog implements forge.CI. A check without a log gives its description.
func (c *Client) FailureLog(ctx context.Context, commit string) (string, error) {
	seen, links, err := c.readCI(ctx, commit)
	if err != nil {
		return "", err
	}
	return seen.FailureLog(func(failure hosted.Check) (string, error) {
		page := jobPage.FindString(links[failure.Name])
		if page == "" {
			return failure.Summary, nil
		}
		log := hosted.NewLog()
		address, err := c.logURL(ctx, commit, page)
		if err == nil {
			_, err = download(ctx, c.http, address, log)
		}
		if _, final := errors.AsType[*fault.Final](classify(err, readChecks)); final {
			return failure.Summary + "\nThe log has expired or is too large, or the repository is private and only its owner may look the job up.", nil
		}
		return log.Text(), classify(err, readChecks)
	})
}

// logURL finds a job's log in the API, which lists runs only for the repository's
// owner. For anyone else there is the job's page, if the repository is public.
func (c *Client) logURL(ctx context.Context, commit, page string) (string, error) {
	first := sdk.ListOptions{PageSize: pageSize}
	runs, _, err := c.api(ctx).ListRepoActionRuns(c.owner, c.name, sdk.ListRepoActionRunsOptions{ListOptions: first, HeadSHA: commit})
	public := c.base + "/" + c.options.Repo + page + "/logs"
	if hidden(err) {
		return public, nil
	}
	if err != nil {
		return "", err
	}
	for _, run := range runs.WorkflowRuns {
		jobs, _, err := c.api(ctx).ListRepoActionRunJobs(c.owner, c.name, run.ID, sdk.ListRepoActionJobsOptions{ListOptions: first})
		if err != nil {
			return "", err
		}
		for _, job := range jobs.Jobs {
			if strings.HasSuffix(job.HTMLURL, page) {
				return c.apiURL("actions/jobs/%d/logs", job.ID), nil
			}
		}
	}
	return public, nil
}
