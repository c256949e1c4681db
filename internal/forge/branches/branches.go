// Package branches is what the forges with no pull requests share. A proposal
// is a branch. Merging that by hand accepts the proposal, and deleting it rejects it.
package branches

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
)

// trailer names the branch in the commit that lands it, for a repeat to find.
const trailer = "Ooda-Change"

// Heads is where a proposal's branch and the default branch are.
type Heads struct {
	Tip     string // "" once the branch is gone
	LastTip string // where it was last seen, if that is known
	Closed  bool   // MarkClosed was called
	Default string
}

// Store is the place that has the branches.
type Store interface {
	// Heads reads the branches, and sees to it that Proposals.History has their commits.
	Heads(ctx context.Context, p forge.Proposal) (Heads, error)
	// HasBranch reports whether a branch exists.
	HasBranch(ctx context.Context, branch string) (bool, error)
	// FastForward moves the default branch, or returns git.ErrMoved, or says what else is in the way.
	FastForward(ctx context.Context, branch, from, to string) (obstacle forge.MergeResult, err error)
	// DeleteBranch removes a branch that is still at a commit, and reports whether it is gone.
	DeleteBranch(ctx context.Context, branch, at string) (gone bool, err error)
	// MarkClosed records that a branch which has to stay proposes nothing any more.
	MarkClosed(ctx context.Context, branch string) error
}

// Proposals has those methods of forge.Forge that follow and land a branch.
type Proposals struct {
	Store   Store
	History *git.Repo
	Clone   *git.Repo // the operator's, whose config says who commits
	Base    string    // the default branch
}

// Status implements forge.Forge.
func (b Proposals) Status(ctx context.Context, p forge.Proposal) (forge.ProposalStatus, error) {
	s, err := b.readState(ctx, p)
	if err != nil || s.State != forge.Open {
		return s, err
	}
	conflicts, err := b.History.Conflicts(ctx, git.CommitRange{Base: p.Base, Head: s.Head}, s.BaseHead)
	s.Conflict = len(conflicts) > 0
	return s, err
}

// readState is Status without the costly look for conflicts.
func (b Proposals) readState(ctx context.Context, p forge.Proposal) (forge.ProposalStatus, error) {
	if err := CheckName(p.Branch, b.Base); err != nil {
		return forge.ProposalStatus{}, err
	}
	heads, err := b.Store.Heads(ctx, p)
	if err != nil {
		return forge.ProposalStatus{}, err
	}
	s := forge.ProposalStatus{
		State: forge.Open, Head: cmp.Or(heads.Tip, p.Head), BaseHead: heads.Default,
		Checks: forge.Checks{Verdict: forge.OursOnly, Detail: "This forge shows no CI: ooda's own test run is the check."},
	}
	switch s.MergeCommit, s.By, err = b.findMerge(ctx, p, heads); {
	case err != nil:
		return forge.ProposalStatus{}, err
	case s.MergeCommit != "":
		s.State = forge.Merged
	case heads.Tip == "" || heads.Closed:
		s.State = forge.Closed
	}
	return s, nil
}

// findMerge returns the commit that landed a proposal, and its author unless it is ours.
func (b Proposals) findMerge(ctx context.Context, p forge.Proposal, heads Heads) (commit, by string, err error) {
	if commit, err = b.History.FindTrailer(ctx, heads.Default, trailer, p.Branch); commit != "" || err != nil {
		return commit, "", err
	}
	commit, err = b.History.FindMergeCommit(ctx, git.CommitRange{Base: p.Base, Head: p.Head}, heads.Default)
	if tip := cmp.Or(heads.Tip, heads.LastTip, p.Head); commit == "" && err == nil && tip != p.Head {
		commit, err = b.findReworked(ctx, git.CommitRange{Base: p.Base, Head: tip}, heads.Default)
	}
	if commit == "" || err != nil {
		return "", "", err
	}
	log, err := b.History.Log(ctx, "", commit, 1)
	if err != nil {
		return "", "", err
	}
	return commit, plain.Line(log[0].Author, 100), nil
}

// findReworked looks for a branch that a person changed before merging it.
func (b Proposals) findReworked(ctx context.Context, change git.CommitRange, head string) (string, error) {
	if base, err := b.History.TreeID(ctx, change.Base); base == "" { // history was rewritten
		return "", err
	}
	if emptied, err := b.History.IsAncestor(ctx, change.Head, change.Base); emptied || err != nil {
		return "", err
	}
	return b.History.FindMergeCommit(ctx, change, head)
}

