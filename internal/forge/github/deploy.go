package github

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"
	"time"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
)

const (
	// listingDelay is how long a run may take to show after its dispatch.
	listingDelay = 2 * time.Minute
	listingPoll  = 10 * time.Second
	runPages     = 3
)

// attempt is the record of a dispatch, saved before it is sent: the request has
// no idempotency key, and its run shows only some seconds later.
type attempt struct {
	SentAt   time.Time // zero if it is known not to have started a run
	After    int64     // the newest run before it; IDs grow, whatever the clocks say
	Accepted bool
	Run      forge.Run
}

func (c *Client) attemptKey(d forge.Deploy) string {
	return fmt.Sprint("dispatch ", c.base, c.path(d.Workflow, d.Commit), " ", d.Since.UTC().Format(time.RFC3339Nano))
}

func (c *Client) lastAttempt(d forge.Deploy) attempt {
	var a attempt
	if !c.cache.load(c.attemptKey(d), &a) {
		return attempt{}
	}
	return a
}

// FindRun implements forge.Deployer. A dispatch names a branch, so its run may be
// of a later commit that holds d.Commit.
func (c *Client) FindRun(ctx context.Context, d forge.Deploy) (forge.Run, error) {
	t, err := c.target(ctx)
	if err != nil {
		return forge.Run{}, err
	}
	run, _, err := c.findRun(ctx, t, d, c.lastAttempt(d))
	return run, err
}

// findRun also returns the ID of the workflow's newest run.
func (c *Client) findRun(ctx context.Context, t target, d forge.Deploy, a attempt) (found forge.Run, newest int64, err error) {
	runs, err := list(runPages, func(o gh.ListOptions) ([]*gh.WorkflowRun, *gh.Response, error) {
		page, resp, err := c.api.Actions.ListWorkflowRunsByFileName(ctx, c.owner, c.name, path.Base(d.Workflow),
			&gh.ListWorkflowRunsOptions{Event: "workflow_dispatch", Branch: t.Name, ListOptions: o})
		return orEmpty(page).WorkflowRuns, resp, err
	})
	if err != nil {
		return forge.Run{}, 0, classify(err, deploy)
	}
	for _, run := range runs.items {
		newest = max(newest, run.GetID())
		if !a.mayHaveMade(run, d) {
			continue
		}
		if ok, err := c.holds(ctx, run.GetHeadSHA(), d.Commit); ok || err != nil {
			return runOf(run), newest, err
		}
	}
	return a.Run, newest, nil
}

func (a attempt) mayHaveMade(run *gh.WorkflowRun, d forge.Deploy) bool {
	switch {
	case run.GetID() <= d.After:
		return false
	case a.Run.ID != 0:
		return run.GetID() == a.Run.ID
	case !a.SentAt.IsZero():
		return run.GetID() > a.After
	}
	return !run.GetCreatedAt().Before(d.Since.Truncate(time.Second))
}

// Dispatch implements forge.Deployer. If the default branch has moved past
// d.Commit, its head is what GitHub deploys, so its checks must be green.
func (c *Client) Dispatch(ctx context.Context, d forge.Deploy) (forge.Run, error) {
	t, err := c.target(ctx)
	if err != nil {
		return forge.Run{}, err
	}
	last := c.lastAttempt(d)
	run, newest, err := c.findRun(ctx, t, d, last)
	switch {
	case err != nil:
		return forge.Run{}, err
	case run.ID != 0, last.Accepted:
		return run, nil
	case time.Since(last.SentAt) < listingDelay:
		return forge.Run{}, fault.Waitf(listingPoll, "the reply to the deploy's dispatch was lost; waiting to see whether a run starts")
	}
	if err := c.deployable(ctx, t, d.Commit); err != nil {
		return forge.Run{}, err
	}
	return c.dispatchOnce(ctx, t, d, attempt{SentAt: time.Now(), After: newest})
}

