package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/plain"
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
	if a.NeedsNoModel() {
		c.Scripted, c.Trusted = true, !a.OffMain
	}
	if a.Update != "" {
		c.Scripted, c.Trusted, c.Adaptable = true, true, true
	}
	c.Action.Task = "" // the first step reads it from the queue, which keeps every later payload small
	c.Branch = "auto/" + c.Skill + "/" + c.ID
	p.Changes = append(p.Changes, state.TrackedChange{Change: c, MovedAt: p.now})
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

func (p update) stop(c *state.TrackedChange, outcome state.Outcome, why string) {
	if c.Orders.Stop == "" && c.Commit == "" {
		c.Orders.Stop, c.Orders.Why = outcome, why
		c.Orders.Serial++
		p.markMoved(c)
	}
}

// markMoved restarts the time after which a change counts as stuck.
func (p update) markMoved(c *state.TrackedChange) { c.MovedAt, c.LastWait = p.now, state.Wait{} }

func (p update) supersede(action string) {
	if c := p.changeFor(action); c != nil {
		p.stop(c, state.Superseded, "its cause has gone")
	}
}

// wake has all that was held up try again.
func (p update) wake() {
	p.WokeAt = p.now
	p.retryUndelivered()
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
			continue
		}
		c.Orders.Grant, c.Orders.Granted = c.Turn.ID, p.grant(c.Turn.ID, c.Turn.Want)
		c.Orders.Serial++
		taken = true
	}
	p.passMergeTurn(open)
}

// passMergeTurn lets one change at a time test the head and merge, so that each is tested on it once.
func (p update) passMergeTurn(open []*state.TrackedChange) {
	if slices.ContainsFunc(open, func(c *state.TrackedChange) bool { return c.MergeTurn != "" && c.Orders.MergeTurn == c.MergeTurn }) {
		return
	}
	watched := p.Watched()
	for _, c := range open {
		if c.MergeTurn != "" && !c.Orders.Hold && (watched == "" || watched == c.ID) {
			c.Orders.MergeTurn = c.MergeTurn
			c.Orders.Serial++
			return
		}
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
	if moved(last, next) || c.MovedAt.IsZero() {
		p.markMoved(c)
	}
	if w := next.Wait; w.For != "" && w.For != state.ForTurn && w.For != state.ForResume && next.Approval.ID == "" {
		c.LastWait = state.Wait{For: w.For, Why: plain.JSONLine(w.Why, DetailBytes)}
	}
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

// moved reports whether a change has got any further between two records, as against trying the same again.
func moved(last, next state.Change) bool {
	stage := func(c state.Change) state.Stage { // a busy default branch has a proposal tested again and again
		if c.Stage == state.Retesting {
			return state.Following
		}
		return c.Stage
	}
	return stage(last) != stage(next) || last.Cursor != next.Cursor || last.Approval.ID != next.Approval.ID || last.Deploy.SentAt.IsZero() != next.Deploy.SentAt.IsZero()
}

// announceProgress tells of a proposal once: one that needs a person is announced by its question.
// A fix that can merge by itself is left to the message that ends its incident.
func (p update) announceProgress(last, next state.Change) {
	proposed := last.PushedAt.IsZero() && !next.PushedAt.IsZero()
	if next.Action.MendsTests { // the incident has its own messages
		proposed = !last.MergeQueued && next.MergeQueued && !next.AutoMerge // the forge wants a review
	}
	if proposed && len(next.Reasons) == 0 {
		p.announceChange("Proposed: ", next)
	}
}

// announceChange tells of a change, in its author's words.
func (p update) announceChange(lead string, c state.Change) {
	p.send(state.Notice{Title: lead + c.Title(), Message: messageFile(c), Body: costLine(c), URL: c.URL, Page: state.ChangePage(c.ID)})
}

func messageFile(c state.Change) string {
	if c.Work.Message == "" {
		return ""
	}
	return "changes/" + c.ID + "/" + c.Work.Message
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
	if c.Commit != "" && c.AutoMerge && c.Alarm == "" {
		c.Doubt = "its workflow ended before its watch did"
	}
	c.Turn, c.Approval, c.Wait, c.MovedAt = state.TurnRequest{}, state.Approval{}, state.Wait{}, p.now
	p.ended(c.Change)
}
