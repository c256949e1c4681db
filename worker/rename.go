package worker

import (
	"context"

	"github.com/gofrs/flock"
)

// endFormerName ends the workflows that the project has under an earlier name, and saves what
// only they held, so that it starts from its snapshot under the new one. It reports whether it did.
//
// On a cluster that is left to a person: the name there may be that of the clone which this one was copied from.
func (sv *supervisor) endFormerName(ctx context.Context, name string) (ended bool, err error) {
	if _, shared := sv.client.(Cluster); shared || name == "" || name == sv.project.Name {
		return false, nil
	}
	lock := flock.New(sv.home.Path(restartLock))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return false, err
	}
	defer func() { _ = lock.Unlock() }()
	former := *sv
	former.project.Name = name
	described, err := describe(ctx, sv.client, former.id())
	if err != nil || ownerOf(described.GetWorkflowExecutionInfo()) != sv.identity {
		return false, err
	}
	checked, err := former.inspect(ctx)
	switch {
	case err != nil:
		return false, err
	case checked.snapshot.Project != name: // another process was first
		return true, nil
	case Present(sv.project.Dir):
		return false, nil
	}
	r := restarter{supervisor: &former, inspection: checked}
	if err := r.endAll(ctx); err != nil {
		return false, err
	}
	r.snapshot.Project = sv.project.Name
	return true, sv.home.Save(&r.snapshot)
}
