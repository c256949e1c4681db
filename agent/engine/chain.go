package engine

import (
	"slices"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/state"
)

// Chain returns the skills to run after one: its domain's chain if it came
// first, and the targets of the triggers that its report fires.
func Chain(cfg config.Config, domain string, skill contracts.Contract, fields contracts.Fields, depth int) []string {
	if depth >= cfg.Safety.MaxChainDepth {
		return nil
	}
	var next []string
	if depth == 0 {
		next = slices.Clone(cfg.Domains[domain].Chain)
	}
	for _, trigger := range skill.Triggers {
		if trigger.Fires(fields) {
			next = append(next, trigger.Target)
		}
	}
	return next
}

// DomainOf returns the domain for which a chained skill reports: the one in play
// whose primary skill it is, or else the one that called on it.
func DomainOf(cfg config.Config, inPlay []string, skill, caller string) string {
	if skill == DevCycle || cfg.Domains[caller].PrimarySkill == skill {
		return caller
	}
	for _, name := range inPlay {
		if cfg.Domains[name].PrimarySkill == skill {
			return name
		}
	}
	return caller
}

// CycleResult sums up a cycle's runs. An error anywhere is the cycle's; a skipped link further down is not.
func CycleResult(runs []state.Run) (result state.Result, reason string) {
	if len(runs) == 0 {
		return state.Idle, "no domain could run"
	}
	decisive := runs[max(slices.IndexFunc(runs, func(r state.Run) bool { return r.Result == state.Errored }), 0)]
	if decisive.Result == state.Succeeded {
		return decisive.Result, ""
	}
	return decisive.Result, decisive.Summary
}
