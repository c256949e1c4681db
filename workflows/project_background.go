package workflows

import (
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// background is an activity or a search that the Project does not wait for.
type background struct {
	name   string
	future workflow.Future
	done   func(workflow.Future) state.Event
}

const backgroundRollback = "rollback"

// startBackground begins the notifications and the rollback that the state holds.
func (p *project) startBackground(ctx workflow.Context) {
	for i, notice := range p.State.Outbox {
		if !p.isRunning(notice.Key) {
			patient := workflow.WithScheduleToCloseTimeout(withActivityOptions(ctx), deliveryWindow)
			in := activities.NotifyInput{Project: p.State.Project, Notice: notice, Earlier: p.State.Outbox[:i]}
			if slices.ContainsFunc(p.State.Outbox[:i+1], func(n state.Notice) bool { return !n.DigestSince.IsZero() }) {
				in.Main, in.Incident = engine.MainOf(&p.State), p.State.Incident
			}
			p.background = append(p.background, background{notice.Key, workflow.ExecuteActivity(patient, act.Notify, in), func(f workflow.Future) state.Event {
				var delivery state.Delivery
				if err := f.Get(ctx, &delivery); err != nil {
					delivery.Failure = activities.Message(err)
				}
				delivery.Key = notice.Key
				return state.Event{Delivered: &delivery}
			}})
		}
	}
	if order := p.State.Rollback; order != nil && !p.isRunning(backgroundRollback) {
		future := workflow.ExecuteActivity(withActivityOptions(ctx), act.RollBack, activities.RollBackInput{
			Project: p.State.Project, Merges: order.Merges, At: order.At,
		})
		p.background = append(p.background, background{backgroundRollback, future, func(f workflow.Future) state.Event {
			var undone state.RevertResult
			if err := f.Get(ctx, &undone); err != nil {
				undone.Summary = "Nothing was reverted: " + activities.Message(err)
			}
			return state.Event{Undone: &undone}
		}})
	}
}

func (p *project) isRunning(name string) bool {
	return slices.ContainsFunc(p.background, func(b background) bool { return b.name == name })
}

// finishBackground applies the results of the background activities that have ended.
func (p *project) finishBackground(ctx workflow.Context) {
	var left []background
	for _, c := range p.background {
		if c.future.IsReady() {
			p.apply(ctx, c.done(c.future))
		} else {
			left = append(left, c)
		}
	}
	p.background = left
}
