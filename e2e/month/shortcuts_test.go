package month_test

import (
	"sync/atomic"
	"time"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// reuseFor is how long an answer may stand in for its activity.
const reuseFor = 12 * time.Hour

// shortcuts are the two places where real activities would cost too much. The
// snapshot is kept in memory. And between scenes, while nobody commits, Observe
// and Act give their last real answer again, if that held no alert.
type shortcuts struct {
	interceptor.WorkerInterceptorBase
	gate   atomic.Pointer[activities.Gate]
	log    []state.Decision
	recent map[string]remembered // nil during a scene
}

type remembered struct {
	at     time.Time
	answer any
}

func (s *shortcuts) InterceptWorkflow(_ workflow.Context, next interceptor.WorkflowInboundInterceptor) interceptor.WorkflowInboundInterceptor {
	return &inbound{interceptor.WorkflowInboundInterceptorBase{Next: next}, func(base outboundBase) interceptor.WorkflowOutboundInterceptor {
		return &cutting{base, s}
	}}
}

type cutting struct {
	outboundBase
	*shortcuts
}

func (c *cutting) ExecuteLocalActivity(ctx workflow.Context, activity string, args ...any) workflow.Future {
	if activity == "AwaitSaved" {
		return ready(ctx, activities.None{})
	}
	s, saving := args[0].(state.State)
	if !saving {
		return c.Next.ExecuteLocalActivity(ctx, activity, args...)
	}
	c.gate.Store(&activities.Gate{Halting: s.Halt.Pending, Alarmed: s.Alarmed(), Critical: s.Critical()})
	for _, d := range s.Log {
		if d.Cycle > len(c.log) {
			c.log = append(c.log, d)
		}
	}
	return ready(ctx, activities.SaveResult{})
}

func (c *cutting) ExecuteActivity(ctx workflow.Context, activity string, args ...any) workflow.Future {
	key := activity
	if deed, acting := args[0].(activities.ActInput); acting {
		key += deed.Skill + deed.Head
	} else if activity != "Observe" {
		return c.Next.ExecuteActivity(ctx, activity, args...)
	}
	if last, found := c.recent[key]; found && workflow.Now(ctx).Sub(last.at) < reuseFor {
		return ready(ctx, last.answer)
	}
	return noted{c.Next.ExecuteActivity(ctx, activity, args...), c.recent, key}
}

// noted is an activity's result, which Get remembers.
type noted struct {
	workflow.Future
	recent map[string]remembered
	key    string
}

func (n noted) Get(ctx workflow.Context, result any) error {
	if err := n.Future.Get(ctx, result); err != nil || n.recent == nil {
		return err
	}
	switch answer := result.(type) {
	case *engine.Observation:
		n.recent[n.key] = remembered{workflow.Now(ctx), *answer}
	case *activities.ActResult:
		if answer.Reported != nil && len(answer.Reported.Report.Alerts) == 0 && answer.Reported.Report.Search == "" {
			n.recent[n.key] = remembered{workflow.Now(ctx), *answer}
		}
	}
	return nil
}

func ready(ctx workflow.Context, value any) workflow.Future {
	future, settable := workflow.NewFuture(ctx)
	settable.SetValue(value)
	return future
}
