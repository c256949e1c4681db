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

func (p update) beginCycle() {
	p.Running = &state.RunningCycle{Number: p.CycleCount + 1, StartedAt: p.now}
	p.grant(CycleGrant(p.Running.Number), p.Policy.CycleCap)
	p.checkpoint()
}

// orient forgets what no domain in play will ever update.
func (p update) orient(o state.Oriented) {
	gone := func(domain string) bool { return !slices.Contains(o.Domains, domain) }
	for _, name := range o.Domains {
		p.updateDomain(name, func(*state.Domain) {})
	}
	p.forgetDomains(o.Configured)
	p.seeHeadInCycle(o.Head)
	p.Branch.Unwatched, p.Branch.Unreadable, p.Branch.Drift, p.NoAuthor = o.Unwatched, o.Unreadable, o.Drift, o.NoAuthor
	p.Failing = slices.DeleteFunc(p.Failing, func(f state.FailingSkill) bool { return gone(f.Domain) })
	p.Alerts = slices.DeleteFunc(p.Alerts, func(a state.ActiveAlert) bool { return gone(a.Domain) })
	p.resolveCascades(gone)
	for _, memo := range o.Memos {
		p.Memos = lastFitting(append(p.Memos, memo), memoLimit)
		p.learn(memo.Message)
	}
	if n := len(p.Checkpoints); n > 0 && p.Running != nil && p.Checkpoints[n-1].Cycle == p.Running.Number {
		p.Checkpoints[n-1].Head = o.Head
	}
}

// forgetDomains drops the domains that have left the config. One that was
// imported may not have come into it yet, and stays while there is room.
func (p update) forgetDomains(configured []string) {
	spare := maxDomains - len(configured)
	//workflowcheck:ignore the keys are sorted
	for _, name := range slices.Sorted(maps.Keys(p.Domains)) {
		switch {
		case name == state.Implementation || slices.Contains(configured, name):
			p.updateDomain(name, func(d *state.Domain) { d.Imported = false })
		case p.Domains[name].Imported && spare > 0:
			spare--
		default:
			delete(p.Domains, name)
		}
	}
}

func (p update) endCycle(d state.Decision) {
	running := p.Running
	if running == nil {
		return
	}
	d.Cycle, d.StartedAt, d.EndedAt, d.Level = running.Number, running.StartedAt, p.now, p.Policy.Level
	d.Reason = plain.JSONLine(d.Reason, DetailBytes)
	if d.Cost < 0 {
		d.Cost, _ = Granted(p.State, CycleGrant(d.Cycle))
	}
	p.settle(CycleGrant(d.Cycle), d.Cost)
	p.Running, p.CycleCount, p.LastCycle = nil, d.Cycle, p.now
	switch {
	case d.Result == state.Halted || d.Result == state.Interrupted:
	case d.Domain == "":
		p.Streak = 0
	default:
		p.countWin(d)
		p.clearOrphans(d)
	}
	p.explainUntested(d)
	p.countFailures(d)
	d.Main = new(MainOf(p.State))
	d.Did, d.Changes = running.Did, running.Changes
	d.Learned, p.Learned = slices.Concat(p.Learned, lines(d.Learned, keptLines, DetailBytes/2)), nil
	p.tripBreakers(&d, running)
	d.TotalSpent, d.Confidence = p.Totals.Spent, p.Confidences()
	d = trimDecision(d)
	p.Log = lastFitting(append(p.Log, d), logLimit)
	p.record(d.Entry())
}

// CostUnknown is the Cost of a Decision that books the cycle's whole grant.
const CostUnknown = -1

// clearOrphans drops the alerts of skills that the winner no longer runs, which nothing else would clear.
func (p update) clearOrphans(d state.Decision) {
	p.Alerts = slices.DeleteFunc(p.Alerts, func(a state.ActiveAlert) bool {
		return d.Result == state.Succeeded && a.Domain == d.Domain &&
			!slices.ContainsFunc(d.Runs, func(r state.Run) bool { return r.Skill == a.Skill })
	})
}

// streak returns how many cycles in a row a domain has won, up to the last.
func streak(s *state.State, domain string) int {
	if len(s.Picks) == 0 || s.Picks[len(s.Picks)-1] != domain {
		return 0
	}
	return s.Streak
}

func (p update) countWin(win state.Decision) {
	before := streak(p.State, win.Domain)
	driven := slices.ContainsFunc(win.Scores, func(s state.Score) bool { return s.Domain == win.Domain && s.Alert > 0 })
	p.Picks, p.Streak = push(p.Picks, win.Domain, MaxPicks), before+1
	p.updateDomain(win.Domain, func(d *state.Domain) {
		d.LastRun, d.Missed, d.Overtaken = p.now, win.Result == state.Skipped, false
		d.Asked = d.Asked && d.Missed
		d.Runs++
		if before == 0 || !driven {
			d.AlertWins = 0
		}
		if driven {
			d.AlertWins++
		}
		if d.AlertWins >= p.Policy.MaxAlertWins && worstAlert(p.State, win.Domain) == state.Warning {
			d.Acknowledged = true
		}
	})
	if win.Backlog && win.Domain != state.Implementation {
		p.Passed++
	} else {
		p.Passed = 0
	}
}