func (c *Client) deployable(ctx context.Context, t target, commit string) error {
	if t.Commit.SHA == commit {
		return nil
	}
	holds, err := c.holds(ctx, t.Commit.SHA, commit)
	if err != nil {
		return err
	}
	if !holds {
		return fault.Finalf("nothing was deployed: %s does not hold %.12s", t.Name, commit)
	}
	checks, err := c.Checks(ctx, t.Commit.SHA)
	switch {
	case err != nil, checks.Verdict == forge.Green:
		return err
	case checks.Verdict == forge.Pending:
		return fault.Waitf(listingPoll, "%s has moved past %.12s; waiting for the checks of its head before deploying", t.Name, commit)
	}
	return fault.Finalf("nothing was deployed: %s has moved past %.12s, and the checks of its head are not green. Deploy it by hand", t.Name, commit)
}

func (c *Client) dispatchOnce(ctx context.Context, t target, d forge.Deploy, a attempt) (forge.Run, error) {
	if err := c.cache.save(c.attemptKey(d), a); err != nil {
		return forge.Run{}, fmt.Errorf("cannot record the deploy before starting it: %w", err)
	}
	run, err := c.sendDispatch(ctx, t, d, true)
	if r, ok := refused(err, http.StatusBadRequest, http.StatusUnprocessableEntity); ok && r.Says("return_run_details") {
		run, err = c.sendDispatch(ctx, t, d, false) // an older Enterprise Server
	}
	if err == nil {
		a.Accepted, a.Run = true, run
	} else if hadNoEffect(err) {
		a = attempt{}
	}
	_ = c.cache.save(c.attemptKey(d), a) // the first record errs on the safe side
	return run, classify(err, deploy)
}

func (c *Client) sendDispatch(ctx context.Context, t target, d forge.Deploy, details bool) (forge.Run, error) {
	request := struct {
		Ref     string            `json:"ref"`
		Inputs  map[string]string `json:"inputs,omitempty"`
		Details bool              `json:"return_run_details,omitempty"`
	}{t.Name, d.Inputs, details}
	var reply struct {
		ID  int64  `json:"workflow_run_id"`
		URL string `json:"html_url"`
	}
	if _, err := c.call(ctx, http.MethodPost, c.path("actions/workflows", path.Base(d.Workflow), "dispatches"), request, &reply); err != nil {
		return forge.Run{}, err
	}
	return forge.Run{ID: reply.ID, URL: reply.URL, Verdict: forge.Pending}, nil
}

// hadNoEffect reports whether a failed request was turned down or never sent.
func hadNoEffect(err error) bool {
	if r, ok := refusalOf(err); ok {
		return r.Status < http.StatusInternalServerError
	}
	var network *net.OpError
	return errors.As(err, &network) && network.Op == "dial"
}

// Run implements forge.Deployer.
func (c *Client) Run(ctx context.Context, id int64) (forge.Run, error) {
	run, _, err := c.api.Actions.GetWorkflowRunByID(ctx, c.owner, c.name, id)
	if _, missing := refused(err, http.StatusNotFound); missing {
		// A new run is not shown at once; the deploy's timeout ends the wait for a deleted one.
		if _, err := c.repository(ctx); err != nil {
			return forge.Run{}, err
		}
		return forge.Run{ID: id, Verdict: forge.Pending}, nil
	}
	if err != nil {
		return forge.Run{}, classify(err, readRuns)
	}
	return runOf(run), nil
}

// runOf counts only success as green: a skipped deploy deployed nothing.
func runOf(run *gh.WorkflowRun) forge.Run {
	out := forge.Run{ID: run.GetID(), URL: run.GetHTMLURL(), Verdict: forge.Red}
	switch {
	case run.GetStatus() != "completed":
		out.Verdict = forge.Pending
	case run.GetConclusion() == "success":
		out.Verdict = forge.Green
	}
	return out
}
