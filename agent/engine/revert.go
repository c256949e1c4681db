package engine

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

var (
	commitID = regexp.MustCompile(`^[0-9a-f]{40}$`)
	changeID = regexp.MustCompile(`^[0-9a-f]{8}$`)
)

// requestRevert starts the change that undoes one of our merges. It needs no cycle, model or checkpoint.
func (p update) requestRevert(r state.RevertRequest) {
	merge := state.Find(p.Merges, func(m state.Merge) bool { return m.Change == r.ID })
	//workflowcheck:ignore matching is deterministic
	if merge == nil && commitID.MatchString(r.Commit) && changeID.MatchString(r.ID) {
		merge = &state.Merge{Change: r.ID, Title: r.Title, Commit: r.Commit}
	}
	open := p.OpenChanges()
	proposed := slices.IndexFunc(open, func(c *state.TrackedChange) bool { return c.Action.Undoes == r.ID })
	switch c := p.Change(r.ID); {
	case merge == nil:
		p.refuse(r.ID, "%q is no change that was merged: `ooda log --since 30d` lists those", r.ID)
	case merge.Reverted:
		p.refuse(r.ID, "change %s has been reverted already", r.ID)
	case c != nil && c.Open():
		p.refuse(r.ID, "change %s is still %s: try again once it has ended", r.ID, c.Stage)
	case proposed >= 0:
		p.note(r.ID, "change %s is its revert already", open[proposed].ID)
	case len(open) >= maxOpenChanges:
		p.refuse(r.ID, "%d changes are open: reject one first", len(open))
	default:
		p.ActionCount++
		action := state.Action{
			ID: fmt.Sprint("a", p.ActionCount), Title: plain.JSONLine(`Revert "`+merge.Title+`"`, TitleBytes), Domain: state.Implementation, RICE: taskRICE,
			QueuedAt: p.now, Asked: true, AnsweredBy: answerer(r.By),
			Origin: state.Origin{Source: "revert:" + r.ID, Reverts: merge.Commit, Undoes: r.ID},
		}
		p.Actions = append(p.Actions, action)
		id := Digest(merge.Commit, fmt.Sprint(p.Serial, p.now.UnixNano()))[:8]
		p.startChange(state.Change{ID: id, Skill: DevCycle}, p.Action(action.ID))
		p.note(r.ID, "change %s reverts change %s, and will ask for your approval", id, r.ID)
	}
	p.replyTo(r.Request)
}
