package github

import (
	"context"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v60/github"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/hosted"
)

// merging is one attempt to land a pull request.
type merging struct {
	*Client
	forge.MergeOptions
	proposal forge.Proposal
	pr       *gh.PullRequest
	target   target
	rules    rules
}

// Merge implements forge.Forge. It keeps to the branch's rules even when the
// token is an admin's and GitHub would let it pass.
func (c *Client) Merge(ctx context.Context, p forge.Proposal, how forge.MergeOptions) (forge.MergeResult, error) {
	m := merging{Client: c, MergeOptions: how, proposal: p}
	result, err := m.run(ctx)
	if result.Outcome == forge.Landed {
		result.BranchLeft = c.removeBranch(ctx, p.Branch, p.Head) != nil
	}
	return result, err
}

func (m *merging) run(ctx context.Context) (result forge.MergeResult, err error) {
	if m.target, m.pr, err = m.targetAndPull(ctx, m.proposal); err != nil {
		return forge.MergeResult{}, err
	}
	if result, ok := m.settled(); ok {
		return result, nil
	}
	if m.rules, err = m.Client.rules(ctx, m.target, ""); err != nil {
		return forge.MergeResult{}, err
	}
	if result, ok := m.obstacle(); ok {
		return result, nil
	}
	queued, err := m.inQueue(ctx, m.target, m.proposal.Number)
	if err != nil {
		return forge.MergeResult{}, err
	}
	if queued || m.pr.AutoMerge != nil && !m.rulesMet() {
		return queuedResult, nil
	}
	if m.pr.GetDraft() {
		if err := m.mutate(ctx, markReady, variables{ID: m.pr.GetNodeID()}); err != nil {
			return forge.MergeResult{}, classify(err, mergePulls)
		}
		if m.pr, err = m.pull(ctx, m.proposal.Number); err != nil {
			return forge.MergeResult{}, err
		}
	}
	if m.rules.queue || m.rules.review && !m.rulesMet() {
		return m.handOver(ctx)
	}
	return m.mergeNow(ctx)
}

var queuedResult = forge.Queued.Because("GitHub will merge it once the branch's rules are met.")

func (m *merging) settled() (forge.MergeResult, bool) {
	return view(m.pr).Settled(m.proposal.Head, m.target.branch())
}

func (m *merging) obstacle() (forge.MergeResult, bool) {
	switch result, untested := view(m.pr).Untested(m.target.branch(), m.Onto); {
	case untested:
		return result, true
	case conflicts(m.pr):
		return forge.Blocked.Because("The pull request conflicts with " + m.target.Name + "."), true
	case m.pr.GetMergeableState() == stateBehind:
		return forge.Blocked.Because("The branch's rules demand that it be up to date with " + m.target.Name + "."), true
	case len(m.rules.methods) == 0:
		return forge.Refused.Because("The repository's settings and rules together allow no merge method."), true
	}
	return forge.MergeResult{}, false
}

// rulesMet reports whether GitHub says that nothing stands in the way.
func (m *merging) rulesMet() bool {
	return slices.Contains([]string{stateClean, stateHooks, stateUnstable}, m.pr.GetMergeableState())
}

func (m *merging) mergeNow(ctx context.Context) (forge.MergeResult, error) {
	if !m.rulesMet() && (m.target.Protected || m.pr.GetMergeableState() == stateBlocked) {
		return m.whyNotMet(ctx)
	}
	result, _, err := m.api.PullRequests.Merge(ctx, m.owner, m.name, m.proposal.Number, m.Body(), &gh.PullRequestOptions{
		CommitTitle: m.Title, SHA: m.proposal.Head, MergeMethod: m.rules.methods[0], DontDefaultIfBlank: true,
	})
	switch {
	case err == nil && result.GetMerged():
		return forge.MergeResult{Outcome: forge.Landed, Commit: result.GetSHA()}, nil
	case err == nil:
		return forge.Blocked.Because("GitHub accepted the request but did not merge."), nil
	}
	if r, ok := refused(err, http.StatusMethodNotAllowed); ok && r.Says("merge queue") {
		m.rules.queue = true // classic protection shows its queue to nobody
		return m.handOver(ctx)
	}
	return m.afterError(ctx, err)
}

