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
	"github.com/ooda/ooda/workflows"
)

// sleepGap is how far the wall clock must run ahead of the monotonic one, which stops in sleep.
const sleepGap = 5 * time.Second

// host is what activities know of their worker.
type host struct {
	client    client.Client
	role      Role
	ports     []int
	lastCycle atomic.Int64

	mu    sync.Mutex
	since time.Time
}

func newHost(o Options) *host {
	return &host{client: o.Client, role: o.Role, ports: o.Ports, since: time.Now()}
}

func (h *host) MayCycle(_ string, n int) bool {
	return h.role == Serving || int64(n) <= h.lastCycle.Load()
}

func (h *host) MaySpend() bool { return h.role != Helping }

func (h *host) Ports() []int { return h.ports }

func (h *host) Awake() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := time.Now()
	if now.Round(0).Sub(h.since.Round(0))-now.Sub(h.since) > sleepGap {
		h.since = now
	}
	return now.Sub(h.since)
}

func (h *host) Gate(ctx context.Context, project string) (activities.Gate, error) {
	gate, err := Query[activities.Gate](ctx, h.client, project, workflows.QueryGate)
	if err != nil {
		return gate, fault.Waitf(0, "the project's workflow does not answer: %v", err)
	}
	return gate, nil
}

func (h *host) Ended(ctx context.Context, project, change string) (bool, error) {
	info, err := RunningExecution(ctx, h.client, workflows.ChangeID(project, change))
	if err != nil {
		return false, fault.Waitf(0, "Temporal does not answer: %v", err)
	}
	return info == nil, nil
}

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
