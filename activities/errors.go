package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/skills"
)

// ErrorKind is the type of an activity's error, which tells a workflow what to do about it.
type ErrorKind string

// The kinds of error.
const (
	KindHalted      ErrorKind = "Halted"
	KindNeedsWorker ErrorKind = "NeedsWorker" // this worker may not spend
	KindWait        ErrorKind = "Wait"        // an outage or a rate limit
	KindFinal       ErrorKind = "Final"       // only the operator can mend it
	KindFailed      ErrorKind = "Failed"
)

const (
	// quickAttempts is how often a step is tried before its workflow hears of the error.
	quickAttempts = 5
	// FirstRetry is the delay before the second attempt. It doubles from there.
	FirstRetry = 500 * time.Millisecond
	// quickWait is the longest delay that is left to those attempts; a workflow sits out the rest.
	quickWait = 5 * time.Second

	reasonBytes = 800
)

var (
	errHalted      = errors.New("the project is halted")
	errNeedsWorker = errors.New("it waits for `ooda run`, `ooda up` or a worker")
)

// classify turns an error into one that Temporal retries or hands to the workflow.
// It keeps only the scrubbed message, since history holds errors in the clear.
func classify(ctx context.Context, err error, message string) error {
	if ctx.Err() != nil && !errors.Is(err, errHalted) {
		return ctx.Err() // a cancellation; or the worker stops, or a heartbeat failed, which is a retry
	}
	kind, again := KindFailed, activity.GetInfo(ctx).Attempt < quickAttempts
	var after time.Duration
	if wait, ok := errors.AsType[*fault.Wait](err); ok {
		kind, after, again = KindWait, wait.After, again && wait.After <= quickWait
	} else if _, ok := errors.AsType[*fault.Final](err); ok {
		kind, again = KindFinal, false
	} else if _, ok := errors.AsType[*skills.Failure](err); ok {
		again = false
	} else if errors.Is(err, errHalted) {
		kind, again = KindHalted, false
	} else if errors.Is(err, errNeedsWorker) {
		kind, again = KindNeedsWorker, false
	}
	var delay time.Duration // the retry policy's, which grows
	if after > 0 {
		delay = max(after, FirstRetry<<min(activity.GetInfo(ctx).Attempt-1, quickAttempts))
	}
	return temporal.NewApplicationErrorWithOptions(plain.Line(message, reasonBytes), string(kind), temporal.ApplicationErrorOptions{
		NonRetryable: !again, NextRetryDelay: delay, Details: []any{after},
	})
}

// KindOf returns the kind of an activity's error, and for a wait, the least that the service asked for.
func KindOf(err error) (kind ErrorKind, after time.Duration) {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return "", 0
	}
	if failure.HasDetails() {
		_ = failure.Details(&after) //workflowcheck:ignore decoding is deterministic
	}
	return ErrorKind(failure.Type()), after
}

// Message returns the sentence in an activity's error, without Temporal's wrapping.
func Message(err error) string {
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	if temporal.IsCanceledError(err) {
		return "it was cancelled"
	}
	return plain.Line(err.Error(), reasonBytes)
}

// CycleResultOf returns what an activity's error makes of a cycle. HALT, a
// cap, an outage and a missing key are not the skill's fault.
func CycleResultOf(err error) state.Result {
	switch kind, _ := KindOf(err); {
	case temporal.IsCanceledError(err):
		return state.Interrupted
	case kind == KindHalted:
		return state.Halted
	case kind == KindWait, kind == KindFinal, kind == KindNeedsWorker:
		return state.Skipped
	}
	return state.Errored
}
