package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// CycleGrant names the grant from which a cycle's model skills are paid.
func CycleGrant(cycle int) string { return fmt.Sprintf("cycle-%d", cycle) }

func (p project) beginCycle() {
	p.Running = &state.Running{Number: p.CycleCount + 1, StartedAt: p.now}
	p.grant(CycleGrant(p.Running.Number), p.Policy.CycleCap)
}

// orient forgets what no domain in play will ever update, and takes a checkpoint.
func (p project) orient(o state.Oriented) {
	gone := func(domain string) bool { return !slices.Contains(o.Domains, domain) }
	maps.DeleteFunc(p.Domains, func(name string, _ state.Domain) bool { //workflowcheck:ignore order does not matter
		return name != state.Implementation && !slices.Contains(o.Configured, name)
	})
	for _, name := range o.Domains {
		p.updateDomain(name, func(*state.Domain) {})
	}
	p.Alerts = slices.DeleteFunc(p.Alerts, func(a state.Raised) bool { return gone(a.Domain) })
	p.resolveCascades(gone)
	for _, memo := range o.Memos {
		p.Memos = push(p.Memos, memo, maxMemos)
		p.Learned = push(p.Learned, memo.Message, keptLines)
	}
	for _, id := range o.Lost {
		p.lose(id)
	}
	if p.Policy.Checkpoints && p.Running != nil {
		p.checkpoint(o.Head)
	}
}

func (p project) endCycle(d state.Decision) {
	running := p.Running
	if running == nil {
		return
	}
	d.Cycle, d.StartedAt, d.EndedAt, d.Level = running.Number, running.StartedAt, p.now, p.Policy.Level
	d.Reason = plain.Line(d.Reason, detailBytes)
	if d.Cost < 0 {
		d.Cost, _ = Granted(p.State, CycleGrant(d.Cycle))
	}
	p.settle(CycleGrant(d.Cycle), d.Cost)
	p.Running, p.CycleCount, p.LastCycle = nil, d.Cycle, p.now
	if d.Domain != "" && d.Result != state.Halted && d.Result != state.Interrupted {
		p.countWin(d.Choice)
	}
	d.Did, d.Changes = running.Did, running.Changes
	d.Learned, p.Learned = append(p.Learned, d.Learned...), nil
	p.tripBreakers(&d, running)
	d.TotalSpent, d.Confidence = p.Totals.Spent, p.Confidences()
	p.Log = push(p.Log, d, keptDecisions)
}

// CostUnknown, as a Decision's Cost, books the cycle's whole grant.
const CostUnknown = -1

func (p project) countWin(c state.Choice) {
	again := len(p.Picks) > 0 && p.Picks[len(p.Picks)-1] == c.Domain
	driven := slices.ContainsFunc(c.Scores, func(s state.Score) bool { return s.Domain == c.Domain && s.Alert > 0 })
	p.Picks = push(p.Picks, c.Domain, maxPicks)
	p.updateDomain(c.Domain, func(d *state.Domain) {
		d.LastRun = p.now
		d.Runs++
		if !again || !driven {
			d.AlertWins = 0
		}
		if driven {
			d.AlertWins++
		}
		if d.AlertWins >= p.Policy.MaxAlertWins && worstAlert(p.State, c.Domain) == state.Warning {
			d.Acknowledged = true
		}
	})
	if c.Backlog && c.Domain != state.Implementation {
		p.Passed++
	} else {
		p.Passed = 0
	}
}
