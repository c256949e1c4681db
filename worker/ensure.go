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
	lockPoll = 10 * time.Millisecond
	// unrecordedEvents is how many events a retried workflow task sees that history does not have yet.
	unrecordedEvents = 2
)

// ErrNewerRules refuses a workflow that a later release started.
var ErrNewerRules = errors.New("upgrade ooda")

// keeper keeps one project's workflows running.
type keeper struct {
	client   client.Client
	project  Project
	home     store.Home
	identity string // of the repository
	queue    string // for a project that has none
}

// Ensure makes sure that a project's workflow is running under this binary's rules, and
// returns its task queue. A project with none starts on queue from its snapshot, open changes included.
func Ensure(ctx context.Context, c client.Client, p Project, queue string) (string, error) {
	k, err := newKeeper(ctx, c, p, queue)
	if err != nil {
		return "", err
	}
	return k.queue, nil
}

// newKeeper is Ensure. The keeper's queue is the project's.
func newKeeper(ctx context.Context, c client.Client, p Project, queue string) (*keeper, error) {
	repo, err := git.Open(ctx, p.Dir)
	if err != nil {
		return nil, err
	}
	k := &keeper{client: c, project: p, home: store.HomeOf(p.Dir), queue: queue}
	if k.identity, err = repo.Identity(ctx); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(k.home.Path(), 0o700); err != nil {
		return nil, err
	}
	seen, err := k.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkRename(ctx, c, p, seen.snapshot, k.identity); err != nil {
		return nil, err
	}
	if cluster, ok := c.(Cluster); ok {
		if err := cluster.moveIn(ctx, k.home, k.id(), isRunning(seen.run)); err != nil {
			return nil, err
		}
	}
	if !seen.sound() {
		if seen, err = k.repair(ctx, k.inspect); err != nil {
			return nil, err
		}
	}
	k.queue = seen.run.GetTaskQueue() // another process may have been first, with another queue
	return k, nil
}

func (k *keeper) id() string { return workflows.ProjectID(k.project.Name) }

// inspection is how a project stands.
type inspection struct {
	snapshot state.State
	run      *workflowpb.WorkflowExecutionInfo // its latest; nil if Temporal has none
	fault    string                            // why that run must be replaced
}

func (i inspection) sound() bool { return i.run != nil && i.fault == "" }

// inspect compares the latest run with this binary and with the snapshot. It refuses what a later release made.
func (k *keeper) inspect(ctx context.Context) (seen inspection, err error) {
	snapshot, _, unreadable := k.home.Load() // first, so that it is never ahead of a sound run
	described, err := describe(ctx, k.client, k.id())
	if err != nil {
		return seen, err
	}
	run := described.GetWorkflowExecutionInfo()
	if ownerOf(run) != k.identity {
		if isRunning(run) {
			return seen, fmt.Errorf("the workflow %s belongs to another repository: give this one its own project.name", k.id())
		}
		run = nil
	}
	// A running workflow writes the snapshot anew. Load keeps a damaged one, and the status reports that.
	if _, damaged := errors.AsType[*store.CorruptError](unreadable); unreadable != nil && (!damaged || !isRunning(run)) {
		return seen, unreadable
	}
	seen = inspection{snapshot: snapshot, run: run}
	switch rules := workflows.RulesOf(run.GetMemo()); {
	case run == nil:
	case rules > workflows.Rules:
		return seen, fmt.Errorf("%s runs by rules %d, and this ooda has rules %d: %w", k.id(), rules, workflows.Rules, ErrNewerRules)
	case rules < workflows.Rules:
		seen.fault = "ooda was upgraded"
	case !isRunning(run):
		seen.fault = "its workflow had ended as " + run.GetStatus().String()
	default:
		var behind bool
		if behind, err = k.behind(ctx, run, snapshot.Position); behind {
			seen.fault = "Temporal's database was older than the snapshot"
		}
	}
	return seen, err
}

// behind reports whether a snapshot has got further than a run.
func (k *keeper) behind(ctx context.Context, run *workflowpb.WorkflowExecutionInfo, saved state.Position) (bool, error) {
	id := run.GetExecution().GetRunId()
	if saved.Run == id {
		return int64(saved.Event) > run.GetHistoryLength()+unrecordedEvents, nil
	}
	events, err := history(ctx, k.client, k.id(), id)
	if err != nil {
		return false, err
	}
	read, err := workflows.ReadProject(id, events)
	return err == nil && saved.Number >= read.Number(), err
}

// repair restarts the project if inspect, asked again, still finds a fault.
// Workers that start together take turns, and only the first has anything to do.
func (k *keeper) repair(ctx context.Context, inspect func(context.Context) (inspection, error)) (inspection, error) {
	lock := flock.New(k.home.Path("server.restart.lock"))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return inspection{}, err
	}
	defer func() { _ = lock.Unlock() }()
	seen, err := inspect(ctx)
	if err != nil || seen.sound() {
		return seen, err
	}
	if err := k.restart(ctx, seen); err != nil {
		return seen, err
	}
	return k.inspect(ctx)
}
