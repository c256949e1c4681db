package updatedeps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/workspace"
)

// Task is an update that is an action of its own: a package's, or a bot's pull request.
type Task struct {
	Update *deps.Update  `json:"update,omitempty"`
	With   []deps.Update `json:"with,omitempty"`  // majors that must move with it
	Early  bool          `json:"early,omitempty"` // it is taken before its time
	Pull   int           `json:"pull,omitempty"`
	Reason string        `json:"reason"` // why its change needs a person
}

func (t Task) updates() []deps.Update {
	if t.Update == nil {
		return nil
	}
	return append([]deps.Update{*t.Update}, t.With...)
}

// Made is a task's patch on the head, or why it has none: for now, or for good.
type Made struct {
	Patch           []byte
	Listing         string
	Obsolete, Fatal string
}

// Make makes a task's patch. The head may have moved far since the task was queued.
func Make(ctx context.Context, in Input, task Task) (Made, error) {
	if task.Early {
		in.Project.Config.Updates.MinAge = 0
	}
	r, err := begin(ctx, in)
	if err != nil {
		return Made{}, err
	}
	defer func() { _ = r.tools.Close() }()
	if task.Update == nil {
		return r.takeOver(ctx, task.Pull)
	}
	made, err := r.makeUpdates(ctx, task.updates())
	if young, ok := errors.AsType[*tooYoung](err); ok {
		return Made{Obsolete: young.Error()}, nil
	}
	if refusal, ok := errors.AsType[*deps.Refusal](err); ok {
		if outage := workspace.Outage(refusal.Output); outage != "" {
			return Made{}, fault.Waitf(time.Minute, "the registry cannot be reached: %s", plain.Line(outage, namesBytes))
		}
		return Made{Fatal: "the update cannot be made: " + refusal.Reason}, nil
	}
	return made, err
}

// makeUpdates makes those of a task's updates, all of one project, that the head still lacks.
func (r *run) makeUpdates(ctx context.Context, wanted []deps.Update) (Made, error) {
	tree, err := r.tools.PrepareBare(ctx, r.Head)
	if err != nil {
		return Made{}, err
	}
	r.projects, _ = deps.Projects(tree)
	var locked []deps.Package
	if at := slices.IndexFunc(r.projects, func(p deps.Project) bool { return p.Manager != nil && p.Has(wanted[0].Package) }); at >= 0 {
		if locked, err = r.projects[at].Locked(ctx); err != nil {
			return Made{}, err
		}
	}
	var updates []deps.Update
	for _, u := range wanted {
		if at := slices.IndexFunc(locked, func(p deps.Package) bool {
			return isBehind(p, u) && p.Direct == u.Direct && deps.Series(p.Version) == deps.Series(u.Version)
		}); at >= 0 {
			u.Package = locked[at]
			updates = append(updates, u)
		}
	}
	if len(updates) == 0 {
		return Made{Obsolete: fmt.Sprintf("the default branch has moved on from %s %s", wanted[0].Name, wanted[0].Version)}, nil
	}
	d, err := r.apply(ctx, updates)
	return Made{Patch: d.patch, Listing: listing(d.moved, updates, r.Now)}, err
}

// takeOver moves a bot's diff, as its branch has it now, onto the head.
func (r *run) takeOver(ctx context.Context, number int) (made Made, err error) {
	var pulls []forge.BotPull
	if bots, ok := r.Forge.(forge.BotPulls); ok {
		if pulls, err = bots.BotPulls(ctx); err != nil {
			return made, err
		}
	}
	at := slices.IndexFunc(pulls, func(p forge.BotPull) bool { return p.Number == number })
	if at < 0 {
		return Made{Obsolete: "the pull request is closed, or has lost its label"}, nil
	}
	if err := r.tools.Fetch(ctx, r.Project.Remote, r.Head, pulls[at].Head); err != nil {
		return made, err
	}
	fork, err := r.tools.MergeBase(ctx, r.Head, pulls[at].Head)
	if err != nil || fork == "" {
		return Made{Fatal: "the pull request shares no history with the default branch"}, err
	}
	patch, err := r.tools.PatchBetween(ctx, fork, pulls[at].Head)
	if err != nil {
		return made, err
	}
	patch, conflicts, err := r.tools.Rebase(ctx, fork, patch, r.Head)
	switch {
	case len(conflicts) > 0:
		made.Obsolete = "the pull request conflicts with the default branch, until its bot rebases it"
	case len(patch) == 0:
		made.Obsolete = "the default branch has it already"
	default:
		made.Patch = patch
	}
	return made, err
}
