// Package engine is the agent's rules, as pure functions of state, config and
// time. Apply is the only way in which a state changes.
package engine

import (
	"time"

	"github.com/ooda/ooda/agent/state"
)

// update is a state at the moment of an event.
type update struct {
	*state.State
	now time.Time
}

// Apply changes s by one event, and then hands out whatever that has
// made possible: the writer's turn, money, and orders for open changes. An
// event with only a time set does just the latter.
func Apply(s *state.State, e state.Event) {
	p := update{s, e.At}
	p.followClock()
	p.rollOverDay()
	wasHalted := p.Halt.On()
	p.dispatch(e)
	p.recordHalt(wasHalted)
	p.trackUnknown()
	p.updateOrders()
	p.tellOfIncident()
	p.tellOfNeeds()
	p.sendDigest()
	p.redeliverWhenDue()
}

func (p update) dispatch(e state.Event) {
	switch {
	case e.Folder != nil:
		p.applyFolder(*e.Folder)
	case e.Woken:
		p.wake()
	case e.Written:
		p.Halt.Pending, p.Halt.File = false, true
	case e.Lifted != nil:
		p.lifted(*e.Lifted)
	case e.Began:
		p.beginCycle()
	case e.Oriented != nil:
		p.orient(*e.Oriented)
	case e.Reported != nil:
		p.report(*e.Reported)
	case e.Requested != nil:
		p.requestChange(*e.Requested)
	case e.Ended != nil:
		p.endCycle(*e.Ended)
	case e.Launched != "":
		p.launched(e.Launched)
	case e.Progress != nil:
		p.progress(*e.Progress)
	case e.Lost != "":
		p.lose(e.Lost)
	case e.Searched != nil:
		p.searched(*e.Searched)
	case e.Halt != nil:
		p.halt(*e.Halt)
	case e.Resume:
		p.resume()
	case e.Answer != nil:
		p.answer(*e.Answer)
	case e.Revise != nil:
		p.revise(*e.Revise)
	case e.Task != nil:
		p.task(*e.Task)
	case e.Cascade != nil:
		p.operatorCascade(*e.Cascade)
	case e.Rollback != nil:
		p.orderRollback(*e.Rollback)
	case e.Revert != nil:
		p.requestRevert(*e.Revert)
	case e.Undone != nil:
		p.rolledBack(*e.Undone)
	case e.Recheck != nil:
		p.requestRecheck(*e.Recheck)
	case e.Rechecked != nil:
		p.rechecked(*e.Rechecked)
	case e.Delivered != nil:
		p.delivered(*e.Delivered)
	}
}

func (p update) updateDomain(name string, change func(*state.Domain)) {
	if p.Domains == nil {
		p.Domains = map[string]state.Domain{}
	}
	d := p.Domain(name)
	change(&d)
	p.Domains[name] = d
}
