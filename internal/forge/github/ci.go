package github

import (
	"context"
	"slices"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge/hosted"
)

const (
	actionsApp = "github-actions"
	cancelled  = "cancelled"

	gapCheckRuns = "This token cannot read check runs: use a classic token, or an App with the permission Checks: read."
	gapStatuses  = "This token cannot read commit statuses: give it the permission Commit statuses: read."
)

// readCI gathers the three lists in which GitHub keeps results.
func (c *Client) readCI(ctx context.Context, commit string) (hosted.CI, error) {
	seen := hosted.CI{Hint: actionsHint}
	runs, replaced, err := c.workflowRuns(ctx, commit)
	if err != nil {
		return hosted.CI{}, err
	}
	if err := c.readCheckRuns(ctx, commit, replaced, &seen); hidden(err) {
		// Actions' jobs can still show that something failed, if not that all is well.
		seen.Gap = gapCheckRuns
		if err := c.readJobs(ctx, runs, &seen); err != nil {
			return hosted.CI{}, err
		}
	} else if err != nil {
		return hosted.CI{}, classify(err, readChecks)
	}
	if err := c.readStatuses(ctx, commit, &seen); hidden(err) {
		seen.Gap = gapStatuses
	} else if err != nil {
		return hosted.CI{}, classify(err, readChecks)
	}
	// A job that waits for another has no check run yet, and a workflow that
	// cannot start never has one.
	for _, run := range runs {
		r := resultOf(run.GetStatus(), run.GetConclusion())
		if run.GetConclusion() == "action_required" {
			r = hosted.Running // it waits for a maintainer's approval, which no commit mends
		}
		shown := slices.ContainsFunc(seen.Checks, func(c hosted.Check) bool { return c.Result == r })
		if (r == hosted.Running || r == hosted.Failed) && !shown {
			seen.Checks = append(seen.Checks, hosted.Check{Name: run.GetName(), Result: r, Summary: "The workflow ended with " + run.GetConclusion() + "."})
		}
	}
	return seen, nil
}

// workflowRuns returns the newest run of each workflow and event on a commit,
// and the check suites of the runs that those replace.
func (c *Client) workflowRuns(ctx context.Context, commit string) (newest []*gh.WorkflowRun, replaced map[int64]bool, err error) {
	runs, err := list(maxPages, func(o gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		page, resp, err := c.api.Actions.ListRepositoryWorkflowRuns(ctx, c.owner, c.name, &gh.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: o})
		return orEmpty(page).WorkflowRuns, resp, err
	})
	if hidden(err) {
		return nil, nil, nil // Actions is off or out of reach; the check runs must do
	}
	replaced = map[int64]bool{}
	for _, run := range runs.items {
		if slices.ContainsFunc(runs.items, func(other *gh.WorkflowRun) bool { return replaces(other, run) }) {
			replaced[run.GetCheckSuiteID()] = true
		} else {
			newest = append(newest, run)
		}
	}
	return newest, replaced, classify(err, readRuns)
}

// replaces reports whether a is a later try at b. One that was skipped tried nothing.
func replaces(a, b *gh.WorkflowRun) bool {
	return a.GetID() > b.GetID() && a.GetConclusion() != "skipped" && a.GetWorkflowID() == b.GetWorkflowID() &&
		a.GetEvent() == b.GetEvent() && a.GetHeadBranch() == b.GetHeadBranch()
}

func (c *Client) readCheckRuns(ctx context.Context, commit string, replaced map[int64]bool, into *hosted.CI) error {
	runs, err := list(maxPages, func(o gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		page, resp, err := c.api.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, commit, &gh.ListCheckRunsOptions{ListOptions: o})
		return orEmpty(page).CheckRuns, resp, err
	})
	if runs.cut {
		into.Gap = hosted.GapTooMany
	}
	for _, run := range runs.items {
		if replaced[run.GetCheckSuite().GetID()] {
			continue
		}
		one := hosted.Check{
			Name: run.GetName(), Result: resultOf(run.GetStatus(), run.GetConclusion()), App: run.GetApp().GetID(),
			Summary:   run.GetOutput().GetTitle() + "\n" + run.GetOutput().GetSummary() + "\n" + run.GetOutput().GetText(),
			Cancelled: run.GetConclusion() == cancelled,
		}
		if run.GetApp().GetSlug() == actionsApp {
			one.Job = run.GetID()
		}
		into.Checks = append(into.Checks, one)
	}
	return err
}

func (c *Client) readJobs(ctx context.Context, runs []*gh.WorkflowRun, into *hosted.CI) error {
	for _, run := range runs {
		jobs, err := list(maxPages, func(o gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
			page, resp, err := c.api.Actions.ListWorkflowJobs(ctx, c.owner, c.name, run.GetID(), &gh.ListWorkflowJobsOptions{ListOptions: o})
			return orEmpty(page).Jobs, resp, err
		})
		if err != nil {
			return classify(err, readRuns)
		}
		for _, job := range jobs.items {
			into.Checks = append(into.Checks, hosted.Check{
				Name: job.GetName(), Result: resultOf(job.GetStatus(), job.GetConclusion()),
				Job: job.GetID(), Cancelled: job.GetConclusion() == cancelled,
			})
		}
	}
	return nil
}

// readStatuses ignores the combined state, which reads "pending" when there are none.
func (c *Client) readStatuses(ctx context.Context, commit string, into *hosted.CI) error {
	statuses, err := list(maxPages, func(o gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		page, resp, err := c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, commit, &o)
		return orEmpty(page).Statuses, resp, err
	})
	if statuses.cut {
		into.Gap = hosted.GapTooMany
	}
	for _, status := range statuses.items {
		one := hosted.Check{Name: status.GetContext(), Result: hosted.Failed, Summary: status.GetDescription()}
		switch status.GetState() {
		case "success":
			one.Result = hosted.Passed
		case "pending":
			one.Result = hosted.Running
		}
		into.Checks = append(into.Checks, one)
	}
	return err
}
