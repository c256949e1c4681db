package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/workflows"
)

const (
	// superviseEvery is how often each project's workflows are checked, unless there are so many that superviseGap slows that.
	superviseEvery = 3 * time.Second
	superviseGap   = 250 * time.Millisecond
	// stuckAttempts is the attempt at one workflow task from which its run is examined.
	stuckAttempts = 3
	// restartCooldown is how soon after a restart a stuck run shows that restarting does not help.
	restartCooldown = 5 * time.Minute
)

var (
	errStuck        = errors.New("it cannot go on, even from its snapshot")
	errClockSetBack = errors.New("the clock has been set back, and Temporal's timers still go by the old one: start ooda again")
)

// supervise restarts each project whose workflow has ended or cannot go on. What it cannot
// mend stops the worker, unless that would only take a fleet's other projects down too.
func supervise(ctx context.Context, projects []*servedProject, o Options) {
	ticks := time.Tick(max(superviseEvery/time.Duration(max(len(projects), 1)), superviseGap))
	for len(projects) > 0 {
		for _, p := range projects {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			err := p.check(ctx, o.Log)
			outdated := errors.Is(err, ErrNewerRules) || errors.Is(err, store.ErrNewerFormat)
			_, damaged := errors.AsType[*store.CorruptError](err)
			final := damaged || errors.Is(err, errStuck) || errors.Is(err, activities.ErrMoved) || errors.Is(err, errClockSetBack)
			switch {
			case err == nil:
				p.trouble.Store(nil)
			case ctx.Err() != nil || isOutage(err):
			case o.Failed != nil && (outdated || o.Skip == nil && final):
				o.Failed(err)
				return
			default:
				if last := p.trouble.Swap(new(err.Error())); last == nil || *last != err.Error() {
					o.Log.Error("A project's workflow cannot be started again", "project", p.Name, "error", err.Error())
				}
			}
		}
	}
}

func (s *servedProject) check(ctx context.Context, log *slog.Logger) error {
	if s.Moved() {
		return activities.ErrMoved
	}
	checked, err := s.examine(ctx)
	_, elsewhere := s.supervisor.client.(Cluster) // whose clock is not ours
	switch {
	case err != nil:
		return err
	case !elsewhere && engine.ClockWasAhead(checked.snapshot.Position.At, time.Now()):
		return errClockSetBack
	case checked.healthy():
		return s.supervisor.signalLost(ctx, checked)
	}
	log.Warn("A project starts again from its snapshot", "project", s.Name, "reason", checked.restartCause)
	if _, err = s.supervisor.repair(ctx, s.examine); err == nil && isRunning(checked.run) {
		s.restarted = time.Now()
	}
	return err
}

// reportLost tells the Project of each change whose workflow has closed without its last report.
func (sv *supervisor) reportLost(ctx context.Context) error {
	checked, err := sv.inspect(ctx)
	if err != nil {
		return err
	}
	return sv.signalLost(ctx, checked)
}

func (sv *supervisor) signalLost(ctx context.Context, checked inspection) error {
	if checked.snapshot.Position.Run != checked.run.GetExecution().GetRunId() { // a new run starts its changes again
		return nil
	}
	// Another worker may be ending the changes in order to start them again. It ends the Project's run first, so no signal gets through.
	for _, c := range checked.snapshot.OpenChanges() {
		if !c.Started {
			continue
		}
		running, err := RunningExecution(ctx, sv.client, workflows.ChangeID(sv.project.Name, c.ID))
		if err == nil && running == nil {
			err = sv.client.SignalWorkflow(ctx, sv.id(), checked.snapshot.Position.Run, workflows.SignalLost, c.ID)
		}
		if err != nil && !notFound(err) {
			return err
		}
	}
	return nil
}

// examine is inspect, and also finds a run of the Project or of a Change that this binary fails to continue.
func (s *servedProject) examine(ctx context.Context) (inspection, error) {
	sv := s.supervisor
	checked, err := sv.inspect(ctx)
	if err != nil || !checked.healthy() {
		return checked, err
	}
	ids := []string{sv.id()}
	for _, c := range checked.snapshot.OpenChanges() {
		ids = append(ids, workflows.ChangeID(s.Name, c.ID))
	}
	for _, id := range ids {
		switch why, err := sv.stuck(ctx, id); {
		case err != nil:
			return checked, err
		case why == "":
		case time.Since(s.restarted) < restartCooldown:
			return checked, fmt.Errorf("%s: %w: %s", id, errStuck, why)
		default:
			checked.restartCause = id + " could not go on"
			return checked, nil
		}
	}
	return checked, nil
}

// stuck returns why a workflow's task keeps failing, or "". One that only times out on a slow machine is not stuck.
func (sv *supervisor) stuck(ctx context.Context, id string) (why string, err error) {
	described, err := describe(ctx, sv.client, id)
	if err != nil || described.GetPendingWorkflowTask().GetAttempt() < stuckAttempts {
		return "", err
	}
	events, err := history(ctx, sv.client, id, "")
	if err != nil {
		return "", err
	}
	for _, e := range slices.Backward(events) {
		if e.GetEventType() == enumspb.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			break
		}
		if failed := e.GetWorkflowTaskFailedEventAttributes(); failed.GetFailure() != nil {
			return failed.GetFailure().GetMessage(), nil
		}
	}
	// History keeps only the first attempt's end, which may be the timeout of a worker that was killed.
	replayer, err := sdk.NewWorkflowReplayerWithOptions(sdk.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return "", err
	}
	register(replayer)
	if err := replayer.ReplayWorkflowHistory(log.NewStructuredLogger(slog.New(slog.DiscardHandler)), &historypb.History{Events: events}); err != nil {
		return err.Error(), nil
	}
	return "", nil
}

func register(r interface{ RegisterWorkflow(any) }) {
	r.RegisterWorkflow(workflows.Project)
	r.RegisterWorkflow(workflows.Cycle)
	r.RegisterWorkflow(workflows.Search)
	r.RegisterWorkflow(workflows.Change)
}

// rulesGuard keeps a worker from continuing a run of other rules, which might replay without
// an error and yet rewrite its state. A task queue can hold one: that of a project that we do not serve.
type rulesGuard struct {
	interceptor.WorkerInterceptorBase
}

func (*rulesGuard) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &rulesGuardInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type rulesGuardInbound struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (i *rulesGuardInbound) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	if rules := workflows.RulesOf(workflow.GetInfo(ctx).Memo); rules != workflows.Rules {
		// A panic fails only the task, and leaves the run as it is.
		panic(fmt.Sprintf("this run follows rules %d, and this worker rules %d", rules, workflows.Rules))
	}
	return i.Next.ExecuteWorkflow(ctx, in)
}
