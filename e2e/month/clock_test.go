package month_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/workflows"
)

const (
	name = "shop"
	day  = 24 * time.Hour
)

// opening is a Monday morning.
var opening = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)

// clock runs a Project in Temporal's time-skipping environment. Time stands
// still for the test except inside advance, so a story reads from top to bottom.
type clock struct {
	t      *testing.T
	env    *testsuite.TestWorkflowEnvironment
	paused chan struct{}
	resume chan time.Duration
	ended  chan struct{}
}

func newClock(t *testing.T) *clock {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetStartTime(opening)
	env.SetTestTimeout(5 * time.Minute)
	env.SetDetachedChildWait(false)
	env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: workflows.ProjectID(name)})
	return &clock{t: t, env: env, paused: make(chan struct{}), resume: make(chan time.Duration), ended: make(chan struct{})}
}

// start serves the project in dir with the real workflows and activities.
func (c *clock) start(dir string, suite *slowSuite, cuts *shortcuts) {
	project, err := activities.NewProjectEnv(name, dir)
	require.NoError(c.t, err)
	h := &host{cuts: cuts}
	c.env.SetOnChildWorkflowCompletedListener(func(info *workflow.Info, _ converter.EncodedValue, _ error) {
		h.closed.Store(info.WorkflowExecution.ID, true)
	})
	c.env.SetWorkerOptions(sdk.Options{DeadlockDetectionTimeout: time.Minute, Interceptors: []interceptor.WorkerInterceptor{suite, cuts}})
	c.env.RegisterWorkflow(workflows.Project)
	c.env.RegisterWorkflow(workflows.Cycle)
	c.env.RegisterWorkflow(workflows.Search)
	c.env.RegisterWorkflow(workflows.Change)
	c.env.RegisterActivity(&activities.Activities{Host: h, Projects: map[string]*activities.ProjectEnv{name: project}})
	c.env.RegisterDelayedCallback(c.pause, time.Minute)
	go func() {
		defer close(c.ended)
		c.env.ExecuteWorkflow(workflows.Project, workflows.ProjectInput{State: state.State{Project: name}})
	}()
	c.t.Cleanup(func() {
		close(c.resume)
		<-c.ended
		project.StopTools()
	})
	c.awaitPause()
}

func (c *clock) pause() {
	c.paused <- struct{}{}
	if span, more := <-c.resume; more {
		c.env.RegisterDelayedCallback(c.pause, span)
	} else {
		c.env.CancelWorkflow()
	}
}

func (c *clock) awaitPause() {
	select {
	case <-c.paused:
	case <-c.ended:
		require.FailNow(c.t, "the Project has ended", "%v", c.env.GetWorkflowError())
	}
}

func (c *clock) advance(span time.Duration) {
	c.resume <- span
	c.awaitPause()
}

func (c *clock) now() time.Time { return c.env.Now().UTC() }

// state asks the Project.
func (c *clock) state() *state.State {
	var s state.State
	answer, err := c.env.QueryWorkflow(workflows.QueryState)
	require.NoError(c.t, err)
	require.NoError(c.t, answer.Get(&s))
	return &s
}

// host is a worker that always gives leave and never sleeps.
type host struct {
	cuts   *shortcuts
	closed sync.Map // of workflow ids
}

func (*host) MayCycle(string, int) bool { return true }
func (*host) MaySpend() bool            { return true }
func (*host) Awake() time.Duration      { return 365 * day }
func (*host) Ports() []int              { return nil }

// Gate goes by the last snapshot, since the test environment takes no query from an activity.
func (h *host) Gate(context.Context, string) (activities.Gate, error) {
	return *h.cuts.gate.Load(), nil
}

func (*host) Limiter() *limiter.Limiter { return nil }
