package workflows_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/workflows"
)

// eventsPerLook is what an activity and a timer add to a history, with their workflow tasks.
const eventsPerLook = 11

// changeRig runs one run of a Change in skipped time. The test plays the forge and the Project.
type changeRig struct {
	*testsuite.TestWorkflowEnvironment
	t       *testing.T
	start   time.Time
	calls   []string
	times   []time.Duration // of each call, from the start
	reports []state.Change
	orders  state.Orders // the last
}

func proposedChange() state.Change {
	pushed := state.Version{Base: "base", Patch: "one.patch", Head: "head"}
	return state.Change{ID: "c1", Stage: state.Following, Skill: engine.DevCycle, Number: 1, Work: pushed, Pushed: pushed}
}

func newChangeRig(t *testing.T) *changeRig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r := &changeRig{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment(), t: t}
	r.start = r.Now()
	r.SetTestTimeout(time.Minute)
	r.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute}) // a loaded machine is no deadlock
	for _, name := range []string{"UpdateComment", "SaveRecord", "AwaitSaved"} {
		r.RegisterActivityWithOptions(func(context.Context, activities.StepInput) error { return nil }, activity.RegisterOptions{Name: name})
	}
	return r
}

// answer plays an activity, which is told how often it has been called before.
func (r *changeRig) answer(name string, play func(ctx context.Context, n int, in activities.StepInput) (activities.ProposalResult, error)) {
	n := -1
	r.RegisterActivityWithOptions(func(ctx context.Context, in activities.StepInput) (activities.ProposalResult, error) {
		n++
		r.calls, r.times = append(r.calls, name), append(r.times, in.Now.Sub(r.start))
		r.SetCurrentHistoryLength(len(r.calls) * eventsPerLook)
		return play(ctx, n, in)
	}, activity.RegisterOptions{Name: name})
}

// script plays an activity whose last reply is given for ever. A reply is a Followed or an error.
func (r *changeRig) script(name string, replies ...any) {
	r.answer(name, func(_ context.Context, n int, _ activities.StepInput) (activities.ProposalResult, error) {
		reply := replies[min(n, len(replies)-1)]
		if err, failed := reply.(error); failed {
			return activities.ProposalResult{}, err
		}
		return reply.(activities.ProposalResult), nil
	})
}

func (r *changeRig) order(after time.Duration, orders state.Orders) {
	r.RegisterDelayedCallback(func() { r.send(orders) }, after)
}

func (r *changeRig) send(orders state.Orders) {
	orders.Serial = max(orders.Serial, r.orders.Serial+1)
	r.orders = orders
	r.SignalWorkflow("orders", orders)
}

// run returns the input of the next run, or nil if the change has ended.
func (r *changeRig) run(in workflows.ChangeInput) (next *workflows.ChangeInput) {
	r.t.Helper()
	in.Project, r.orders = "shop", in.Orders
	r.OnSignalExternalWorkflow(mock.Anything, workflows.ProjectID("shop"), "", "progress", mock.Anything).Return(
		func(_, _, _, _ string, record any) error {
			r.reports = append(r.reports, record.(state.Change))
			if c := r.last(); c.MergeTurn != "" && c.Wait.For == state.ForTurn {
				r.RegisterDelayedCallback(func() {
					r.orders.MergeTurn = c.MergeTurn
					r.send(r.orders)
				}, 0)
			}
			return nil
		})
	r.ExecuteWorkflow(workflows.Change, in)
	if again, ok := errors.AsType[*workflow.ContinueAsNewError](r.GetWorkflowError()); ok {
		require.NoError(r.t, converter.GetDefaultDataConverter().FromPayloads(again.Input, &next))
		return next
	}
	require.NoError(r.t, r.GetWorkflowError())
	return nil
}

func (r *changeRig) gaps() (gaps []time.Duration) {
	for i := 1; i < len(r.times); i++ {
		gaps = append(gaps, (r.times[i] - r.times[i-1]).Round(time.Second))
	}
	return gaps
}

func (r *changeRig) last() state.Change { return r.reports[len(r.reports)-1] }
