package github

import (
	"context"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/forge"
)

// MarkReady implements forge.Drafts.
func (c *Client) MarkReady(ctx context.Context, p forge.Proposal) error {
	pr, err := c.pull(ctx, p.Number)
	if err != nil || !pr.GetDraft() || pr.GetState() != "open" {
		return err
	}
	return classify(c.mutate(ctx, markReady, variables{ID: pr.GetNodeID()}), writePulls)
}

// skippedAsDraft tells of a workflow that skipped something on a draft and has not run
// since, or returns "". GitHub runs one again only if it names ready_for_review.
func (c *Client) skippedAsDraft(ctx context.Context, number int, seen commitCI) (string, error) {
	skipping := slices.DeleteFunc(slices.Clone(seen.runs), func(run *gh.WorkflowRun) bool {
		return !strings.HasPrefix(run.GetEvent(), "pull_request") || run.GetConclusion() != skipped && !seen.skipping[run.GetCheckSuiteID()]
	})
	if len(skipping) == 0 {
		return "", nil
	}
	ready, err := c.lastEvent(ctx, number, "ready_for_review")
	if ready == nil {
		return "", err
	}
	for _, old := range skipping {
		ranSince := slices.ContainsFunc(seen.runs, func(run *gh.WorkflowRun) bool {
			return run.GetWorkflowID() == old.GetWorkflowID() && !run.GetCreatedAt().Before(ready.GetCreatedAt().Time)
		})
		if !ranSince {
			return "The workflow " + plain.Line(old.GetName(), 60) + " skipped a job on the draft, and has not run since: add ready_for_review to its pull_request types.", nil
		}
	}
	return "", nil
}
