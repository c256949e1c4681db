package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/workflows"
)

const (
	restartLock = "server.restart.lock"
	lockPoll    = 10 * time.Millisecond
	// unrecordedEvents is how many events a retried workflow task sees that history does not have yet.
	unrecordedEvents = 2
)

// ErrNewerRules refuses a workflow that a later release started.
var ErrNewerRules = errors.New("upgrade ooda")

// supervisor starts one project's workflows, and restarts them when they cannot go on.
type supervisor struct {
	client   client.Client
	project  ProjectRef
	home     store.Home
	identity string // of the repository
	queue    string // for a project that has none
}

// Ensure makes sure that a project's workflow is running under this binary's rules.
// A project with none starts on queue from its snapshot, open changes included.
func Ensure(ctx context.Context, c client.Client, p ProjectRef, queue string) error {
	_, err := newSupervisor(ctx, c, p, queue)
	return err
}

func openSupervisor(ctx context.Context, c client.Client, p ProjectRef, queue string) (*supervisor, error) {
	repo, err := git.Open(ctx, p.Dir)
	if err != nil {
		return nil, err
	}
	sv := &supervisor{client: c, project: p, home: store.HomeOf(p.Dir), queue: queue}
	sv.identity, err = repo.Identity(ctx)
	return sv, err
}

// newSupervisor does the work of Ensure. The supervisor's queue is then the project's.
func newSupervisor(ctx context.Context, c client.Client, p ProjectRef, queue string) (*supervisor, error) {
	sv, err := openSupervisor(ctx, c, p, queue)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(sv.home.Path(), 0o700); err != nil {
		return nil, err
	}
	checked, err := sv.inspect(ctx)
	if err != nil {
		return nil, err
	}
	renamed, err := sv.endFormerName(ctx, checked.snapshot.Project)
	if err == nil && renamed {
		checked, err = sv.inspect(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := checkRename(ctx, c, p, checked.snapshot, sv.identity); err != nil {
		return nil, err
	}
	if cluster, ok := c.(Cluster); ok {
		if err := cluster.adopt(ctx, sv.home, sv.id(), isRunning(checked.run)); err != nil {
			return nil, err
		}
	}
	if !checked.healthy() {
		if checked, err = sv.repair(ctx, sv.inspect); err != nil {
			return nil, err
		}
	}
	sv.queue = checked.run.GetTaskQueue() // another process may have been first, with another queue
	return sv, nil
}

func (sv *supervisor) id() string { return workflows.ProjectID(sv.project.Name) }

// inspection is a project's snapshot beside its latest run.
type inspection struct {
	snapshot     state.State
	run          *workflowpb.WorkflowExecutionInfo // its latest; nil if Temporal has none
	restartCause string                            // why that run must be replaced
}

func (i inspection) healthy() bool { return i.run != nil && i.restartCause == "" }

// inspect compares the latest run with this binary and with the snapshot. It refuses what a later release made.
func (sv *supervisor) inspect(ctx context.Context) (checked inspection, err error) {
	snapshot, _, unreadable := sv.home.Load() // first, so that it is never ahead of a healthy run
	described, err := describe(ctx, sv.client, sv.id())
	if err != nil {
		return checked, err
	}
	run := described.GetWorkflowExecutionInfo()
	if ownerOf(run) != sv.identity {
		if isRunning(run) {
			return checked, fmt.Errorf("the workflow %s belongs to another repository: give this one its own project.name. "+
				"If it is this one, with its root commit rewritten, stop ooda and %s, to go on from the snapshot", sv.id(), howToEnd(sv.client, sv.project, sv.id()))
		}
		run = nil
	}
	// A running workflow writes the snapshot anew. Load keeps a damaged one, and the status reports that.
	if _, damaged := errors.AsType[*store.CorruptError](unreadable); unreadable != nil && (!damaged || !isRunning(run)) {
		return checked, unreadable
	}
	checked = inspection{snapshot: snapshot, run: run}
	switch rules := workflows.RulesOf(run.GetMemo()); {
	case run == nil:
	case rules > workflows.Rules:
		return checked, fmt.Errorf("%s runs by rules %d, and this ooda has rules %d: %w", sv.id(), rules, workflows.Rules, ErrNewerRules)
	case rules < workflows.Rules:
		checked.restartCause = "ooda was upgraded"
	case !isRunning(run):
		checked.restartCause = "its workflow had ended as " + run.GetStatus().String()
	default:
		var behind bool
		if behind, err = sv.behind(ctx, run, snapshot.Position); behind {
			checked.restartCause = "Temporal's database was older than the snapshot"
		}
	}
	return checked, err
}

// behind reports whether a snapshot has got further than a run.
func (sv *supervisor) behind(ctx context.Context, run *workflowpb.WorkflowExecutionInfo, saved state.Position) (bool, error) {
	id := run.GetExecution().GetRunId()
	if saved.Run == id {
		return int64(saved.Event) > run.GetHistoryLength()+unrecordedEvents, nil
	}
	events, err := history(ctx, sv.client, sv.id(), id)
	if err != nil {
		return false, err
	}
	read, err := workflows.ReadProject(id, events)
	return err == nil && saved.Number >= read.Number(), err
}

// repair restarts the project if inspect, asked again, still finds a fault.
// Workers that start together take turns, and only the first has anything to do.
func (sv *supervisor) repair(ctx context.Context, inspect func(context.Context) (inspection, error)) (inspection, error) {
	lock := flock.New(sv.home.Path(restartLock))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return inspection{}, err
	}
	defer func() { _ = lock.Unlock() }()
	checked, err := inspect(ctx)
	if err != nil || checked.healthy() {
		return checked, err
	}
	if err := sv.restart(ctx, checked); err != nil {
		return checked, err
	}
	return sv.inspect(ctx)
}

// Diagnose returns why the workflow of a project that has run cannot go on as it is, or "". It changes nothing.
func Diagnose(ctx context.Context, c client.Client, p ProjectRef) (why string, err error) {
	sv, err := openSupervisor(ctx, c, p, "")
	if err != nil {
		return "", err
	}
	checked, err := sv.inspect(ctx)
	if err != nil || !checked.healthy() {
		return checked.restartCause, err
	}
	if why, err = sv.stuck(ctx, sv.id()); why != "" {
		why = "its workflow task keeps failing: " + why
	}
	return why, err
}
