package git

import (
	"cmp"
	"context"
	"fmt"
)

// Drift is how a branch differs from origin's.
type Drift struct {
	Ahead, Behind int
	Unfetched     bool // origin's is at a commit that the clone lacks, so nothing is counted
}

// DriftFromOrigin compares a branch with origin's. It uses neither the network nor
// a credential, so only of an origin on this machine does it know more than the last fetch.
func (r *Repo) DriftFromOrigin(ctx context.Context, branch string) (d Drift, err error) {
	origin, err := r.Origin(ctx)
	if err != nil || origin == "" {
		return d, err
	}
	ours, oursErr := r.DefaultHead(ctx, branch)
	fetched, fetchedErr := r.resolve(ctx, "refs/remotes/origin/"+branch)
	if err := cmp.Or(oursErr, fetchedErr); err != nil {
		return d, err
	}
	if !scpLike.MatchString(origin) {
		origin = absolute(r.Root(), origin)
	}
	theirs := fetched
	if remote := (Remote{URL: origin, Server: true}); remote.localPath() != "" {
		heads, _ := remote.Heads(ctx, branch) // the last fetch will do
		theirs = cmp.Or(heads[branch], fetched)
	}
	if theirs == "" || theirs == ours {
		return d, nil
	}
	if known, err := r.TreeID(ctx, theirs); known == "" {
		return Drift{Unfetched: true}, err
	}
	counts, err := r.git.line(ctx, "rev-list", "--left-right", "--count", ours+"..."+theirs, "--")
	if err == nil {
		_, err = fmt.Sscan(counts, &d.Ahead, &d.Behind)
	}
	return d, err
}
