package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
)

// checkpoint is taken as a cycle begins, since a change may merge while it runs.
func (p update) checkpoint() {
	if !p.Policy.Checkpoints {
		p.Checkpoints = nil
		return
	}
	taken := state.Checkpoint{Cycle: p.Running.Number, Confidence: p.Confidences()}
	if n := len(p.Checkpoints); n > 0 && !p.acted(p.Checkpoints[n-1].Cycle) {
		taken.Idle, p.Checkpoints = taken.Cycle-firstCycle(p.Checkpoints[n-1]), p.Checkpoints[:n-1]
	}
	for _, a := range p.Actions {
		if a.Open() {
			taken.Queue = append(taken.Queue, a.ID)
		}
	}
	p.Checkpoints = push(p.Checkpoints, taken, keptCheckpoints+1) // the newest may yet turn out idle
}

// acted reports whether a cycle started a change or saw a merge. One that did neither uses up no checkpoint.
func (p update) acted(cycle int) bool {
	return slices.ContainsFunc(p.Changes, func(c state.TrackedChange) bool { return c.Cycle == cycle }) ||
		slices.ContainsFunc(p.Merges, func(m state.Merge) bool { return m.Cycle == cycle })
}

// rememberMerge gives up any checkpoint that a rollback could no longer reach whole.
func (p update) rememberMerge(m state.Merge) {
	if len(p.Merges) >= keptMerges {
		forgotten := p.Merges[len(p.Merges)-keptMerges]
		p.Checkpoints = slices.DeleteFunc(p.Checkpoints, func(c state.Checkpoint) bool { return c.Cycle <= forgotten.Cycle })
	}
	p.Merges = push(p.Merges, m, keptMerges)
}

func firstCycle(c state.Checkpoint) int { return c.Cycle - c.Idle }

// checkpointOf returns a cycle's checkpoint. For one that did not act, the next stands in.
func checkpointOf(s *state.State, cycle int) *state.Checkpoint {
	if len(s.Checkpoints) == 0 || cycle < firstCycle(s.Checkpoints[0]) {
		return nil
	}
	return state.Find(s.Checkpoints, func(c state.Checkpoint) bool { return c.Cycle >= cycle })
}

// PlanRollback returns the merges, newest first, that a rollback to before a cycle would revert.
func PlanRollback(s *state.State, cycle int) ([]state.Merge, error) {
	if len(s.Checkpoints) == 0 {
		return nil, errors.New("there is no checkpoint: set safety.enable_rollback to true, and each cycle will take one")
	}
	if checkpointOf(s, cycle) == nil {
		return nil, fmt.Errorf("cycle %d has no checkpoint: those of cycles %d to %d are kept, and `ooda revert ID` undoes any one change",
			cycle, firstCycle(s.Checkpoints[0]), s.Checkpoints[len(s.Checkpoints)-1].Cycle)
	}
	merges := slices.DeleteFunc(slices.Clone(s.Merges), func(m state.Merge) bool { return m.Cycle < cycle || m.Reverted })
	slices.Reverse(merges)
	return merges, nil
}

func (p update) orderRollback(cycle int) {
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

func (p update) rolledBack(u state.RevertResult) {
	order := p.Rollback
	p.Rollback = nil
	if order == nil {
		return
	}
	if !u.Landed {
		p.refuse("rollback", "%s. Then run `ooda rollback %d` again, to restore the state.", strings.TrimSuffix(u.Summary, "."), order.Cycle)
		return
	}
	for _, m := range order.Merges {
		p.markReverted(m)
	}
	p.restore(order.Cycle)
	p.note("rollback", "%s Confidence and the queue are as before cycle %d.", u.Summary, order.Cycle)
}

func (p update) markReverted(m state.Merge) {
	p.seeHead("", p.now)
	change := m.Change
	known := state.Find(p.Merges, func(known state.Merge) bool { return known.Change == change })
	if known != nil {
		m, known.Reverted = *known, true
	}
	if !m.Reverted {
		p.Totals.Reverted++
		p.bar(p.revertedAction(m))
		if c := p.Change(change); c == nil || c.Outcome != state.Reverted { // or its own end says so
			p.record(state.ChangeStatus{ID: change, Title: m.Title, Status: string(state.Reverted), Commit: m.Commit}.Entry(p.now))
		}
	}
	if c := p.Change(change); c != nil && !c.Open() {
		c.Outcome = state.Reverted
		if a := p.Action(c.Action.ID); a != nil && a.Status == state.Completed {
			a.Status = state.GivenUp // so that a person may ask for it again
		}
	}
}

func (p update) revertedAction(m state.Merge) state.Action {
	if c := p.Change(m.Change); c != nil {
		return c.Action
	}
	return state.Action{Title: m.Title, Skill: m.Skill, Origin: state.Origin{Source: m.Source, Approved: true}}
}

// restore goes back to a cycle's checkpoint, if it has one. It never raises
// confidence, drops what a person asked for, or requeues finished work.
func (p update) restore(cycle int) {
	c := checkpointOf(p.State, cycle)
	if c == nil {
		return
	}
	//workflowcheck:ignore order does not matter
	for name, d := range p.Domains {
		then, known := c.Confidence[name]
		if !known {
			then = p.Policy.Confidence.Initial
		}
		d.Confidence = min(d.Confidence, then)
		p.Domains[name] = d
	}
	p.Actions = slices.DeleteFunc(p.Actions, func(a state.Action) bool {
		return a.Status == state.Pending && !a.Wanted() && !slices.Contains(c.Queue, a.ID)
	})
	for i, a := range p.Actions {
		fp := actionFingerprint(a)
		if a.Status == state.Withdrawn && slices.Contains(c.Queue, a.ID) && p.openAction(fp) == nil && !p.barred(fp, a.Approved) {
			p.Actions[i].Status, p.Actions[i].Asked = state.Pending, a.Asked && p.noRoomFor(a) == ""
		}
	}
	p.trimQueue()
}
