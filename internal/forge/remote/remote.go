// Package remote is the forge for any git server: the remote "origin" of the
// operator's clone, reached with their own credentials. A proposal is a branch
// there, and a merge is a push. It sees no issues, reviews or CI.
package remote

import (
	"context"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/branches"
	"github.com/ooda/ooda/internal/git"
)

// Options says which repository to work on, and where to keep what.
type Options struct {
	Clone  *git.Repo
	Origin git.Remote // with the default branch's name
	// MirrorDir holds a copy of origin's history, and may be deleted at any time.
	MirrorDir string
	// StateDir holds what origin forgets of a proposal when its branch is deleted.
	StateDir string
}

type remote struct{ Options }

// New returns the forge of a clone's origin. It makes no request.
func New(o Options) forge.Forge { return remote{o} }

func (r remote) Name() string { return "git (" + r.Origin.Name() + ")" }

func (r remote) Remote(context.Context) (git.Remote, error) { return r.Origin, nil }

func (r remote) Default(ctx context.Context) (forge.Branch, error) {
	heads, err := r.heads(ctx)
	return forge.Branch{Name: r.Origin.Branch, Head: heads[r.Origin.Branch]}, err
}

// heads reads the default branch, which must exist, and some others.
func (r remote) heads(ctx context.Context, others ...string) (map[string]string, error) {
	heads, err := r.Origin.Heads(ctx, append(others, r.Origin.Branch)...)
	if err == nil && heads[r.Origin.Branch] == "" {
		err = fault.Finalf("%s has no branch %s: push it, or set default_branch to the one that takes its place", r.Origin.URL, r.Origin.Branch)
	}
	return heads, err
}

// Probe implements forge.Prober.
func (r remote) Probe(ctx context.Context) error {
	_, err := r.heads(ctx)
	return err
}

// TryPush implements forge.PushProber.
func (r remote) TryPush(ctx context.Context) error { return r.Origin.TryPush(ctx) }

// Propose writes nothing to origin, where the pushed branch is the proposal. It puts the branch on record.
func (r remote) Propose(ctx context.Context, draft forge.Draft) (forge.Proposal, error) {
	p := forge.Proposal{Branch: draft.Branch, Target: r.Origin.Branch, Base: draft.Base, Head: draft.Head}
	if err := branches.CheckName(p.Branch, r.Origin.Branch); err != nil {
		return p, err
	}
	return withServer(ctx, r, func(s server) (forge.Proposal, error) {
		heads, err := s.Heads(ctx, p)
		switch {
		case err != nil:
			return p, err
		case heads.LastTip == "":
			return p, fault.Waitf(0, "%s does not show the branch %s, which was just pushed. If that lasts, check that origin fetches from where it pushes to", r.Origin.URL, p.Branch)
		}
		s.records.prune()
		return p, s.DropRewritten(ctx, heads.Default)
	})
}

// SetStatus has nowhere to write: `ooda status` tells the operator.
func (r remote) SetStatus(context.Context, forge.Proposal, string) error { return nil }

func (r remote) Status(ctx context.Context, p forge.Proposal) (forge.ProposalStatus, error) {
	return withServer(ctx, r, func(s server) (forge.ProposalStatus, error) { return s.proposals().Status(ctx, p) })
}

func (r remote) Merge(ctx context.Context, p forge.Proposal, m forge.MergeOptions) (forge.MergeResult, error) {
	return withServer(ctx, r, func(s server) (forge.MergeResult, error) { return s.proposals().Merge(ctx, p, m) })
}

func (r remote) Advance(ctx context.Context, branch, from, to string) (forge.MergeResult, error) {
	return withServer(ctx, r, func(s server) (forge.MergeResult, error) { return s.proposals().Advance(ctx, branch, from, to) })
}

func (r remote) Close(ctx context.Context, p forge.Proposal, reason string) error {
	_, err := withServer(ctx, r, func(s server) (struct{}, error) { return struct{}{}, s.proposals().Close(ctx, p, reason) })
	return err
}
