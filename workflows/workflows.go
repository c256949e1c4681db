// Package workflows holds the four Temporal workflows: Project, which owns a
// repository's state for ever; Cycle, one pass of the loop; Search, the trials
// that judge a failure; and Change, one action's way to the default branch.
// They only sequence: rules are in agent/, and effects in package activities.
//
// They have no version branches: see Rules.
package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
)

// The signals that a Project takes from the operator.
const (
	SignalHalt     = "halt"     // any payload or none
	SignalResume   = "resume"   // no payload
	SignalApprove  = "approve"  // "ID" or {"id", "by", "reason"}
	SignalReject   = "reject"   // likewise
	SignalRevise   = "revise"   // {"id", "by", "text"}
	SignalTask     = "task"     // "TEXT" or {"text"}
	SignalCascade  = "cascade"  // a state.Cascade
	SignalRollback = "rollback" // a cycle's number
	SignalRevert   = "revert"   // "ID", or a state.RevertRequest
	SignalRecheck  = "recheck"  // no payload, or an id for the note that answers it
)

// The signals that a Project takes from workers.
const (
	SignalLook = "look" // look at the folder again
	SignalWake = "wake" // and have paused changes try again
	SignalLost = "lost" // the id of a change whose workflow has closed
)

const (
	signalProgress = "progress" // Change to Project
	signalSearch   = "search"   // Search to Project
	signalOrders   = "orders"   // Project to Change
)

// The queries that a Project answers.
const (
	QueryStatus = "status" // a state.Status
	QueryState  = "state"  // the whole state.State
	QueryGate   = "gate"   // an activities.Gate
)

// TaskTimeout is how long a crashed worker can hold up a workflow.
const TaskTimeout = 3 * time.Second

// defaultHistoryLimit keeps the replay after a restart short.
const defaultHistoryLimit = 1000

// ProjectID returns the workflow id of a project.
func ProjectID(project string) string { return "ooda/" + project }

// CycleID returns the workflow id of a project's nth cycle.
func CycleID(project string, n int) string { return fmt.Sprintf("%s/cycle/%d", ProjectID(project), n) }

// SearchID returns the workflow id of a search.
func SearchID(project, id string) string { return ProjectID(project) + "/search/" + id }

// ChangeID returns the workflow id of a change.
func ChangeID(project, id string) string { return ProjectID(project) + "/change/" + id }

// act names activities by method. It is never called.
var act *activities.Activities

// withActivityOptions sets the options of an activity that may take long. Its own limits
// come from the config, and it says itself when to stop retrying, so that a
// crash never uses up an attempt.
func withActivityOptions(ctx workflow.Context) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: 8 * 24 * time.Hour,
		HeartbeatTimeout:    activities.HeartbeatTimeout,
		WaitForCancellation: true,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: activities.FirstRetry, MaximumInterval: 10 * time.Second},
	})
}

// run executes an activity and waits for its result.
func run[In, Out any](ctx workflow.Context, step activities.Func[In, Out], in In) (out Out, err error) {
	err = workflow.ExecuteActivity(withActivityOptions(ctx), step, in).Get(ctx, &out)
	return out, err
}

// runLocal is run for a short read or write of the project's folder. Local activities have slots of
// their own, which work cannot fill, need no trip to the server, and keep their input out of history.
func runLocal[In, Out any](ctx workflow.Context, step activities.Func[In, Out], in In) (out Out, err error) {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 30 * time.Second,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 100 * time.Millisecond, MaximumAttempts: 3},
	})
	err = workflow.ExecuteLocalActivity(ctx, step, in).Get(ctx, &out)
	return out, err
}

// historyFull reports whether it is time to continue as new.
func historyFull(ctx workflow.Context, limit int) bool {
	if limit == 0 {
		limit = defaultHistoryLimit
	}
	info := workflow.GetInfo(ctx)
	return info.GetContinueAsNewSuggested() || info.GetCurrentHistoryLength() >= limit
}
