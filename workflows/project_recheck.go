package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

const choreRecheck = "recheck"

// startRecheck begins one run for all the requests that wait.
func (p *project) startRecheck(ctx workflow.Context) {
	serial, due := engine.RecheckDue(&p.State)
	if !due || p.doing(choreRecheck) {
		return
	}
	in := activities.RecheckInput{Project: p.State.Project, StartedAt: workflow.Now(ctx).UTC()}
	future := workflow.ExecuteActivity(working(ctx), act.Recheck, in)
	p.chores = append(p.chores, chore{choreRecheck, future, func(f workflow.Future) state.Event {
		var result state.Rechecked
		if err := f.Get(ctx, &result); err != nil {
			kind, _ := activities.KindOf(err)
			result.Failure, result.Halted = activities.Why(err), kind == activities.KindHalted
		}
		result.Serial, result.StartedAt = serial, in.StartedAt
		return state.Event{Rechecked: &result}
	}})
}
