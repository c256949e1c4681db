package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/state"
)

func (p project) checkpoint(head string) {
	// What a person asked for is never dropped by a restore, so it needs no copy.
	queue := slices.DeleteFunc(pending(p.State, p.now), func(a state.Action) bool { return a.Asked })
	p.Checkpoints = push(p.Checkpoints, state.Checkpoint{
		Cycle: p.Running.Number, Head: head, Confidence: p.Confidences(), Queue: queue,
	}, keptCheckpoints)
}

func checkpointOf(s *state.State, cycle int) (state.Checkpoint, bool) {
	if at := slices.IndexFunc(s.Checkpoints, func(c state.Checkpoint) bool { return c.Cycle == cycle }); at >= 0 {
		return s.Checkpoints[at], true
	}
	return state.Checkpoint{}, false
}

// PlanRollback returns the merges, newest first, that a rollback to before a cycle would revert.
func PlanRollback(s *state.State, cycle int) ([]state.Merge, error) {
	if len(s.Checkpoints) == 0 {
		return nil, errors.New("there is no checkpoint: set safety.enable_rollback to true, and each cycle will take one")
	}
	if _, ok := checkpointOf(s, cycle); !ok {
		return nil, fmt.Errorf("cycle %d has no checkpoint: those of cycles %d to %d are kept",
			cycle, s.Checkpoints[0].Cycle, s.Checkpoints[len(s.Checkpoints)-1].Cycle)
	}
	merges := slices.DeleteFunc(slices.Clone(s.Merges), func(m state.Merge) bool { return m.Cycle < cycle || m.Reverted })
	slices.Reverse(merges)
	return merges, nil
}

func (p project) orderRollback(cycle int) {
	merges, err := PlanRollback(p.State, cycle)
	switch {
	case p.Rollback != nil:
		p.refuse("rollback", "a rollback to before cycle %d is under way", p.Rollback.Cycle)
	case err != nil:
		p.refuse("rollback", "%v", err)
	default:
		p.Rollback = &state.Rollback{Cycle: cycle, At: p.now, Merges: merges}
		p.halt(fmt.Sprintf("rollback to before cycle %d. Look the repository over, then run `ooda resume`", cycle))
	}
}

func (p project) rolledBack(u state.Undone) {
	order := p.Rollback
	p.Rollback = nil
	if order == nil {
		return
	}
	if !u.Landed {
		p.refuse("rollback", "%s", u.Summary)
		return
	}
	for _, m := range order.Merges {
		p.markReverted(m.Change)
	}
	if checkpoint, ok := checkpointOf(p.State, order.Cycle); ok {
		p.restore(checkpoint)
	}
	p.note("rollback", "%s Confidence and the queue are as before cycle %d.", u.Summary, order.Cycle)
}

func (p project) markReverted(change string) {
	for i, m := range p.Merges {
		if m.Change == change && !m.Reverted {
			p.Merges[i].Reverted = true
			p.Totals.Reverted++
			p.bar(p.revertedAction(m))
		}
	}
	if c := p.Change(change); c != nil && !c.Open() {
		c.Outcome = state.Reverted
	}
}

func (p project) revertedAction(m state.Merge) state.Action {
	if c := p.Change(m.Change); c != nil {
		return c.Action
	}
	return state.Action{Title: m.Title, Origin: state.Origin{Source: m.Source, Approved: true}}
}

// restoreBefore goes back to the last checkpoint before a change's merge.
func (p project) restoreBefore(c state.Change) {
	at := slices.IndexFunc(p.Merges, func(m state.Merge) bool { return m.Change == c.ID })
	if at < 0 {
		return
	}
	if checkpoint, ok := checkpointOf(p.State, p.Merges[at].Cycle); ok {
		p.restore(checkpoint)
	}
}

// restore never raises confidence, drops what a person asked for, or requeues finished work.
func (p project) restore(c state.Checkpoint) {
	for name, d := range p.Domains { //workflowcheck:ignore order does not matter
		then, known := c.Confidence[name]
		if !known {
			then = p.Policy.Confidence.Initial
		}
		d.Confidence = min(d.Confidence, then)
		p.Domains[name] = d
	}
	p.Actions = slices.DeleteFunc(p.Actions, func(a state.Action) bool {
		return a.Status == state.Pending && !a.Wanted() &&
			!slices.ContainsFunc(c.Queue, func(then state.Action) bool { return then.ID == a.ID })
	})
	for _, a := range c.Queue {
		if mark := actionPrint(a); p.openAction(mark) == nil && !p.barred(mark, false) {
			p.Actions = append(slices.DeleteFunc(p.Actions, func(now state.Action) bool { return now.ID == a.ID }), a)
		}
	}
	p.trimQueue()
}
