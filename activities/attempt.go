package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"

	"github.com/ooda/ooda/internal/fault"
)

const (
	// HeartbeatTimeout is how long a crashed worker's activity goes unnoticed.
	HeartbeatTimeout = 6 * time.Second
	// HeartbeatInterval is how often a running one shows that it lives, and hears of a cancellation.
	HeartbeatInterval = 1500 * time.Millisecond
)

// withHeartbeat runs a step with heartbeats, and keeps secrets out of all that it returns.
func withHeartbeat[Out any](ctx context.Context, a *Activities, project string, step func(context.Context, *ProjectEnv) (Out, error)) (Out, error) {
	var none Out
	p, err := a.project(project)
	if err != nil {
		return none, classify(ctx, err, err.Error())
	}
	if !activity.GetInfo(ctx).IsLocalActivity {
		defer heartbeat(ctx)()
	}
	out, err := withRecovery(ctx, p, step)
	if err != nil {
		return none, classify(ctx, err, p.scrub(err.Error()))
	}
	data, err := json.Marshal(out)
	if err != nil {
		return none, err
	}
	if clean := p.trimPaths(string(p.vault.RedactJSON(data))); clean != string(data) {
		out = none
		err = json.Unmarshal([]byte(clean), &out)
	}
	return out, err
}

// maxAttempts is how often a step may be cut short before it is taken for the cause.
const maxAttempts = 10

// guarded keeps a step that panics, or takes its worker down, from being tried unseen for ever.
func withRecovery[Out any](ctx context.Context, p *ProjectEnv, step func(context.Context, *ProjectEnv) (Out, error)) (out Out, err error) {
	info := activity.GetInfo(ctx)
	name := info.ActivityType.Name
	switch {
	case p.Moved():
		return out, fault.Finalf("%v", ErrMoved)
	case info.Attempt > maxAttempts && name != "Notify":
		return out, fault.Finalf("its step %s was cut short %d times in a row, and may be what ends the worker: look at the worker's log and memory", name, maxAttempts)
	}
	defer func() {
		if cause := recover(); cause != nil {
			activity.GetLogger(ctx).Error("A step panicked", "step", name, "panic", p.scrub(fmt.Sprint(cause)), "stack", string(debug.Stack()))
			err = fault.Finalf("its step %s met a bug in ooda (%v): please report that, with the stack from the worker's log", name, cause)
		}
	}()
	return step(ctx, p)
}

// outliveAttempt returns a context that goes on when Temporal has only lost sight of the attempt, as after
// a stall. The next attempt then finds this one's result, and nothing is paid for twice.
func outliveAttempt(attempt context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(attempt))
	stop := context.AfterFunc(attempt, func() {
		if _, lost := errors.AsType[serviceerror.ServiceError](context.Cause(attempt)); !lost {
			cancel()
		}
	})
	return ctx, func() {
		stop()
		cancel()
	}
}

// workflowNow returns a workflow's time as it is now. A retry is given that of the first attempt.
func workflowNow(ctx context.Context, scheduled time.Time) time.Time {
	info := activity.GetInfo(ctx)
	return scheduled.Add(max(info.StartedTime.Sub(info.ScheduledTime), 0))
}

func heartbeat(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		ticker := time.NewTicker(HeartbeatInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				activity.RecordHeartbeat(context.WithoutCancel(ctx))
			}
		}
	}()
	return cancel
}
