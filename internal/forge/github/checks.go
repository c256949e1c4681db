package github

import (
	"context"
	"slices"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

const actionsHint = "A push made with the GITHUB_TOKEN of GitHub Actions starts no workflow: use an App or a personal token."

// resultOf reads a check run, a job or a workflow run. An ending that it does not know is a failure.
func resultOf(status, conclusion string) hosted.Result {
	switch {
	case status != "completed":
		return hosted.Running
	case conclusion == "success":
		return hosted.Passed
	case conclusion == skipped, conclusion == "neutral":
		return hosted.Skipped
	}
	return hosted.Failed
}

// Checks implements forge.CI. Only the runs that the commit itself started count. The
// branch's required checks play no part: many run only on pull requests. Status counts them.
func (c *Client) Checks(ctx context.Context, commit string) (forge.Checks, error) {
	seen, err := c.readCI(ctx, commit, ownEvent)
	if err != nil {
		return forge.Checks{}, err
	}
	sum := seen.Sum(nil)
	if seen.runsHidden && slices.ContainsFunc(seen.Checks, func(c hosted.Check) bool { return c.Result == hosted.Failed && c.Job != 0 }) {
		sum.Doubt = "without " + readRuns.Needs + ", the push's runs cannot be told from others"
	}
	return sum, nil
}

func (r requirement) String() string { return r.Name }

// Matches implements hosted.Requirement.
func (r requirement) Matches(c hosted.Check) bool {
	return c.Name == r.Name && (r.App <= 0 || c.App == 0 || c.App == r.App)
}
