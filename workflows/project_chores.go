package workflows

import (
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/state"
)

// chore is an activity that the Project does not wait for.
type chore struct {
	name   string
	future workflow.Future
	done   func(workflow.Future) state.Event
}

const choreRollback = "rollback"

// startChores begins the notifications and the rollback that the state holds.
func (p *project) startChores(ctx workflow.Context) {
	for _, notice := range p.State.Outbox {
		if !p.doing(notice.Key) {
			patient := workflow.WithScheduleToCloseTimeout(working(ctx), deliveryWindow)
			patient = workflow.WithRetryPolicy(patient, temporal.RetryPolicy{MaximumInterval: recheck})
			future := workflow.ExecuteActivity(patient, act.Notify, activities.Delivery{Project: p.State.Project, Notice: notice})
			p.chores = append(p.chores, chore{notice.Key, future, func(workflow.Future) state.Event {
				return state.Event{Delivered: notice.Key}
			}})
		}
	}
	if order := p.State.Rollback; order != nil && !p.doing(choreRollback) {
		future := workflow.ExecuteActivity(working(ctx), act.RollBack, activities.Undo{
			Project: p.State.Project, Merges: order.Merges, At: order.At,
		})
		p.chores = append(p.chores, chore{choreRollback, future, func(f workflow.Future) state.Event {
			var undone state.Undone
			if err := f.Get(ctx, &undone); err != nil {
				undone.Summary = "Nothing was reverted: " + activities.Why(err)
			}
			return state.Event{Undone: &undone}
		}})
	}
}

func (p *project) doing(name string) bool {
	for _, c := range p.chores {
		if c.name == name {
			return true
		}
	}
	return false
}

// finishChores applies the results of the chores that have ended.
func (p *project) finishChores(ctx workflow.Context) {
	var left []chore
	for _, c := range p.chores {
		if c.future.IsReady() {
			p.apply(ctx, c.done(c.future))
		} else {
			left = append(left, c)
		}
	}
	p.chores = left
}
