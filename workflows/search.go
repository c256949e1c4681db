package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/state"
)

// Search judges a failure on the default branch, and finds the commit that brought it. It holds no
// state: the trials are in the journal, so one that is started again goes on where the last ended.
func Search(ctx workflow.Context, in activities.SearchRef) (state.SearchProgress, error) {
	for next := (activities.PlanInput{SearchRef: in}); ; {
		plan, err := run(ctx, act.PlanTrial, next)
		if err != nil || plan.Progress.Done {
			return plan.Progress, err
		}
		next.KnownRed = next.KnownRed || plan.Progress.Reported != nil
		workflow.SetCurrentDetails(ctx, plan.Progress.Doing)
		if err := workflow.SignalExternalWorkflow(ctx, ProjectID(in.Project), "", signalSearch, plan.Progress).Get(ctx, nil); err != nil {
			return plan.Progress, err
		}
		if _, err := run(ctx, act.Trial, activities.TrialInput{SearchRef: in, Number: plan.Progress.Trials, Step: plan.Next}); err != nil {
			return plan.Progress, err
		}
	}
}
