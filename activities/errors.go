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

// Kind is the type of an activity's error, which tells a workflow what to do about it.
type Kind string

// The kinds of error.
const (
	KindHalted  Kind = "Halted"
	KindNoLeave Kind = "NoLeave" // this worker may not spend
	KindWait    Kind = "Wait"    // an outage or a rate limit
	KindFinal   Kind = "Final"   // only the operator can mend it
	KindFailed  Kind = "Failed"
)

const (
	// quickAttempts is how often a step is tried before its workflow hears of the error.
	quickAttempts = 5
	// quickWait is the longest delay that is left to those attempts; a workflow sits out the rest.
	quickWait = 5 * time.Second

	reasonBytes = 800
)

var (
	errHalted  = errors.New("the project is halted")
	errNoLeave = errors.New("it waits for `ooda run`, `ooda up` or a worker")
)

// sorted turns an error into one that Temporal retries or hands to the workflow.
// It keeps only the scrubbed message, since history holds errors in the clear.
func sorted(ctx context.Context, err error, message string) error {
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
	} else if errors.Is(err, errNoLeave) {
		kind, again = KindNoLeave, false
	}
	return temporal.NewApplicationErrorWithOptions(plain.Line(message, reasonBytes), string(kind), temporal.ApplicationErrorOptions{
		NonRetryable: !again, NextRetryDelay: after, Details: []any{after},
	})
}

// KindOf returns the kind of an activity's error, and for a wait, the least that the service asked for.
func KindOf(err error) (kind Kind, after time.Duration) {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return "", 0
	}
	if failure.HasDetails() {
		_ = failure.Details(&after) //workflowcheck:ignore decoding is deterministic
	}
	return Kind(failure.Type()), after
}

// Why returns the sentence in an activity's error, without Temporal's wrapping.
func Why(err error) string {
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
	case kind == KindWait, kind == KindFinal, kind == KindNoLeave:
		return state.Skipped
	}
	return state.Errored
}
