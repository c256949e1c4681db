package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/workflows"
)

// sleepGap is how far the wall clock must run ahead of the monotonic one, which stops in sleep.
const sleepGap = 5 * time.Second

// workerInfo tells activities what their worker allows, and queries workflows for them.
type workerInfo struct {
	client    client.Client
	mode      Mode
	ports     []int
	limiter   *limiter.Limiter
	lastCycle atomic.Int64

	mu    sync.Mutex
	since time.Time // when the process started, or the machine last woke from sleep
}

func (w *workerInfo) MayCycle(_ string, n int) bool {
	return w.mode == Unlimited || int64(n) <= w.lastCycle.Load()
}

func (w *workerInfo) MaySpend() bool { return w.mode != AnswersOnly }

func (w *workerInfo) Ports() []int { return w.ports }

func (w *workerInfo) Awake() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	if now.Round(0).Sub(w.since.Round(0))-now.Sub(w.since) > sleepGap {
		w.since = now
	}
	return now.Sub(w.since)
}

func (w *workerInfo) Gate(ctx context.Context, project string) (activities.Gate, error) {
	gate, err := Query[activities.Gate](ctx, w.client, project, workflows.QueryGate)
	if err != nil {
		return gate, fault.Waitf(0, "the project's workflow does not answer: %v", err)
	}
	return gate, nil
}

func (w *workerInfo) Limiter() *limiter.Limiter { return w.limiter }

// Query asks a project's workflow. It needs a running worker.
func Query[T any](ctx context.Context, c client.Client, project, query string) (answer T, err error) {
	value, err := c.QueryWorkflow(ctx, workflows.ProjectID(project), "", query)
	if err == nil {
		err = value.Get(&answer)
	}
	return answer, err
}

// describe returns the latest run of a workflow, or nil if Temporal has none.
func describe(ctx context.Context, c client.Client, id string) (*workflowservice.DescribeWorkflowExecutionResponse, error) {
	described, err := c.DescribeWorkflowExecution(ctx, id, "")
	if notFound(err) {
		return nil, nil
	}
	return described, err
}

// RunningExecution describes the workflow with an id, or returns nil if none is running.
func RunningExecution(ctx context.Context, c client.Client, id string) (*workflowpb.WorkflowExecutionInfo, error) {
	described, err := describe(ctx, c, id)
	if info := described.GetWorkflowExecutionInfo(); err == nil && isRunning(info) {
		return info, nil
	}
	return nil, err
}

func isRunning(info *workflowpb.WorkflowExecutionInfo) bool {
	status := info.GetStatus()
	return status == enumspb.WORKFLOW_EXECUTION_STATUS_RUNNING || status == enumspb.WORKFLOW_EXECUTION_STATUS_CONTINUED_AS_NEW
}
