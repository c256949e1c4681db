package engine

import (
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// markProgress records that something new happened, which ends a run of quiet cycles.
func (p update) markProgress() {
	p.Quiet = 0
	if p.Running != nil {
		p.Running.Novel = true
	}
}

// tripBreakers counts a cycle's result, and halts an agent that is harmful or useless.
func (p update) tripBreakers(d *state.Decision, running *state.RunningCycle) {
	switch d.Result {
	case state.Errored, state.TimedOut:
		if p.Failures++; p.Failures >= p.Policy.MaxFailures {
			p.halt(fmt.Sprintf("%d skill errors in a row. Mend the cause, then run `ooda resume`. The last: %s", p.Failures, d.Reason))
		}
	case state.Succeeded:
		p.Failures = 0
	case state.Idle:
	default:
		return // an outage or a halt says nothing about the repository
	}
	if running.Novel || len(running.Changes) > 0 {
		return // a change that has just started gets its chance to be proposed
	}
	p.Quiet++
	limits := p.Policy.Saturation
	if p.Quiet == limits.WarnThreshold {
		message := fmt.Sprintf("Observation saturation detected: %d cycles in a row found nothing new", p.Quiet)
		p.Memos = lastFitting(append(p.Memos, state.Memo{Type: "saturation", Message: message, Cycle: d.Cycle}), memoLimit)
		d.Learned = append(d.Learned, message)
	}
	p.haltIfQuiet()
}

// haltIfQuiet waits for a search, which may be about to find something new.
func (p update) haltIfQuiet() {
	if limits := p.Policy.Saturation; limits.AutoHalt && p.Quiet >= limits.HaltThreshold && p.Search == nil {
		p.halt(fmt.Sprintf("%d cycles in a row found nothing new. %s", p.Quiet, quietHaltAdvice))
	}
}

const quietHaltAdvice = "Run `ooda resume` (or delete agent/safety/HALT) to go on, " +
	"or set saturation.auto_halt to false to keep watching a quiet repository."

func saturated(s *state.State) bool { return s.Quiet >= s.Policy.Saturation.BoostThreshold }

// countFailures follows each skill's runs. A link further down a chain may be skipped by design, as dev-cycle is below level 3.
func (p update) countFailures(d state.Decision) {
	runs := d.Runs
	if d.Result == state.TimedOut && len(runs) == 0 && d.Skill != "" {
		runs = []state.Run{{Skill: d.Skill, Domain: d.Domain, Result: state.Errored, Summary: d.Reason}}
	}
	for i, run := range runs {
		same := func(f state.FailingSkill) bool { return f.Skill == run.Skill && f.Domain == run.Domain }
		switch {
		case run.Result == state.Succeeded:
			p.Failing = slices.DeleteFunc(p.Failing, same)
		case run.Result == state.Errored, run.Result == state.Skipped && i == 0:
			if !slices.ContainsFunc(p.Failing, same) {
				p.Failing = append(p.Failing, state.FailingSkill{Skill: run.Skill, Domain: run.Domain, Since: p.now})
			}
			f := state.Find(p.Failing, same)
			f.Runs, f.Why, f.Outage = f.Runs+1, plain.JSONLine(run.Summary, DetailBytes/2), run.Outage
			p.Failing = firstFitting(p.Failing, failingLimit)
		}
	}
	if d.Result == state.Succeeded { // a link that is no longer run will never succeed
		p.Failing = slices.DeleteFunc(p.Failing, func(f state.FailingSkill) bool { return f.Domain == d.Domain })
	}
}
