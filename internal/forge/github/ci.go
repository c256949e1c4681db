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
	skipped    = "skipped"

	gapCheckRuns = "This token cannot read check runs: use a classic token, or an App with the permission Checks: read."
	gapStatuses  = "This token cannot read commit statuses: give it the permission Commit statuses: read."
)

// events says which workflow runs count, by what started them.
type events bool

const (
	anyEvent events = false
	// ownEvent leaves out what only happened while the commit was the head: a
	// schedule, Dependabot, a dispatch, an issue.
	ownEvent events = true
)

func (e events) count(run *gh.WorkflowRun) bool {
	return e == anyEvent || slices.Contains([]string{"push", "pull_request", "pull_request_target", "merge_group"}, run.GetEvent())
}

// commitCI is CI on a commit, and the workflow runs behind it.
type commitCI struct {
	hosted.CI
	runs       []*gh.WorkflowRun // that count: the newest of each workflow and event
	runsHidden bool
	replaced   map[int64]bool // the check suites of the runs that those replace
	skipping   map[int64]bool // the check suites with a skipped job
}

// readCI gathers the three lists in which GitHub keeps results.
func (c *Client) readCI(ctx context.Context, commit string, by events) (commitCI, error) {
	seen := commitCI{CI: hosted.CI{Hint: actionsHint}, replaced: map[int64]bool{}, skipping: map[int64]bool{}}
	if err := c.readRuns(ctx, commit, by, &seen); hidden(err) {
		seen.runsHidden = true // Actions is off or out of reach; the check runs must do
	} else if err != nil {
		return commitCI{}, classify(err, readRuns)
	}
	if err := c.readCheckRuns(ctx, commit, by, &seen); hidden(err) {
		// Actions' jobs can still show that something failed, if not that all is well.
		seen.Gap = gapCheckRuns
		if err := c.readJobs(ctx, seen.runs, &seen.CI); err != nil {
			return commitCI{}, err
		}
	} else if err != nil {
		return commitCI{}, classify(err, readChecks)
	}
	if err := c.readStatuses(ctx, commit, &seen.CI); hidden(err) {
		seen.Gap = gapStatuses
	} else if err != nil {
		return commitCI{}, classify(err, readChecks)
	}
	// A job that waits for another has no check run yet, and a workflow that
	// cannot start never has one.
	for _, run := range seen.runs {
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

func (c *Client) readRuns(ctx context.Context, commit string, by events, into *commitCI) error {
	runs, err := list(maxPages, func(o gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		page, resp, err := c.api.Actions.ListRepositoryWorkflowRuns(ctx, c.owner, c.name, &gh.ListWorkflowRunsOptions{HeadSHA: commit, ListOptions: o})
		return orEmpty(page).WorkflowRuns, resp, err
	})
	for _, run := range runs.items {
		switch {
		case !by.count(run):
		case slices.ContainsFunc(runs.items, func(other *gh.WorkflowRun) bool { return replaces(other, run) }):
			into.replaced[run.GetCheckSuiteID()] = true
		default:
			into.runs = append(into.runs, run)
		}
	}
	return err
}

// counts reports whether a check run belongs to CI on the commit.
func (s commitCI) counts(check *gh.CheckRun, by events) bool {
	suite := check.GetCheckSuite().GetID()
	if by == anyEvent || s.runsHidden || check.GetApp().GetSlug() != actionsApp {
		return !s.replaced[suite]
	}
	return slices.ContainsFunc(s.runs, func(run *gh.WorkflowRun) bool { return run.GetCheckSuiteID() == suite })
}

// replaces reports whether a is a later try at b. One that was skipped tried nothing.
func replaces(a, b *gh.WorkflowRun) bool {
	return a.GetID() > b.GetID() && a.GetConclusion() != skipped && a.GetWorkflowID() == b.GetWorkflowID() &&
		a.GetEvent() == b.GetEvent() && a.GetHeadBranch() == b.GetHeadBranch()
}

func (c *Client) readCheckRuns(ctx context.Context, commit string, by events, into *commitCI) error {
	runs, err := list(maxPages, func(o gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		page, resp, err := c.api.Checks.ListCheckRunsForRef(ctx, c.owner, c.name, commit, &gh.ListCheckRunsOptions{ListOptions: o})
		return orEmpty(page).CheckRuns, resp, err
	})
	if runs.cut {
		into.Gap = hosted.GapTooMany
	}
	for _, run := range runs.items {
		if !into.counts(run, by) {
			continue
		}
		if run.GetConclusion() == skipped {
			into.skipping[run.GetCheckSuite().GetID()] = true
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
