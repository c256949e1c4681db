package workflows_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/workflows"
)

var projectEpoch = time.Date(2030, 1, 7, 9, 3, 0, 0, time.UTC)

// projectRig runs the real Project and its activities on a scratch folder, in
// skipped time. Its cycles and its worker are stand-ins.
type projectRig struct {
	activities.Host // the Project asks it for leave, and how long it has been awake

	t     *testing.T
	env   *testsuite.TestWorkflowEnvironment
	halt  store.Halt
	epoch time.Time

	leave  bool
	awake  time.Duration
	cycle  func(workflow.Context) // what a cycle spends its time on
	starts []time.Duration        // of cycles, since the epoch
}

func newProjectRig(t *testing.T) *projectRig {
	r := &projectRig{
		t: t, halt: store.Halt{Place: store.Locate(t.TempDir()), Configured: true}, leave: true, awake: 24 * time.Hour,
		cycle: func(ctx workflow.Context) { _ = workflow.Sleep(ctx, 5*time.Minute) },
	}
	r.set("project.name", `"shop"`)
	r.restart(projectEpoch)
	return r
}

// restart makes ready for a new run on the same folder.
func (r *projectRig) restart(at time.Time) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r.env, r.epoch, r.starts = suite.NewTestWorkflowEnvironment(), at, nil
	r.env.SetStartTime(at)
	r.env.SetTestTimeout(3 * time.Minute)
	r.env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	project, err := activities.NewProjectEnv("shop", r.halt.Tree)
	require.NoError(r.t, err)
	r.env.RegisterActivity(&activities.Activities{Host: r, Projects: map[string]*activities.ProjectEnv{"shop": project}})
	r.env.RegisterWorkflowWithOptions(r.standInCycle, workflow.RegisterOptions{Name: "Cycle"})
}

func (r *projectRig) MayCycle(string, int) bool { return r.leave }

func (r *projectRig) Awake() time.Duration { return r.awake }

func (r *projectRig) Gate(context.Context, string) (activities.Gate, error) {
	return activities.Gate{}, nil
}

func (r *projectRig) standInCycle(ctx workflow.Context, _ workflows.CycleInput) (workflows.CycleResult, error) {
	r.starts = append(r.starts, workflow.Now(ctx).Sub(r.epoch).Round(time.Minute))
	r.cycle(ctx)
	return workflows.CycleResult{Events: []state.Event{{Ended: &state.Decision{Result: state.Succeeded}}}}, ctx.Err()
}

func (r *projectRig) set(pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		require.NoError(r.t, store.SetConfig(r.halt.Tree, pair[0], json.RawMessage(pair[1])))
	}
}

func (r *projectRig) at(after time.Duration, do func()) { r.env.RegisterDelayedCallback(do, after) }

func (r *projectRig) signalAt(after time.Duration, name string, payload any) {
	r.at(after, func() { r.env.SignalWorkflow(name, payload) })
}

func (r *projectRig) now() (s state.State) {
	value, err := r.env.QueryWorkflow(workflows.QueryState)
	require.NoError(r.t, err)
	require.NoError(r.t, value.Get(&s))
	return s
}

// run runs the Project for a while, and returns its state then.
func (r *projectRig) run(from state.State, span time.Duration) (last state.State) {
	r.at(span, func() {
		last = r.now()
		r.env.CancelWorkflow()
	})
	from.Project = "shop"
	r.env.ExecuteWorkflow(workflows.Project, workflows.ProjectInput{State: from})
	require.True(r.t, temporal.IsCanceledError(r.env.GetWorkflowError()), "it ended with %v", r.env.GetWorkflowError())
	return last
}

// runToContinue runs the Project until it continues as new, and returns the state that it hands on.
func (r *projectRig) runToContinue(from state.State) state.State {
	r.at(24*time.Hour, r.env.CancelWorkflow)
	from.Project = "shop"
	r.env.ExecuteWorkflow(workflows.Project, workflows.ProjectInput{State: from})
	next, ok := errors.AsType[*workflow.ContinueAsNewError](r.env.GetWorkflowError())
	require.True(r.t, ok, "it ended with %v", r.env.GetWorkflowError())
	var in workflows.ProjectInput
	require.NoError(r.t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &in))
	return in.State
}
