package gitea

import (
	"context"
	"net/url"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"
	"github.com/bmatcuk/doublestar/v4"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// results reads a commit status; any other state is a failure. A warning stops no merge, and proves nothing.
var results = map[sdk.StatusState]hosted.Result{
	sdk.StatusPending: hosted.Running, sdk.StatusSuccess: hosted.Passed, sdk.StatusWarning: hosted.Skipped, "skipped": hosted.Skipped,
}

// Checks implements forge.CI. The branch's required checks play no part: many
// run only on pull requests. Status counts them.
func (c *Client) Checks(ctx context.Context, commit string) (forge.Checks, error) {
	seen, _, err := c.readCI(ctx, commit)
	if err != nil {
		return forge.Checks{}, err
	}
	return seen.Sum(nil), nil
}

// readCI reads the newest status of each name, through which Actions and every other CI report, and the page that each links to.
func (c *Client) readCI(ctx context.Context, commit string) (seen hosted.CI, links map[string]string, err error) {
	statuses, cut, err := list(maxPages, func(o sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		var page struct{ Statuses []*sdk.Status }
		resp, err := c.getPage(ctx, c.apiURL("commits/%s/status", url.PathEscape(commit)), o, &page)
		return page.Statuses, resp, err
	})
	if cut {
		seen.Gap = hosted.GapTooMany
	}
	links = map[string]string{}
	for _, s := range statuses {
		result, known := results[s.State]
		if !known {
			result = hosted.Failed
		}
		links[s.Context] = s.TargetURL
		seen.Checks = append(seen.Checks, hosted.Check{
			Name: s.Context, Result: result, Summary: s.Description,
			Cancelled: result == hosted.Failed && s.Description == "Has been cancelled", // Actions has no other way to say so
		})
	}
	return seen, links, classify(err, readChecks)
}

// requirement is a pattern for the name of a required check.
type requirement string

func (r requirement) String() string { return string(r) }

// Matches implements hosted.Requirement. In Gitea's patterns a slash is like any other character.
func (r requirement) Matches(c hosted.Check) bool {
	flat := strings.NewReplacer("/", "\x00")
	return doublestar.MatchUnvalidated(flat.Replace(string(r)), flat.Replace(c.Name))
}

// sum judges a pull request's checks by the branch's rules.
func (t target) sum(seen hosted.CI) forge.Checks {
	var required []requirement
	for _, pattern := range t.StatusCheckContexts {
		if t.EnableStatusCheck && doublestar.ValidatePattern(pattern) { // Gitea ignores the others too
			required = append(required, requirement(pattern))
		}
	}
	sum := seen.Sum(hosted.Unmet(seen, required))
	// A pattern demands every check that it matches, and with no pattern all are demanded.
	sum.Required = sum.Verdict == forge.Pending && t.EnableStatusCheck && slices.ContainsFunc(seen.Checks, func(c hosted.Check) bool {
		return c.Result == hosted.Running && (len(required) == 0 || slices.ContainsFunc(required, func(r requirement) bool { return r.Matches(c) }))
	})
	return sum
}