// Merge implements forge.Forge.
func (b Proposals) Merge(ctx context.Context, p forge.Proposal, m forge.MergeOptions) (forge.MergeResult, error) {
	s, err := b.readState(ctx, p)
	switch {
	case err != nil:
		return forge.MergeResult{}, err
	case s.State == forge.Merged:
		return b.landed(ctx, p.Branch, p.Head, s.MergeCommit)
	case s.State == forge.Closed:
		return forge.Moved.Because("the proposal in " + p.Branch + " has been closed"), nil
	case s.Head != p.Head:
		return forge.Moved.Because("someone has changed the branch " + p.Branch), nil
	case s.BaseHead != m.Onto:
		return b.baseMoved(), nil
	}
	if obstacle, err := b.otherTarget(ctx, p); err != nil || obstacle.Reason != "" {
		return obstacle, err
	}
	by, err := b.Clone.Committer(ctx)
	if err != nil {
		return forge.MergeResult{}, err
	}
	message := cmp.Or(plain.Line(m.Title, 200), "Merge "+p.Branch) + "\n\n" + plain.Text(m.Body(trailer+": "+p.Branch))
	commit, conflicts, err := b.History.Squash(ctx, git.CommitRange{Base: p.Base, Head: p.Head}, m.Onto, message, by)
	if err != nil {
		return forge.MergeResult{}, err
	}
	if len(conflicts) > 0 {
		return forge.Moved.Because("the change conflicts with " + b.Base + " in " + plain.Line(strings.Join(conflicts, ", "), 300)), nil
	}
	return b.land(ctx, p.Branch, p.Head, m.Onto, commit)
}

// otherTarget blocks a proposal that was made for another branch than the default one, unless that has taken its place, as after a rename.
func (b Proposals) otherTarget(ctx context.Context, p forge.Proposal) (forge.MergeResult, error) {
	if p.Target == "" || p.Target == b.Base {
		return forge.MergeResult{}, nil
	}
	if exists, err := b.Store.HasBranch(ctx, p.Target); err != nil || !exists {
		return forge.MergeResult{}, err
	}
	return forge.Blocked.Because("it was proposed for " + p.Target + ", and the default branch is now " + b.Base +
		": set default_branch back, merge it into " + b.Base + " yourself, or reject it"), nil
}

// Advance implements forge.Forge.
func (b Proposals) Advance(ctx context.Context, branch, from, to string) (forge.MergeResult, error) {
	if err := CheckName(branch, b.Base); err != nil {
		return forge.MergeResult{}, err
	}
	heads, err := b.Store.Heads(ctx, forge.Proposal{Branch: branch, Base: from, Head: to})
	if err != nil {
		return forge.MergeResult{}, err
	}
	switch done, err := b.History.IsAncestor(ctx, to, heads.Default); {
	case err != nil:
		return forge.MergeResult{}, err
	case done:
		return b.landed(ctx, branch, to, to)
	}
	return b.land(ctx, branch, to, from, to)
}

// land moves the default branch, and then removes the branch that is at tip.
func (b Proposals) land(ctx context.Context, branch, tip, from, to string) (forge.MergeResult, error) {
	switch obstacle, err := b.Store.FastForward(ctx, branch, from, to); {
	case errors.Is(err, git.ErrMoved):
		return b.baseMoved(), nil
	case err != nil:
		return forge.MergeResult{}, err
	case obstacle.Reason != "":
		return obstacle, nil
	}
	return b.landed(ctx, branch, tip, to)
}

func (b Proposals) landed(ctx context.Context, branch, tip, commit string) (forge.MergeResult, error) {
	_, err := b.Store.DeleteBranch(ctx, branch, tip)
	return forge.MergeResult{Outcome: forge.Landed, Commit: commit, BranchLeft: err != nil}, nil
}

// Close implements forge.Forge.
func (b Proposals) Close(ctx context.Context, p forge.Proposal, _ string) error {
	if err := CheckName(p.Branch, b.Base); err != nil {
		return err
	}
	if gone, err := b.Store.DeleteBranch(ctx, p.Branch, p.Head); gone || err != nil {
		return err
	}
	return b.Store.MarkClosed(ctx, p.Branch)
}

// CheckName keeps the default branch from being removed as a proposal's.
func CheckName(branch, base string) error {
	if branch == base {
		return fault.Finalf("%s is the default branch: a proposal needs a branch of its own", branch)
	}
	return nil
}

func (b Proposals) baseMoved() forge.MergeResult {
	return forge.Moved.Because(b.Base + " has moved since the change was tested")
}
