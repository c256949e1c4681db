package worker

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
)

// Step is one attempt at an activity.
type Step struct {
	Name     string
	Workflow string
	Attempt  int
}

// Observer is told that a step begins. What it returns is told how the step ended.
type Observer func(Step) (ended func(took time.Duration, err error))

type observing struct {
	interceptor.WorkerInterceptorBase
	observe Observer
}

func (o *observing) InterceptActivity(_ context.Context, next interceptor.ActivityInboundInterceptor) interceptor.ActivityInboundInterceptor {
	return &observedStep{interceptor.ActivityInboundInterceptorBase{Next: next}, o.observe}
}

type observedStep struct {
	interceptor.ActivityInboundInterceptorBase
	observe Observer
}

func (s *observedStep) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (result any, err error) {
	if info := activity.GetInfo(ctx); !info.IsLocalActivity { // those are glances at the folder, made at every wake
		began, ended := time.Now(), s.observe(Step{info.ActivityType.Name, info.WorkflowExecution.ID, int(info.Attempt)})
		defer func() { ended(time.Since(began), err) }()
	}
	return s.Next.ExecuteActivity(ctx, in)
}