// whyNotMet stands in for GitHub's refusal, which an admin's token would not get.
func (m *merging) whyNotMet(ctx context.Context) (forge.MergeResult, error) {
	seen, err := m.readCI(ctx, m.proposal.Head, anyEvent)
	switch unmet := hosted.Unmet(seen.CI, m.rules.checks); {
	case err != nil:
		return forge.MergeResult{}, err
	case len(unmet) > 0:
		return forge.Blocked.Because("Required checks have not passed: " + strings.Join(unmet, ", ") + "."), nil
	case m.pr.GetMergeableState() != stateBlocked:
		return forge.MergeResult{}, fault.Waitf(listingPoll, "GitHub has not yet worked out whether the rules of %s are met", m.target.Name)
	}
	return forge.Blocked.Because("GitHub says that a rule of " + m.target.Name + " is not met, such as a team's review, an open conversation or a lock. The pull request names it."), nil
}

// handOver leaves the merge to GitHub, for this head only.
func (m *merging) handOver(ctx context.Context) (forge.MergeResult, error) {
	v := variables{ID: m.pr.GetNodeID(), Head: m.proposal.Head}
	mutation := enqueue
	if !m.rules.queue || !m.rulesMet() {
		if allowed := m.target.repo.AllowAutoMerge; allowed != nil && !*allowed && !m.rules.queue {
			return forge.Blocked.Because("The branch's rules require a review, and the repository does not allow auto-merge."), nil
		}
		mutation, v.Method, v.Title, v.Message = enableAutoMerge, strings.ToUpper(m.rules.methods[0]), m.Title, m.Body()
	}
	if err := m.mutate(ctx, mutation, v); err != nil {
		return m.afterError(ctx, err)
	}
	return queuedResult, nil
}

// afterError first looks whether the request took effect all the same.
func (m *merging) afterError(ctx context.Context, cause error) (forge.MergeResult, error) {
	if r, _ := refusalOf(cause); r.Limited {
		return forge.MergeResult{}, classify(cause, mergePulls) // GitHub wants no request until then
	}
	if pr, err := m.pull(ctx, m.proposal.Number); err == nil {
		m.pr = pr
		if result, ok := m.settled(); ok {
			return result, nil
		}
	}
	r, ok := refused(cause, http.StatusMethodNotAllowed, http.StatusConflict, http.StatusUnprocessableEntity)
	switch {
	case !ok:
		return forge.MergeResult{}, classify(cause, mergePulls)
	case r.Status == http.StatusConflict, r.Says("was modified", "expected head"):
		return forge.Moved.Because(r.Message), nil
	case r.Says("not mergeable", "status check", "review", "resolved", "draft", "in progress", "clean status", "unstable status", "auto merge"):
		return forge.Blocked.Because(r.Message), nil
	}
	return forge.Refused.Because(r.Message), nil
}

// Withdraw implements forge.MergeQueue.
func (c *Client) Withdraw(ctx context.Context, p forge.Proposal) error {
	pr, err := c.pull(ctx, p.Number)
	if err != nil || pr.GetState() != "open" {
		return err
	}
	// Auto-merge goes first, or it could put the pull request back in the queue.
	if pr.AutoMerge != nil {
		if err := c.takeBack(ctx, disableAutoMerge, pr); err != nil {
			return err
		}
	}
	t, err := c.target(ctx)
	if err != nil {
		return err
	}
	if queued, err := c.inQueue(ctx, t, p.Number); err != nil || !queued {
		return err
	}
	return c.takeBack(ctx, dequeue, pr)
}

// takeBack does not fail for having come too late: Status tells of the merge.
func (c *Client) takeBack(ctx context.Context, mutation string, pr *gh.PullRequest) error {
	err := c.mutate(ctx, mutation, variables{ID: pr.GetNodeID()})
	if _, ok := refused(err, http.StatusUnprocessableEntity); ok {
		if now, err := c.pull(ctx, pr.GetNumber()); err != nil || now.GetState() != "open" {
			return err
		}
	}
	return classify(err, mergePulls)
}
