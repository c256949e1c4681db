package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

const backgroundRecheck = "recheck"

// startRecheck begins one run for all the requests that wait.
func (p *project) startRecheck(ctx workflow.Context) {
	serial, due := engine.RecheckDue(&p.State)
	if !due || p.isRunning(backgroundRecheck) {
		return
	}
	in := activities.RecheckInput{Project: p.State.Project, StartedAt: workflow.Now(ctx).UTC()}
	future := workflow.ExecuteActivity(withActivityOptions(ctx), act.Recheck, in)
	p.background = append(p.background, background{backgroundRecheck, future, func(f workflow.Future) state.Event {
		var result state.Rechecked
		if err := f.Get(ctx, &result); err != nil {
			kind, _ := activities.KindOf(err)
			result.Failure, result.Halted = activities.Message(err), kind == activities.KindHalted
		}
		result.Serial, result.StartedAt = serial, in.StartedAt
		return state.Event{Rechecked: &result}
	}})
}
