package github

import (
	"context"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/forge"
)

// Merge methods, best first: one commit is the easiest to revert.
const (
	squash      = "squash"
	mergeCommit = "merge"
	rebase      = "rebase"
)

// rules is what the repository's settings, its rulesets and classic branch
// protection together ask of a change to the default branch.
type rules struct {
	checks  []requirement
	review  bool
	queue   bool
	noPush  bool // a commit may have to come by a pull request, or pass something first
	commits forge.CommitRules
	methods []string
}

// requirement is a required check, and the App that must report it if above 0.
type requirement struct {
	Name string `json:"context"`
	App  int64  `json:"integration_id"`
}

// rule is one rule of a ruleset. go-github v60 fails on the kinds that it does not know.
type rule struct {
	Type       string
	Parameters struct {
		Checks     []requirement `json:"required_status_checks"`
		Approvals  int           `json:"required_approving_review_count"`
		CodeOwners bool          `json:"require_code_owner_review"`
		LastPush   bool          `json:"require_last_push_approval"`
		Methods    []string      `json:"allowed_merge_methods"`
		Pattern    string        `json:"pattern"`
		Negate     bool          `json:"negate"`
	}
}

// protection is the part of classic branch protection that takes a request of its own.
type protection struct {
	Approvals  int  `json:"requiredApprovingReviewCount"`
	CodeOwners bool `json:"requiresCodeOwnerReviews"`
	Linear     bool `json:"requiresLinearHistory"`
	Signed     bool `json:"requiresSignatures"`
	// TakesPush is known only to an admin.
	TakesPush bool `json:"takesPush"`
}

// rules reads all rules. The part that has no ETag is reused while version
// stays the same; a caller that is about to write passes "".
func (c *Client) rules(ctx context.Context, t target, version string) (rules, error) {
	r, err := c.openRules(ctx, t)
	if err != nil || !t.Protection.Enabled {
		return r, err
	}
	key := "protection " + t.repo.GetURL() + " " + t.Name
	p, err := remember(c.cache, key, version, func() (protection, error) { return c.protection(ctx, t) })
	r.review = r.review || p.Approvals > 0 || p.CodeOwners
	r.noPush = r.noPush || !p.TakesPush
	if p.Linear {
		r.allowOnly(squash, rebase)
	}
	if p.Signed {
		r.requireSignatures()
	}
	return r, err
}

// CommitRules implements forge.CommitRulesReader.
func (c *Client) CommitRules(ctx context.Context) (forge.CommitRules, error) {
	t, err := c.target(ctx)
	if err != nil {
		return forge.CommitRules{}, err
	}
	r, err := c.rules(ctx, t, "")
	// The check of the Developer Certificate of Origin goes by this name.
	if slices.ContainsFunc(r.checks, func(check requirement) bool { return strings.EqualFold(check.Name, "DCO") }) {
		r.commits.SignedOff = true
	}
	return r.commits, err
}

// openRules reads the rules that every reader may see, the required checks among them.
func (c *Client) openRules(ctx context.Context, t target) (rules, error) {
	r := rules{methods: allowedMethods(t.repo)}
	for _, check := range t.Protection.Checks.Checks {
		r.checks = append(r.checks, requirement{check.Context, check.AppID})
	}
	for _, name := range t.Protection.Checks.Contexts {
		r.checks = append(r.checks, requirement{Name: name})
	}
	if !t.Protected {
		return r, nil
	}
	all, err := listPath[rule](ctx, c, c.path("rules/branches", t.Name))
	if hidden(err) {
		return r, nil // a plan or a server without rulesets
	}
	for _, one := range all.items {
		r.add(one)
	}
	return r, classify(err, readRepo)
}

// keptByPush are the rules that one plain commit on top of the head cannot break.
var keptByPush = []string{"creation", "deletion", "non_fast_forward", "required_linear_history", "copilot_code_review"}

func (r *rules) add(one rule) {
	r.noPush = r.noPush || !slices.Contains(keptByPush, one.Type)
	switch p := one.Parameters; one.Type {
	case "required_status_checks":
		r.checks = append(r.checks, p.Checks...)
	case "pull_request":
		r.review = r.review || p.Approvals > 0 || p.CodeOwners || p.LastPush
		if len(p.Methods) > 0 {
			r.allowOnly(p.Methods...)
		}
	case "required_linear_history":
		r.allowOnly(squash, rebase)
	case "required_signatures":
		r.requireSignatures()
	case "commit_message_pattern":
		r.commits.SignedOff = r.commits.SignedOff || !p.Negate && strings.Contains(strings.ToLower(p.Pattern), "signed-off-by")
	case "merge_queue":
		r.queue = true
	}
}

func (r *rules) requireSignatures() {
	r.commits.Signed = true
	r.allowOnly(squash, mergeCommit) // GitHub cannot sign what it rebases
}

func (r *rules) allowOnly(methods ...string) {
	r.methods = slices.DeleteFunc(r.methods, func(m string) bool { return !slices.Contains(methods, m) })
}

// allowedMethods takes a setting that the token cannot see as allowed.
func allowedMethods(repo *gh.Repository) []string {
	settings := map[string]*bool{squash: repo.AllowSquashMerge, mergeCommit: repo.AllowMergeCommit, rebase: repo.AllowRebaseMerge}
	return slices.DeleteFunc([]string{squash, mergeCommit, rebase}, func(m string) bool {
		return settings[m] != nil && !*settings[m]
	})
}

// protection asks REST, which tells only admins, and then GraphQL, which tells
// what binds the one who asks.
func (c *Client) protection(ctx context.Context, t target) (protection, error) {
	var full gh.Protection
	_, err := c.call(ctx, http.MethodGet, c.path("branches", t.Name, "protection"), nil, &full)
	if !hidden(err) {
		p := protection{Linear: full.RequireLinearHistory != nil && full.RequireLinearHistory.Enabled, Signed: full.GetRequiredSignatures().GetEnabled()}
		if reviews := full.RequiredPullRequestReviews; reviews != nil {
			p.Approvals, p.CodeOwners = reviews.RequiredApprovingReviewCount, reviews.RequireCodeOwnerReviews
		}
		p.TakesPush = full.RequiredPullRequestReviews == nil && len(t.Protection.Checks.Contexts)+len(t.Protection.Checks.Checks) == 0 &&
			full.Restrictions == nil && !full.GetLockBranch().GetEnabled() && !p.Signed
		return p, classify(err, readRepo)
	}
	type repository struct {
		Ref struct{ RefUpdateRule protection }
	}
	node, err := graph[repository](ctx, c, queryProtection, variables{ID: t.repo.GetNodeID(), Ref: "refs/heads/" + t.Name})
	if hidden(err) {
		return protection{}, nil // GitHub still enforces it at the merge
	}
	return node.Ref.RefUpdateRule, classify(err, readRepo)
}
