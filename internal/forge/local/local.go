// Package local is the forge that needs no account: the operator's own
// repository. A proposal is a branch in it. Merging that branch by hand accepts
// the proposal, and deleting it rejects it.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/git"
)

// trailer names the branch in the commit that lands it, for a repeat to find.
const trailer = "Ooda-Change"

type local struct {
	repo *git.Repo
	base string
}

// New returns the forge of a repository on this machine.
func New(repo *git.Repo, defaultBranch string) forge.Forge {
	return &local{repo: repo, base: defaultBranch}
}

func (l *local) Remote(ctx context.Context) (git.Remote, error) {
	origin, err := l.repo.Origin(ctx)
	return git.Remote{URL: l.repo.Root(), Origin: origin, Branch: l.base}, err
}

func (l *local) Default(ctx context.Context) (forge.Branch, error) {
	head, err := l.repo.DefaultHead(ctx, l.base)
	return forge.Branch{Name: l.base, Head: head}, err
}

// Propose has nothing to write: the pushed branch is the proposal.
func (l *local) Propose(_ context.Context, draft forge.Draft) (forge.Proposal, error) {
	return forge.Proposal{Branch: draft.Branch, Base: draft.Base, Head: draft.Head}, l.checkNotBase(draft.Branch)
}

// SetStatus has nowhere to write: `ooda status` tells the operator.
func (l *local) SetStatus(context.Context, forge.Proposal, string) error { return nil }

func (l *local) Status(ctx context.Context, p forge.Proposal) (forge.ProposalStatus, error) {
	s, err := l.readState(ctx, p)
	if err != nil || s.State != forge.Open {
		return s, err
	}
	conflicts, err := l.repo.Conflicts(ctx, git.CommitRange{Base: p.Base, Head: s.Head}, s.BaseHead)
	s.Conflict = len(conflicts) > 0
	return s, err
}

// readState is Status without the costly look for conflicts.
func (l *local) readState(ctx context.Context, p forge.Proposal) (forge.ProposalStatus, error) {
	// The branch is read before its base, or merging and deleting it between
	// the two reads would look like a rejection.
	tip, tipErr := l.repo.BranchHead(ctx, p.Branch)
	closed, closedErr := l.repo.MarkedClosed(ctx, p.Branch)
	baseHead, baseErr := l.repo.DefaultHead(ctx, l.base)
	if err := cmp.Or(l.checkNotBase(p.Branch), tipErr, closedErr, baseErr); err != nil {
		return forge.ProposalStatus{}, err
	}
	s := forge.ProposalStatus{
		State: forge.Open, Head: cmp.Or(tip, p.Head), BaseHead: baseHead,
		Checks: forge.Checks{Verdict: forge.OursOnly, Detail: "A local repository has no CI: ooda's own test run is the check."},
	}
	var err error
	switch s.MergeCommit, s.By, err = l.findMerge(ctx, p, s); {
	case err != nil:
		return forge.ProposalStatus{}, err
	case s.MergeCommit != "":
		s.State = forge.Merged
	case tip == "" || closed:
		s.State = forge.Closed
	}
	return s, nil
}

// findMerge returns the commit that landed a proposal, and its author unless it is ours.
func (l *local) findMerge(ctx context.Context, p forge.Proposal, s forge.ProposalStatus) (commit, by string, err error) {
	if commit, err = l.repo.FindTrailer(ctx, s.BaseHead, trailer, p.Branch); commit != "" || err != nil {
		return commit, "", err
	}
	commit, err = l.repo.FindMergeCommit(ctx, git.CommitRange{Base: p.Base, Head: p.Head}, s.BaseHead)
	if commit == "" && err == nil && s.Head != p.Head {
		commit, err = l.findReworked(ctx, p, s)
	}
	if commit == "" || err != nil {
		return "", "", err
	}
	log, err := l.repo.Log(ctx, "", commit, 1)
	if err != nil {
		return "", "", err
	}
	return commit, plain.Line(log[0].Author, 100), nil
}

