package remote

import (
	"context"
	"fmt"

	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/forge/branches"
	"github.com/ooda/ooda/internal/git"
)

// server implements branches.Store, for as long as the mirror is held.
type server struct {
	*git.Mirror
	forge   remote
	records records
}

func withServer[Out any](ctx context.Context, r remote, use func(server) (Out, error)) (out Out, err error) {
	mirror, err := git.OpenMirror(ctx, r.MirrorDir, r.Origin)
	if err != nil {
		return out, err
	}
	defer func() { _ = mirror.Close() }()
	return use(server{Mirror: mirror, forge: r, records: records(r.StateDir)})
}

func (s server) proposals() branches.Proposals {
	return branches.Proposals{Store: s, History: s.Repo(), Clone: s.forge.Clone, Base: s.forge.Origin.Branch}
}

func (s server) Heads(ctx context.Context, p forge.Proposal) (branches.Heads, error) {
	now, err := s.forge.heads(ctx, p.Branch)
	if err != nil {
		return branches.Heads{}, err
	}
	heads := branches.Heads{Tip: now[p.Branch], Default: now[s.forge.Origin.Branch]}
	wanted := []string{heads.Default}
	if heads.Tip != "" {
		wanted = append(wanted, heads.Tip)
	}
	if err := s.Fetch(ctx, wanted...); err != nil {
		return heads, err
	}
	kept, err := s.records.read(p.Branch)
	if err == nil && heads.Tip != p.Head && len(kept.Pack) > 0 { // our commit may be on no branch now
		err = s.Unpack(ctx, kept.Pack)
	}
	if err == nil && heads.Tip != "" && heads.Tip != kept.Tip {
		err = s.keep(ctx, p, heads, &kept)
	}
	heads.LastTip, heads.Closed = kept.Tip, kept.Closed
	return heads, err
}

// keep puts a branch's commits on record, ours among them.
func (s server) keep(ctx context.Context, p forge.Proposal, heads branches.Heads, kept *record) error {
	commits := []string{heads.Tip}
	ours, err := s.Repo().TreeID(ctx, p.Head)
	if err != nil {
		return err
	}
	if ours != "" {
		commits = append(commits, p.Head)
	}
	if kept.Pack, err = s.Pack(ctx, heads.Default, commits...); err != nil {
		return err
	}
	kept.Tip = heads.Tip
	return s.records.write(p.Branch, *kept)
}

func (s server) HasBranch(ctx context.Context, branch string) (bool, error) {
	heads, err := s.forge.heads(ctx, branch)
	return heads[branch] != "", err
}

func (s server) FastForward(ctx context.Context, branch, from, to string) (forge.MergeResult, error) {
	base := s.forge.Origin.Branch
	refusal, err := s.Mirror.FastForward(ctx, base, from, to)
	if refusal == "" {
		return forge.MergeResult{}, err
	}
	return forge.Refused.Because(fmt.Sprintf("merge the branch %s on the server, which refuses a push to %s %s", branch, base, refusal)), nil
}

func (s server) MarkClosed(_ context.Context, branch string) error {
	kept, err := s.records.read(branch)
	if err != nil {
		return err
	}
	kept.Closed = true
	return s.records.write(branch, kept)
}
