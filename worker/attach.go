package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/workflows"
)

const (
	// memoRepository is the key under which a Project's memo names its repository.
	memoRepository   = "repository"
	parallelAttaches = 8
	workflowSummary  = "Keeps a repository healthy. Current Details say what waits. Signals: halt, resume, approve, reject, task."
)

// servedProject is a project whose workflow this worker polls for.
type servedProject struct {
	*activities.ProjectEnv
	supervisor *supervisor
	presence   *flock.Flock // held shared while it is served; see Present
	wakeQueued atomic.Bool  // its wake signal is still to be sent

	restarted time.Time              // when a run that could not go on was last replaced
	trouble   atomic.Pointer[string] // the last failure to do so, for as long as it lasts
}

func (s *servedProject) release() {
	s.Release()
	_ = s.presence.Unlock() // the end of the process would free it too
}

// FleetError refuses to serve a project apart from the others on its task
// queue: polling that would take the tasks of projects that we do not serve.
type FleetError struct{ Project, Queue string }

func (e *FleetError) Error() string {
	return fmt.Sprintf("%s belongs to the task queue %s: serve it with `ooda worker --queue %[2]s`", e.Project, e.Queue)
}

func presenceLock(dir string) *flock.Flock {
	return flock.New(store.HomeOf(dir).Path("server.workers.lock"))
}

// Present reports whether a worker, other than an AnswersOnly one, serves the project in dir.
func Present(dir string) bool {
	lock := presenceLock(dir)
	free, err := lock.TryLock()
	_ = lock.Unlock()
	return err == nil && !free
}

// attachAll starts or finds each project's workflow, and returns the task queues to poll.
func (w *Worker) attachAll(ctx context.Context, o Options) ([]string, error) {
	attached, failures := make([]*servedProject, len(o.Projects)), make([]error, len(o.Projects))
	dirs := map[string]string{}
	var attaching errgroup.Group
	attaching.SetLimit(parallelAttaches)
	for i, p := range o.Projects {
		if other, taken := dirs[p.Name]; taken {
			failures[i] = fmt.Errorf("%s and %s are both named %s: give each its own project.name", other, p.Dir, p.Name)
			continue
		}
		dirs[p.Name] = p.Dir
		attaching.Go(func() error {
			attached[i], failures[i] = attach(ctx, o, p)
			return nil
		})
	}
	_ = attaching.Wait() // each failure is in its own place
	var queues []string
	for i, s := range attached {
		if failures[i] == nil {
			w.served, queues = append(w.served, s), append(queues, s.supervisor.queue)
		} else if o.Skip != nil {
			o.Skip(o.Projects[i], failures[i])
		}
	}
	if o.Skip == nil || len(w.served) == 0 || slices.ContainsFunc(failures, isOutage) {
		if err := errors.Join(failures...); err != nil {
			return nil, err
		}
	}
	slices.Sort(queues)
	return slices.Compact(queues), nil
}

// isOutage reports whether an error is Temporal's, and so no reason to skip one project.
func isOutage(err error) bool {
	_, down := errors.AsType[*serviceerror.Unavailable](err)
	_, slow := errors.AsType[*serviceerror.DeadlineExceeded](err)
	return down || slow || errors.Is(err, context.DeadlineExceeded)
}

func attach(ctx context.Context, o Options, p ProjectRef) (*servedProject, error) {
	own := workflows.ProjectID(p.Name)
	sv, err := newSupervisor(ctx, o.Client, p, cmp.Or(o.Queue, own))
	if err != nil {
		return nil, err
	}
	if sv.queue != own && sv.queue != o.Queue {
		return nil, &FleetError{p.Name, sv.queue}
	}
	project, err := activities.NewProjectEnv(p.Name, p.Dir)
	if err != nil {
		return nil, err
	}
	project.TrustDefaultBranch = p.TrustDefaultBranch
	s := &servedProject{ProjectEnv: project, supervisor: sv, presence: presenceLock(p.Dir)}
	if err := cmp.Or(project.Serve(), sv.reportLost(ctx)); err != nil {
		project.Release()
		return nil, err
	}
	if o.Mode == AnswersOnly {
		return s, nil
	}
	if err := o.Client.SignalWorkflow(ctx, own, "", workflows.SignalWake, nil); err != nil {
		return nil, err
	}
	_, err = s.presence.TryRLockContext(ctx, 10*time.Millisecond)
	return s, err
}

// checkRename refuses a new name while a workflow under either name is running:
// the one left behind would one day write its old state over the snapshot.
func checkRename(ctx context.Context, c client.Client, p ProjectRef, saved state.State, identity string) error {
	// A project whose config was broken at its first start ran under its folder's name, and has no cycle to lose.
	if saved.Project == "" || saved.Project == p.Name || saved.CycleCount == 0 {
		return nil
	}
	for _, name := range []string{saved.Project, p.Name} {
		id := workflows.ProjectID(name)
		info, err := RunningExecution(ctx, c, id)
		if err != nil {
			return err
		}
		if info == nil || ownerOf(info) != identity {
			continue
		}
		remedy := "stop ooda and " + howToEnd(c, p, id)
		if _, shared := c.(Cluster); !shared && name == saved.Project {
			remedy = "stop ooda and start it again"
		}
		return fmt.Errorf("project.name has changed from %s to %s, and the workflow %s is still running: "+
			"set it back to %[1]s, or %[4]s, to go on from the snapshot", saved.Project, p.Name, id, remedy)
	}
	return nil
}

// howToEnd tells a person how to be rid of a project's workflows.
func howToEnd(c client.Client, p ProjectRef, id string) string {
	if _, remote := c.(Cluster); remote {
		return fmt.Sprintf("terminate %s and the open %[1]s/change/… workflows", id)
	}
	return "move " + store.HomeOf(p.Dir).Path("temporal*") + " away"
}

func ownerOf(info *workflowpb.WorkflowExecutionInfo) (identity string) {
	_ = converter.GetDefaultDataConverter().FromPayload(info.GetMemo().GetFields()[memoRepository], &identity) // then it is not ours
	return identity
}
