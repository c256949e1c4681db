package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// EditSource starts the source of a patch that a skill made.
const EditSource = "patch:"

// proposeEdit makes a change of a skill's patch, unless that diff was merged or
// rejected. One that needs a person's approval to start waits in the queue.
func (p update) proposeEdit(r state.Reported) {
	title, source := plain.JSONLine(r.Edit.Title, TitleBytes), r.Edit.Source
	action := state.Action{Title: title, Domain: r.Domain, Skill: r.Skill, Origin: state.Origin{Source: source}}
	switch {
	case slices.ContainsFunc(p.OpenChanges(), func(c *state.TrackedChange) bool { return (c.Scripted || c.Adaptable) && c.Skill == r.Skill }):
		p.did("%s has a change open already", r.Skill)
		return
	case p.barred(actionFingerprint(action), false) || p.mergedMeanwhile(source, title):
		p.did("%s made a diff that has had its answer", r.Skill)
		p.withdrawEdit(r)
		return
	}
	// A diff that was merged can be made again only if someone has undone it.
	action.Held = slices.ContainsFunc(p.Merges, func(m state.Merge) bool { return m.Source == source && !m.Reverted })
	queued := p.queuedEdit(r)
	if queued != nil { // an approval applies to the skill's next diff, which still passes every later gate
		queued.Title, queued.Origin = title, action.Origin
		action = *queued
	}
	if refusal := p.refusal(action); refusal != "" {
		p.did("the diff of %s waits: %s", r.Skill, refusal)
		if queued == nil && p.refusal(state.Action{Asked: true, Origin: action.Origin}) == "" {
			p.offer(action)
		}
		return
	}
	if queued == nil {
		p.ActionCount++
		action.ID, action.QueuedAt = fmt.Sprintf("a%d", p.ActionCount), p.now
		p.Actions = append(p.Actions, action)
	}
	p.startChange(state.Change{
		ID: r.Edit.Change, Skill: r.Skill, Cycle: p.Running.Number, Scripted: true, Trusted: r.Edit.Trusted, Work: r.Edit.Work,
	}, p.Action(action.ID))
}

// awaitsItsSkill reports whether an action is a skill's own diff, which no model writes.
func awaitsItsSkill(a state.Action) bool { return strings.HasPrefix(a.Source, EditSource) }

// diffDue reports whether a domain is to run before its interval is over, since only its skill can make the diff that a person has approved.
func diffDue(s *state.State, domain string, now time.Time) bool {
	return s.Domain(domain).Asked && slices.ContainsFunc(workable(s, now), func(a state.Action) bool { return a.Domain == domain && awaitsItsSkill(a) })
}

func (p update) queuedEdit(r state.Reported) *state.Action {
	return state.Find(p.Actions, func(a state.Action) bool { return a.Status == state.Pending && a.Skill == r.Skill && awaitsItsSkill(a) })
}

func (p update) withdrawEdit(r state.Reported) {
	if queued := p.queuedEdit(r); queued != nil {
		queued.Status = state.Withdrawn
		p.trimQueue()
	}
}
