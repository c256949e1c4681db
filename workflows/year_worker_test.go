package workflows_test

import (
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/workflows"
)

// yearWorker runs the stand-in activities inside the workflows' own scheduler.
// That lets them take skipped time, and spares each a goroutine and a round of encoding.
type yearWorker struct {
	interceptor.WorkerInterceptorBase
	y *year
}

func (w *yearWorker) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &yearInbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, w.y}
}

// signalCancel stands for a request to cancel a child, which the test environment would end on the spot.
const signalCancel = "cancel"

type yearInbound struct {
	interceptor.WorkflowInboundInterceptorBase
	y *year
}

func (i *yearInbound) Init(next interceptor.WorkflowOutboundInterceptor) error {
	return i.Next.Init(&yearOutbound{interceptor.WorkflowOutboundInterceptorBase{Next: next}, i.y})
}

func (i *yearInbound) ExecuteWorkflow(ctx workflow.Context, in *interceptor.ExecuteWorkflowInput) (any, error) {
	id := workflow.GetInfo(ctx).WorkflowExecution.ID
	i.y.running[id] = true
	ctx, cancel := workflow.WithCancel(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		workflow.GetSignalChannel(ctx, signalCancel).Receive(ctx, nil)
		cancel()
	})
	result, err := i.Next.ExecuteWorkflow(ctx, in)
	delete(i.y.running, id)
	switch kind := workflow.GetInfo(ctx).WorkflowType.Name; {
	case kind == "Cycle":
		i.y.cycling, i.y.lastEnd = false, workflow.Now(ctx)
	case kind == "Change" && temporal.IsCanceledError(err): // which its worker soon finds
		env, id := i.y.env, in.Args[0].(workflows.ChangeInput).Change.ID
		env.RegisterDelayedCallback(func() { env.SignalWorkflow(workflows.SignalLost, id) }, 5*time.Second)
	case kind == "Change" && err != nil:
		i.y.t.Errorf("a change failed: %v", err)
	}
	return result, err
}

type yearOutbound struct {
	interceptor.WorkflowOutboundInterceptorBase
	y *year
}

func (o *yearOutbound) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	future, settable := workflow.NewFuture(ctx)
	settable.Set(o.y.standIn(ctx, name, args[0]))
	return future
}

func (o *yearOutbound) ExecuteLocalActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	return o.ExecuteActivity(ctx, name, args...)
}

func (o *yearOutbound) ExecuteChildWorkflow(ctx workflow.Context, name string, args ...any) workflow.ChildWorkflowFuture {
	if name == "Cycle" {
		o.y.checkStart(workflow.Now(ctx))
	}
	options := workflow.GetChildWorkflowOptions(ctx)
	options.ParentClosePolicy = enumspb.PARENT_CLOSE_POLICY_TERMINATE // no change outlives its slice
	// The test environment starts a child on a goroutine, which would race with the other workflows
	// and give each run another year. A timer fires only once all of them rest.
	still, _ := workflow.NewDisconnectedContext(ctx)
	_ = workflow.Sleep(still, 1)
	child := o.Next.ExecuteChildWorkflow(workflow.WithChildOptions(ctx, options), name, args...)
	_ = child.GetChildWorkflowExecution().Get(still, nil) // the caller reads any failure
	_ = workflow.Sleep(still, 1)
	return child
}
