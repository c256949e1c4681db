package github

import (
	"context"
	"slices"

	gh "github.com/google/go-github/v60/github"
)

const (
	actionsApp = "github-actions"
	cancelled  = "cancelled"

	gapTooMany   = "The commit has too many checks to read them all."
	gapCheckRuns = "This token cannot read check runs: use a classic token, or an App with the permission Checks: read."
	gapStatuses  = "This token cannot read commit statuses: give it the permission Commit statuses: read."
)

// readCI gathers the three lists in which GitHub keeps results.
func (c *client) readCI(ctx context.Context, commit string) (ci, error) {
	var seen ci
	runs, replaced, err := c.workflowRuns(ctx, commit)
	if err != nil {
		return ci{}, err
	}
	if err := c.readCheckRuns(ctx, commit, replaced, &seen); hidden(err) {
		// Actions' jobs can still show that something failed, if not that all is well.
		seen.gap = gapCheckRuns
		if err := c.readJobs(ctx, runs, &seen); err != nil {
			return ci{}, err
		}
	} else if err != nil {
		return ci{}, classify(err, readChecks)
	}
	if err := c.readStatuses(ctx, commit, &seen); hidden(err) {
		seen.gap = gapStatuses
	} else if err != nil {
		return ci{}, classify(err, readChecks)
	}
	// A job that waits for another has no check run yet, and a workflow that
	// cannot start never has one.
	for _, run := range runs {
		r := resultOf(run.GetStatus(), run.GetConclusion())
		if run.GetConclusion() == "action_required" {
			r = running // it waits for a maintainer's approval, which no commit mends
		}
		shown := slices.ContainsFunc(seen.checks, func(c check) bool { return c.result == r })
		if (r == running || r == failed) && !shown {
			seen.checks = append(seen.checks, check{name: run.GetName(), result: r, summary: "The workflow ended with " + run.GetConclusion() + "."})
		}
	}
	return seen, nil
}

// workflowRuns returns the newest run of each workflow and event on a commit,
// and the check suites of the runs that those replace.
func (c *client) workflowRuns(ctx context.Context, commit string) (newest []*gh.WorkflowRun, replaced map[int64]bool, err error) {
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

func (c *client) readCheckRuns(ctx context.Context, commit string, replaced map[int64]bool, into *ci) error {
	runs, err := list(maxPages, func(o gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		page, resp, err := c.api.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, commit, &gh.ListCheckRunsOptions{ListOptions: o})
		return orEmpty(page).CheckRuns, resp, err
	})
	if runs.cut {
		into.gap = gapTooMany
	}
	for _, run := range runs.items {
		if replaced[run.GetCheckSuite().GetID()] {
			continue
		}
		one := check{
			name: run.GetName(), result: resultOf(run.GetStatus(), run.GetConclusion()), app: run.GetApp().GetID(),
			summary:   run.GetOutput().GetTitle() + "\n" + run.GetOutput().GetSummary() + "\n" + run.GetOutput().GetText(),
			cancelled: run.GetConclusion() == cancelled,
		}
		if run.GetApp().GetSlug() == actionsApp {
			one.job = run.GetID()
		}
		into.checks = append(into.checks, one)
	}
	return err
}

func (c *client) readJobs(ctx context.Context, runs []*gh.WorkflowRun, into *ci) error {
	for _, run := range runs {
		jobs, err := list(maxPages, func(o gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
			page, resp, err := c.api.Actions.ListWorkflowJobs(ctx, c.owner, c.name, run.GetID(), &gh.ListWorkflowJobsOptions{ListOptions: o})
			return orEmpty(page).Jobs, resp, err
		})
		if err != nil {
			return classify(err, readRuns)
		}
		for _, job := range jobs.items {
			into.checks = append(into.checks, check{
				name: job.GetName(), result: resultOf(job.GetStatus(), job.GetConclusion()),
				job: job.GetID(), cancelled: job.GetConclusion() == cancelled,
			})
		}
	}
	return nil
}

// readStatuses ignores the combined state, which reads "pending" when there are none.
func (c *client) readStatuses(ctx context.Context, commit string, into *ci) error {
	statuses, err := list(maxPages, func(o gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		page, resp, err := c.api.Repositories.GetCombinedStatus(ctx, c.owner, c.name, commit, &o)
		return orEmpty(page).Statuses, resp, err
	})
	if statuses.cut {
		into.gap = gapTooMany
	}
	for _, status := range statuses.items {
		one := check{name: status.GetContext(), result: failed, summary: status.GetDescription()}
		switch status.GetState() {
		case "success":
			one.result = passed
		case "pending":
			one.result = running
		}
		into.checks = append(into.checks, one)
	}
	return err
}
