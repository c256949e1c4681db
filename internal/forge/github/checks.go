package github

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/forge"
)

const (
	maxNames = 20
	maxName  = 120
)

// result is how one check stands.
type result int

const (
	running result = iota
	failed
	passed
	skipped
)

// resultOf reads a check run, a job or a workflow run. An ending that it does not know is a failure.
func resultOf(status, conclusion string) result {
	switch {
	case status != "completed":
		return running
	case conclusion == "success", conclusion == "neutral":
		return passed
	case conclusion == "skipped":
		return skipped
	}
	return failed
}

// check is a check run, a commit status, or a workflow run that its jobs do not speak for.
type check struct {
	name    string
	result  result
	app     int64  // 0 if unknown
	job     int64  // the Actions job that has its log, if any
	summary string // what it says of itself

	cancelled bool
}

// ci is all that is known of CI on a commit.
type ci struct {
	checks []check
	gap    string // why there may be more checks than these
}

// Checks implements forge.Hosted. The branch's required checks play no part:
// many run only on pull requests. Status counts them.
func (c *client) Checks(ctx context.Context, commit string) (forge.Checks, error) {
	seen, err := c.readCI(ctx, commit)
	if err != nil {
		return forge.Checks{}, err
	}
	return seen.sum(nil), nil
}

// sum is green only when something passed, and nothing failed, runs, is missing or is out of sight.
func (s ci) sum(required []requirement) forge.Checks {
	sum := forge.Checks{Failed: s.names(failed)}
	for _, c := range s.checks {
		if c.cancelled {
			sum.Cancelled = append(sum.Cancelled, c.name)
		}
	}
	sum.Cancelled = shortList(sum.Cancelled)
	waiting, missing := s.names(running), s.unmet(required)
	switch {
	case len(sum.Failed) > 0:
		sum.Verdict, sum.Detail = forge.Red, "Failed: "+strings.Join(sum.Failed, ", ")+"."
	case len(waiting) > 0:
		sum.Verdict, sum.Detail = forge.Pending, "Still running: "+strings.Join(waiting, ", ")+"."
	case s.gap != "":
		sum.Verdict, sum.Detail = forge.Unknown, s.gap
	case len(missing) > 0:
		sum.Verdict, sum.Detail = forge.Pending, "Required, and not reported yet: "+strings.Join(missing, ", ")+"."
		sum.Missing = true
		if len(s.checks) == 0 {
			sum.Detail += actionsHint
		}
	case len(s.checks) == 0:
		sum.Verdict, sum.Detail = forge.Unknown, "No check has appeared."+actionsHint
	case len(s.names(passed)) == 0:
		sum.Verdict, sum.Detail = forge.Unknown, "Every check was skipped, so nothing was tested."
	default:
		sum.Verdict, sum.Detail = forge.Green, fmt.Sprintf("All checks passed (%d).", len(s.checks))
	}
	return sum
}

const actionsHint = " A push made with the GITHUB_TOKEN of GitHub Actions starts no workflow: use an App or a personal token."

func (s ci) names(r result) []string {
	var names []string
	for _, c := range s.checks {
		if c.result == r {
			names = append(names, c.name)
		}
	}
	return shortList(names)
}

// unmet names the required checks that have not ended well.
func (s ci) unmet(required []requirement) []string {
	var names []string
	for _, want := range required {
		met := slices.ContainsFunc(s.checks, func(c check) bool {
			sameApp := want.App <= 0 || c.app == 0 || c.app == want.App
			return c.name == want.Name && sameApp && (c.result == passed || c.result == skipped)
		})
		if !met {
			names = append(names, want.Name)
		}
	}
	return shortList(names)
}

// shortList makes names from outside fit for a sentence and for workflow history.
func shortList(names []string) []string {
	for i, name := range names {
		names[i] = plain.Line(name, maxName)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return names[:min(len(names), maxNames)]
}
