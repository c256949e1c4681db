package updatedeps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/fault"
)

// draft is some updates, made.
type draft struct {
	patch []byte
	moved []deps.Update // as deps.Project.Apply gives them
}

// tooYoung is an update's refusal for what it would bring along.
type tooYoung struct{ deps.Update }

func (e *tooYoung) Error() string {
	return fmt.Sprintf("it brings along %s %s, which is younger than updates.min_age_days", e.Name, e.To.Version)
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*deps.Refusal](err)
	_, young := errors.AsType[*tooYoung](err)
	return refused || young
}

// apply makes updates on the head. What they bring along must be old enough too.
func (r *run) apply(ctx context.Context, updates []deps.Update) (d draft, err error) {
	if err := r.tools.Restore(ctx, r.Head, nil, false); err != nil {
		return d, err
	}
	for _, p := range r.projects {
		if p.Manager == nil {
			continue
		}
		moved, err := p.Apply(ctx, updates, r.cutoff())
		if err != nil {
			return d, err
		}
		d.moved = append(d.moved, moved...)
	}
	var young error
	for _, u := range d.moved {
		if !r.oldEnough(u.Package, u.To) { // all are asked, so that all count from today
			young = &tooYoung{u}
		}
	}
	if young != nil {
		return d, young
	}
	d.patch, err = r.tools.Patch(ctx)
	return d, err
}

func updatesOf(items []*item) (updates []deps.Update) {
	for _, it := range items {
		updates = append(updates, it.Update)
	}
	return updates
}

// applicable holds the updates that the tools will not make beside the others, and returns the rest.
func (r *run) applicable(ctx context.Context, kept, more []*item) ([]*item, error) {
	all := slices.Concat(kept, more)
	switch _, err := r.apply(ctx, updatesOf(all)); {
	case !isRefusal(err):
		return all, err
	case len(more) == 1:
		more[0].hold(err.Error())
		return kept, nil
	}
	kept, err := r.applicable(ctx, kept, more[:len(more)/2])
	if err != nil {
		return nil, err
	}
	return r.applicable(ctx, kept, more[len(more)/2:])
}

// propose makes the patch of those of a group that can go in, and tells each item what became of it.
func (r *run) propose(ctx context.Context, items []*item) ([]byte, Group, error) {
	// The cycle has a time limit, and what was found should be reported within it.
	limited, cancel := context.WithTimeout(ctx, r.Project.Config.Safety.LockTimeout.Duration()*2/3)
	defer cancel()
	d, passed, err := r.findPassing(limited, items)
	_, waits := errors.AsType[*fault.Wait](err)
	_, final := errors.AsType[*fault.Final](err)
	why := "it went into this run's change"
	switch {
	case err == nil || ctx.Err() != nil:
	case limited.Err() != nil:
		why, err = "its trials ran out of time: raise safety.lock_timeout_minutes", nil
	case waits || final || isRefusal(err):
		why, err = "it could not be tried: "+err.Error(), nil
	}
	for _, it := range items {
		if it.fate == grouped {
			it.why = why
		}
	}
	if err != nil || len(d.patch) == 0 {
		return nil, Group{}, err
	}
	group := newGroup(updatesOf(passed), d.moved, r.Now)
	for _, it := range passed {
		it.change = group.Source
	}
	return d.patch, group, nil
}

// newGroup is known by the updates that were asked for, and tells of the versions that the tools have reached.
func newGroup(asked, moved []deps.Update, now time.Time) Group {
	var keys []string
	reached := slices.Clone(asked)
	for i, u := range asked {
		keys = append(keys, keyOf(u))
		if at := slices.IndexFunc(moved, func(m deps.Update) bool { return m.Package == u.Package }); at >= 0 {
			reached[i] = moved[at]
		}
	}
	return Group{Source: engine.EditSource + engine.Digest(keys...), Title: title(reached), Listing: listing(moved, asked, now), Updates: asked}
}

func (r *run) findPassing(ctx context.Context, items []*item) (draft, []*item, error) {
	d, err := r.apply(ctx, updatesOf(items))
	if isRefusal(err) {
		if items, err = r.applicable(ctx, nil, items); err == nil && len(items) > 0 {
			d, err = r.apply(ctx, updatesOf(items))
		}
	}
	if err != nil || len(items) == 0 {
		return draft{}, nil, err
	}
	return r.testGroup(ctx, d, items)
}