// findReworked looks for a branch that a person changed before merging it.
func (l *local) findReworked(ctx context.Context, p forge.Proposal, s forge.ProposalStatus) (string, error) {
	if emptied, err := l.repo.IsAncestor(ctx, s.Head, p.Base); emptied || err != nil {
		return "", err
	}
	return l.repo.FindMergeCommit(ctx, git.CommitRange{Base: p.Base, Head: s.Head}, s.BaseHead)
}

func (l *local) Merge(ctx context.Context, p forge.Proposal, m forge.MergeOptions) (forge.MergeResult, error) {
	s, err := l.readState(ctx, p)
	switch {
	case err != nil:
		return forge.MergeResult{}, err
	case s.State == forge.Merged:
		return l.landed(ctx, p.Branch, p.Head, s.MergeCommit)
	case s.State == forge.Closed:
		return moved("the proposal in %s has been closed", p.Branch), nil
	case s.Head != p.Head:
		return moved("someone has changed the branch %s", p.Branch), nil
	case s.BaseHead != m.Onto:
		return moved("%s has moved since the change was tested", l.base), nil
	}
	message := cmp.Or(plain.Line(m.Title, 200), "Merge "+p.Branch) + "\n\n" + plain.Text(m.Body(trailer+": "+p.Branch))
	commit, conflicts, err := l.repo.Squash(ctx, git.CommitRange{Base: p.Base, Head: p.Head}, m.Onto, message)
	if err != nil {
		return forge.MergeResult{}, err
	}
	if len(conflicts) > 0 {
		return moved("the change conflicts with %s in %s", l.base, plain.Line(strings.Join(conflicts, ", "), 300)), nil
	}
	return l.land(ctx, p.Branch, p.Head, m.Onto, commit)
}

func (l *local) Advance(ctx context.Context, branch, from, to string) (forge.MergeResult, error) {
	head, err := l.repo.DefaultHead(ctx, l.base)
	if err := cmp.Or(l.checkNotBase(branch), err); err != nil {
		return forge.MergeResult{}, err
	}
	done, err := l.repo.IsAncestor(ctx, to, head)
	if err != nil {
		return forge.MergeResult{}, err
	}
	if done {
		return l.landed(ctx, branch, to, to)
	}
	return l.land(ctx, branch, to, from, to)
}

// land moves the default branch, and then removes the branch that is at tip.
func (l *local) land(ctx context.Context, branch, tip, from, to string) (forge.MergeResult, error) {
	obstacle, err := l.repo.FastForward(ctx, l.base, from, to)
	switch {
	case errors.Is(err, git.ErrMoved):
		return moved("%s has moved since the change was tested", l.base), nil
	case err != nil:
		return forge.MergeResult{}, err
	case obstacle != "":
		return forge.MergeResult{Outcome: forge.Blocked, Reason: obstacle}, nil
	}
	return l.landed(ctx, branch, tip, to)
}

func (l *local) landed(ctx context.Context, branch, tip, commit string) (forge.MergeResult, error) {
	// A branch left behind is untidy, but must not hide that the change has landed.
	_, _ = l.repo.DeleteBranch(ctx, branch, tip)
	return forge.MergeResult{Outcome: forge.Landed, Commit: commit}, nil
}

func (l *local) Close(ctx context.Context, p forge.Proposal, _ string) error {
	if err := l.checkNotBase(p.Branch); err != nil {
		return err
	}
	if gone, err := l.repo.DeleteBranch(ctx, p.Branch, p.Head); gone || err != nil {
		return err
	}
	return l.repo.MarkClosed(ctx, p.Branch)
}

// checkNotBase keeps the default branch from being removed as a proposal's.
func (l *local) checkNotBase(branch string) error {
	if branch == l.base {
		return fault.Finalf("%s is the default branch: a proposal needs a branch of its own", branch)
	}
	return nil
}

func moved(format string, args ...any) forge.MergeResult {
	return forge.MergeResult{Outcome: forge.Moved, Reason: fmt.Sprintf(format, args...)}
}
