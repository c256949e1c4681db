package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// moveConfidence is the only place where confidence moves, a restore aside.
func (p update) moveConfidence(c state.Change, by units.Confidence, outcome state.Outcome) {
	if c.Action.Undoes != "" { // no domain raised it
		return
	}
	p.updateDomain(c.Action.Domain, func(d *state.Domain) {
		before := d.Confidence
		d.Confidence = min(max(before+by, units.LeastConfidence), units.Certain)
		if d.Confidence != before {
			p.markProgress()
			p.learn(fmt.Sprintf("change %s was %s: confidence in %s %s → %s", c.ID, outcome, c.Action.Domain, before, d.Confidence))
		}
	})
}

func (p update) merged(c state.Change) {
	cycle := p.CycleCount
	if p.Running != nil {
		cycle = p.Running.Number
	}
	p.Totals.Merged++
	if c.Action.Undoes != "" {
		p.markReverted(state.Merge{Change: c.Action.Undoes, Commit: c.Action.Reverts, Title: strings.TrimSuffix(strings.TrimPrefix(c.Action.Title, `Revert "`), `"`)})
	}
	p.seeHead(c.Commit, p.now)
	title := c.Title()
	if c.Action.Source == "" { // then the work is known by its title
		title = c.Action.Title
	}
	p.rememberMerge(state.Merge{
		Change: c.ID, Title: title, Source: c.Action.Source, Skill: c.Action.Skill, Commit: c.Commit, Cycle: cycle, At: p.now,
		Base: c.Pushed.Base, Patch: c.Pushed.Patch,
	})
	p.moveConfidence(c, p.Policy.Confidence.MergeBoost, state.Merged)
	if c.Action.Skill == UpdateDeps && worstAlert(p.State, c.Action.Domain) == state.Warning {
		p.updateDomain(c.Action.Domain, func(d *state.Domain) { d.Overtaken = true })
	}
	mends := p.Incident != nil && c.Action.MendsTests
	if mends {
		p.Incident.Remedy, p.Search = c.Remedy(), nil
	}
	if !mends || !c.AutoMerge {
		p.announceChange("Merged: ", c)
	}
}

// ended sets the status of a finished change's action.
func (p update) ended(c state.Change) {
	action := p.Action(c.Action.ID)
	if action == nil {
		action = &c.Action
	}
	if p.Incident != nil && c.Action.MendsTests {
		p.Incident.Tries++
	}
	if c.Commit == "" && c.Cursor.Turn > 0 {
		action.LastChange = c.ID
	}
	switch c.Outcome {
	case state.Merged:
		action.Status = state.Completed
		if action.Skill != "" && !action.MendsTests && !c.Scripted && !c.Adaptable {
			p.bar(*action) // an issue or a comment may outlive its fix; red tests and diffs do not
		}
	case state.Superseded:
		action.Status = state.Withdrawn
		if action.Reverts != "" && c.Work.Patch == "" {
			p.bar(*action) // there is nothing to undo, and the same report would ask again
		}
	case state.Rejected:
		action.Status = state.Dropped
		p.Totals.Rejected++
		p.bar(*action)
		p.rememberRejection(*action, c.Reason)
		p.moveConfidence(c, -p.Policy.Confidence.RejectPenalty, state.Rejected)
	case state.Failed:
		action.Status = state.Pending
		if action.Attempts++; action.Attempts >= maxAttempts || c.Scripted || c.Adaptable {
			action.Status = state.GivenUp
			p.bar(*action)
		}
	case state.Abandoned, state.Reverted:
		action.Status = state.GivenUp
		p.bar(*action)
	}
	switch {
	case c.Alarm != "":
		p.afterAlarm(c)
	case action.Status == state.GivenUp:
		p.send(state.Notice{Title: "Abandoned: " + c.Title(), Body: sentence(plain.JSONLine(c.Reason, DetailBytes)) + retryStep(c), URL: c.URL, Page: state.ChangePage(c.ID)})
	case c.Outcome == state.Superseded && !c.PushedAt.IsZero():
		p.notifyOf(c, "No longer needed: "+c.Title(), c.Reason)
	}
	p.record(p.Change(c.ID).Status().Entry(p.now))
	p.trimQueue()
	p.retireChange(c.ID)
}

// retireChange keeps of an ended change what people are shown, and forgets those that ended longest ago.
func (p update) retireChange(id string) {
	c := p.Change(id)
	c.LastWait, c.Tried = state.Wait{}, ""
	c.AnsweredFeedback, c.Healthy, c.Approved, c.Consent, c.Refusal = nil, nil, nil, state.Consent{}, state.Refusal{}
	ended := slices.DeleteFunc(slices.Clone(p.Changes), func(t state.TrackedChange) bool { return t.Open() || t.ID == id })
	slices.SortStableFunc(ended, func(a, b state.TrackedChange) int { return a.MovedAt.Compare(b.MovedAt) })
	kept := lastFitting(append(ended, *c), endedChangeLimit)
	p.Changes = slices.DeleteFunc(p.Changes, func(t state.TrackedChange) bool {
		return !t.Open() && !slices.ContainsFunc(kept, func(k state.TrackedChange) bool { return k.ID == t.ID })
	})
}

func (p update) afterAlarm(c state.Change) {
	p.bar(c.Action) // whoever reverts it, it must not come back
	if c.Outcome == state.Reverted {
		p.markReverted(state.Merge{Change: c.ID, Title: c.Action.Title, Commit: c.Commit})
		if merge := state.Find(p.Merges, func(m state.Merge) bool { return m.Change == c.ID }); merge != nil {
			p.restore(merge.Cycle)
		}
	}
	reason := fmt.Sprintf("change %s broke what was healthy: %s. %s", c.ID, c.Alarm, c.Reason)
	if c.Doubt != "" {
		reason = fmt.Sprintf("what was healthy before change %s is broken: %s. %s", c.ID, c.Alarm, c.Reason)
	}
	if p.Halt.On() { // whose reason stays
		p.notifyOf(c, "Broken after a merge", reason)
	}
	p.halt(reason)
}
