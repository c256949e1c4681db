package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/workflows"
)

const (
	// restartReason tells our own terminations from a person's.
	restartReason = "ooda starts the project again from its snapshot"
	// presenceWait allows for a process that holds the workers' lock only to test it, as Present does.
	presenceWait = 2 * time.Second
)

// restart ends a project's workflows, and starts them again from the snapshot and what only their histories hold.
//
// Every step can be repeated, so a kill loses nothing: the snapshot's position
// says which signals it has. The histories are also read before anything is
// ended, because Temporal deletes a closed one after some days.
func (sv *supervisor) restart(ctx context.Context, checked inspection) error {
	r := restarter{supervisor: sv, inspection: checked}
	if err := r.endAll(ctx); err != nil {
		return err
	}
	s := &r.snapshot
	engine.PrepareRestart(s, activities.CycleCost(sv.home, s.Running), time.Now().UTC())
	if checked.run != nil {
		engine.Restarted(s, checked.restartCause)
	}
	if checked.run != nil || s.CycleCount > 0 {
		if err := sv.home.Save(s); err != nil {
			return err
		}
	}
	queue := sv.queue
	if r.run != nil && !r.byPerson {
		queue = r.run.GetTaskQueue()
	}
	memo := workflows.Memo()
	memo[memoRepository] = sv.identity
	_, err := sv.client.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: sv.id(), TaskQueue: queue, WorkflowTaskTimeout: workflows.TaskTimeout, StaticSummary: workflowSummary, Memo: memo,
	}, workflows.Project, workflows.ProjectInput{State: *s})
	return err
}

// restarter is the state of one restart.
type restarter struct {
	*supervisor
	inspection
	ending   bool // each workflow is ended before it is read
	byPerson bool // a person terminated the Project, which is how it is moved to another queue
}

// endAll ends the project's workflows, and gathers their state.
func (r *restarter) endAll(ctx context.Context) error {
	if isRunning(r.run) {
		if err := r.refuseOlderWorkers(ctx); err != nil {
			return err
		}
		if err := r.gather(ctx); err != nil {
			return err
		}
		if err := r.home.Save(&r.snapshot); err != nil {
			return err
		}
	}
	r.ending = true
	return r.gather(ctx)
}

// refuseOlderWorkers keeps a worker of an earlier release from taking the tasks of the new runs.
func (r *restarter) refuseOlderWorkers(ctx context.Context) error {
	if workflows.RulesOf(r.run.GetMemo()) == workflows.Rules {
		return nil
	}
	wait, cancel := context.WithTimeout(ctx, presenceWait)
	defer cancel()
	lock := presenceLock(r.project.Dir)
	if _, err := lock.TryLockContext(wait, lockPoll); err != nil && ctx.Err() == nil {
		return fmt.Errorf("an older ooda still serves %s: stop its `up`, `run` or workers, then run this again to upgrade", r.project.Name)
	}
	return errors.Join(ctx.Err(), lock.Unlock())
}

// gather reads the snapshot, and adds each open change's newest record and the unread signals.
func (r *restarter) gather(ctx context.Context) error {
	run, err := r.readProject(ctx)
	if err != nil {
		return err
	}
	s, err := r.load(run)
	if err != nil {
		return err
	}
	now := time.Now().UTC()
	var others []string
	if run != nil {
		others = run.Children
	}
	if s.Running != nil {
		others = append(others, workflows.CycleID(s.Project, s.Running.Number))
	}
	if s.Search != nil {
		others = append(others, workflows.SearchID(s.Project, s.Search.ID))
	}
	for _, c := range slices.Clone(s.Changes) { // a record may end its change, which moves the others
		if !c.Open() {
			continue
		}
		id := workflows.ChangeID(s.Project, c.ID)
		if err := r.end(ctx, id); err != nil {
			return err
		}
		events, err := history(ctx, r.client, id, "")
		if err != nil {
			return err
		}
		if record, found := workflows.LastRecord(events); found {
			engine.Recover(&s, record, now)
		}
	}
	for _, id := range others {
		if err := r.end(ctx, id); err != nil {
			return err
		}
	}
	if run != nil {
		var unread []state.Event
		unread, s.Position = run.Unread(&s)
		for _, e := range unread {
			e.At = now
			engine.Apply(&s, e)
		}
	}
	r.snapshot = s
	return nil
}

func (r *restarter) readProject(ctx context.Context) (*workflows.ProjectRun, error) {
	if r.run == nil {
		return nil, nil
	}
	if err := r.end(ctx, r.id()); err != nil {
		return nil, err
	}
	described, err := describe(ctx, r.client, r.id()) // it may have continued as new
	if err != nil || described == nil {
		return nil, err
	}
	id := described.GetWorkflowExecutionInfo().GetExecution().GetRunId()
	events, err := history(ctx, r.client, r.id(), id)
	if err != nil || len(events) == 0 {
		return nil, err
	}
	terminated := events[len(events)-1].GetWorkflowExecutionTerminatedEventAttributes()
	r.byPerson = terminated != nil && terminated.GetReason() != restartReason
	return workflows.ReadProject(id, events)
}

// load returns the snapshot, or the run's input if that is newer.
func (r *restarter) load(run *workflows.ProjectRun) (state.State, error) {
	s, found, err := r.home.Load()
	switch {
	case err != nil:
		return s, err
	case run == nil:
	case !found && !run.Saved(), found && !r.ending && run.Start.Position.After(s.Position):
		s = run.Start
	case !found && !r.ending:
		return s, fmt.Errorf("%s must start again from its snapshot, because %s, and %s is missing: restore it from a backup. To start afresh, %s",
			r.project.Name, r.restartCause, r.home.SnapshotPath(), howToEnd(r.client, r.project, r.id()))
	}
	s.Project, s.Repository = r.project.Name, r.identity
	return s, nil
}

func (r *restarter) end(ctx context.Context, id string) error {
	if !r.ending {
		return nil
	}
	if err := r.client.TerminateWorkflow(ctx, id, "", restartReason); !notFound(err) { // which it is once it has ended
		return err
	}
	return nil
}

// history returns the events of a run, or of the latest if none is named. One that Temporal does not have has none.
func history(ctx context.Context, c client.Client, id, run string) (events []*historypb.HistoryEvent, err error) {
	for pages := c.GetWorkflowHistory(ctx, id, run, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
		event, err := pages.Next()
		if notFound(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		events = append(events, event)
	}
	return events, nil
}

func notFound(err error) bool {
	_, missing := errors.AsType[*serviceerror.NotFound](err)
	return missing
}
