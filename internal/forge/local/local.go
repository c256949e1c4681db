// Package local is the forge that needs no account: the operator's own
// repository. A proposal is a branch in it.
package local

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/branches"
	"github.com/ooda/ooda/internal/git"
)

type local struct{ branches.Proposals }

// New returns the forge of a repository on this machine.
func New(repo *git.Repo, defaultBranch string) forge.Forge {
	return local{branches.Proposals{Store: store{repo, defaultBranch}, History: repo, Clone: repo, Base: defaultBranch}}
}

func (l local) Name() string { return config.ForgeLocal }

func (l local) Remote(ctx context.Context) (git.Remote, error) {
	origin, err := l.Clone.Origin(ctx)
	return git.Remote{URL: l.Clone.Root(), Origin: origin, Branch: l.Base}, err
}

func (l local) Default(ctx context.Context) (forge.Branch, error) {
	head, err := l.Clone.DefaultHead(ctx, l.Base)
	return forge.Branch{Name: l.Base, Head: head}, err
}

// Drift implements forge.DriftReporter.
func (l local) Drift(ctx context.Context) (string, error) {
	d, err := l.Clone.DriftFromOrigin(ctx, l.Base)
	var how []string
	if d.Ahead > 0 {
		how = append(how, plain.Count(d.Ahead, "commit")+" ahead")
	}
	if d.Behind > 0 {
		how = append(how, plain.Count(d.Behind, "commit")+" behind")
	}
	if d.Unfetched {
		how = append(how, "behind, by commits that have not been fetched")
	}
	if len(how) == 0 {
		return "", err
	}
	return fmt.Sprintf("Only this clone is watched, and its %s differs from origin's: it is %s. To watch origin, set forge.kind to git.",
		l.Base, strings.Join(how, " and ")), err
}

// Propose has nothing to write: the pushed branch is the proposal.
func (l local) Propose(_ context.Context, draft forge.Draft) (forge.Proposal, error) {
	return forge.Proposal{Branch: draft.Branch, Target: l.Base, Base: draft.Base, Head: draft.Head}, branches.CheckName(draft.Branch, l.Base)
}

// SetStatus has nowhere to write: `ooda status` tells the operator.
func (l local) SetStatus(context.Context, forge.Proposal, string) error { return nil }

// store implements branches.Store.
type store struct {
	*git.Repo
	base string
}

func (s store) Heads(ctx context.Context, p forge.Proposal) (branches.Heads, error) {
	// The branch is read before its base, or merging and deleting it between
	// the two reads would look like a rejection.
	tip, tipErr := s.BranchHead(ctx, p.Branch)
	closed, closedErr := s.MarkedClosed(ctx, p.Branch)
	head, headErr := s.DefaultHead(ctx, s.base)
	return branches.Heads{Tip: tip, Closed: closed, Default: head}, cmp.Or(tipErr, closedErr, headErr)
}

func (s store) HasBranch(ctx context.Context, branch string) (bool, error) {
	head, err := s.BranchHead(ctx, branch)
	return head != "", err
}

func (s store) FastForward(ctx context.Context, _, from, to string) (forge.MergeResult, error) {
	obstacle, err := s.Repo.FastForward(ctx, s.base, from, to)
	return forge.Blocked.Because(obstacle), err
}
