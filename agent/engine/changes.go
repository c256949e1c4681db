package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
)

func (p update) requestChange(r state.ChangeRequest) {
	candidates := slices.DeleteFunc(pending(p.State, p.now), func(a state.Action) bool {
		return awaitsItsSkill(a) || a.ID != r.Action && (r.Action != "" || a.Domain != r.Domain)
	})
	if s := p.Search; len(candidates) == 0 && s != nil && p.Running != nil && s.Cycle == p.Running.Number && len(p.Running.Changes) < p.Policy.MaxPerCycle {
		p.Deferred = &r
		return
	}
	if len(candidates) == 0 {
		p.did("%s found no action to work on", r.Skill)
		return
	}
	best := max(slices.IndexFunc(candidates, func(a state.Action) bool { return p.refusal(a) == "" }), 0)
	if refusal := p.refusal(candidates[best]); refusal != "" {
		p.did("%s waits: %s", candidates[best].ID, refusal)
		return
	}
	p.startChange(state.Change{ID: r.Change, Skill: r.Skill, Cycle: p.Running.Number}, p.Action(candidates[best].ID))
}

// refusal returns why the running cycle may not start a change for an action, or "".
func (p update) refusal(a state.Action) string {
	if p.Running == nil || p.Halt.On() {
		return "the project is halted"
	}
	if obstacle := WhyBlocked(p.State, a); obstacle != "" {
		return obstacle
	}
	if len(p.Running.Changes) >= p.Policy.MaxPerCycle {
		return "this cycle has started all the changes that it may (safety.max_prs_per_cycle)"
	}
	return ""
}

func (p update) startChange(c state.Change, a *state.Action) {
	a.Status = state.InProgress
	advance(&c, requested)
	c.Action, c.StartedAt = *a, p.now
	if a.Reverts != "" {
		c.Scripted, c.Trusted = true, !a.OffMain
	}
	c.Action.Task = "" // the first step reads it from the queue, which keeps every later payload small
	c.Branch = "auto/" + c.Skill + "/" + c.ID
	p.Changes = append(p.Changes, state.TrackedChange{Change: c})
	if p.Running != nil && p.Running.Number == c.Cycle {
		p.Running.Changes = append(p.Running.Changes, c.ID)
		p.did("started change %s for %s: %s", c.ID, a.ID, a.Title)
	}
}

func (p update) launched(id string) {
	if c := p.Change(id); c != nil {
		c.Started = true
	}
}

func stop(c *state.TrackedChange, outcome state.Outcome, why string) {
	if c.Orders.Stop == "" && c.Commit == "" {
		c.Orders.Stop, c.Orders.Why = outcome, why
		c.Orders.Serial++
	}
}

func (p update) supersede(action string) {
	if c := p.changeFor(action); c != nil {
		stop(c, state.Superseded, "its cause has gone")
	}
}

func (p update) wakeChanges() {
	for _, c := range p.OpenChanges() {
		c.Orders.Serial++
	}
}

// updateOrders tells each open change whether to hold, and gives the writer's
// turn, with money, to the oldest that asks for it.
func (p update) updateOrders() {
	open, alarmed := p.OpenChanges(), p.Alarmed()
	taken := false
	for _, c := range open {
		if hold := p.Halt.On() || alarmed != "" && alarmed != c.ID; hold != c.Orders.Hold {
			c.Orders.Hold = hold
			c.Orders.Serial++
		}
		_, holds := Granted(p.State, c.Turn.ID)
		taken = taken || holds
	}
	for _, c := range open {
		if taken || c.Turn.ID == "" || c.Orders.Hold {
			continue
		}
		if least := max(c.Turn.Least, 1); c.Turn.Paid && p.Affordable(least, p.now) < least {
			if why := overDailyLimit(p.State, c); why != "" {
				p.tellOfStop("The daily limit is too low", why)
			} else if p.Ledger.Settled+least > p.Policy.Cost.DailyLimit { // otherwise a running cycle may yet give enough back
				p.warnOfStop()
			}
			continue
		}
		c.Orders.Grant, c.Orders.Granted = c.Turn.ID, p.grant(c.Turn.ID, c.Turn.Want)
		c.Orders.Serial++
		taken = true
	}
}

// progress takes in a Change's report. Each thing that it brings about happens
// on the edge between two records, so a repeat brings about nothing.
func (p update) progress(next state.Change) {
	c := p.Change(next.ID)
	if c == nil || !c.Open() || next.Seq <= c.Seq {
		return
	}
	last := c.Change
	next = trimChange(next)
	c.Change = next
	if last.Turn.ID != "" && last.Turn.ID != next.Turn.ID {
		p.settle(last.Turn.ID, next.Spent-last.Turn.From)
	}
	if p.Incident != nil && next.Action.MendsTests {
		p.Incident.Cost += next.Spent - last.Spent
	}
	if last.PushedAt.IsZero() && !next.PushedAt.IsZero() {
		p.Totals.Proposed++
		p.markProgress()
	}
	p.announceProgress(last, next)
	if last.Commit == "" && next.Commit != "" {
		p.merged(next)
	}
	if !next.Open() {
		p.ended(next)
	}
}

// announceProgress tells of a proposal once: one that needs a person is announced by its question.
// A fix that can merge by itself is left to the message that ends its incident.
func (p update) announceProgress(last, next state.Change) {
	proposed := last.PushedAt.IsZero() && !next.PushedAt.IsZero()
	if next.Action.MendsTests { // the incident has its own messages
		proposed = !last.MergeQueued && next.MergeQueued && !next.AutoMerge // the forge wants a review
	}
	if proposed && len(next.Reasons) == 0 {
		p.notify("Proposed: "+next.Action.Title, costLine(next), next.URL)
	}
	if question := next.Approval; question.ID != "" && question.ID != last.Approval.ID {
		p.notify("Approval needed: "+next.Action.Title,
			fmt.Sprintf("Run `ooda approve %s` or reject it. %s %s", question.ID, costLine(next), question.Summary), next.URL)
	}
}

func costLine(c state.Change) string {
	parts := []string{"Change " + c.ID}
	if t := c.Proof.Tests; t != nil && t.Counted {
		parts = append(parts, fmt.Sprintf("%d tests passed, %d failed", t.Passed, t.Failed))
	}
	return strings.Join(append(parts, "cost "+c.Spent.String()), "; ") + "."
}

// lose ends a change whose workflow closed without a last report.
func (p update) lose(id string) {
	c := p.Change(id)
	if c == nil || !c.Open() {
		return
	}
	p.forfeit(c.Turn.ID)
	advance(&c.Change, workflowLost)
	c.Outcome, c.Reason = state.Failed, "its workflow was terminated or failed"
	if c.Commit != "" {
		c.Outcome = state.Merged
	}
	c.Turn, c.Approval, c.Wait = state.TurnRequest{}, state.Approval{}, state.Wait{}
	p.ended(c.Change)
}
