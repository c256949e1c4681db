package engine

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
)

// StatusOf describes a project for its operator. No list in it is nil.
func StatusOf(s *state.State, now time.Time) state.Status {
	status := state.Status{
		Project: s.Project, Level: s.Policy.Level, Halted: s.Halt.On(), HaltReason: s.Halt.Reason, Problem: s.Problem, Unaccepted: s.Unaccepted,
		CycleCount: s.CycleCount, CycleRunning: s.Running != nil, NextCycleAt: s.NextCycleAt(now), QuietCycles: s.Quiet,
		SpentToday: s.Ledger.Spent(now), Reserved: s.Ledger.Reserved(now), DailyLimit: s.Policy.Cost.DailyLimit, Totals: s.Totals, Main: MainOf(s), Drift: s.Branch.Drift, ForYou: forYou(s, now),
		Search: s.Search, Incident: s.Incident, Flaky: slices.DeleteFunc(nonNil(s.Flaky), func(f state.Flake) bool { return f.Expired(now) }),
		Domains: map[string]state.Domain{}, Changes: []state.ChangeStatus{}, Approvals: []state.Approval{},
		Alerts: nonNil(s.Alerts), Actions: nonNil(s.Actions), Memos: nonNil(s.Memos), Cascades: nonNil(s.Cascades),
		Notes: nonNil(s.Notes), Learned: nonNil(s.Learned), Warnings: nonNil(warnings(s, now)),
	}
	if status.NextCycleAt.IsZero() {
		status.NextCycleAt = now
	}
	maps.Copy(status.Domains, s.Domains) //workflowcheck:ignore a map is copied into a map
	for i := range s.Changes {
		c := &s.Changes[i]
		change := c.Status()
		if why := overDailyLimit(s, c); why != "" {
			change.WaitsFor, change.Detail = state.ForPerson, why
			status.Warnings = append(status.Warnings, why)
		}
		status.Changes = append(status.Changes, change)
		if c.Asking() {
			status.Approvals = append(status.Approvals, c.Approval)
		}
	}
	return status
}

func forYou(s *state.State, now time.Time) []string {
	texts := []string{}
	for _, need := range Needs(s, now) {
		texts = append(texts, need.Text)
	}
	return texts
}

func nonNil[T any](list []T) []T { return append([]T{}, list...) }

func warnings(s *state.State, now time.Time) []string {
	var all []string
	if s.Branch.Drift != "" {
		all = append(all, s.Branch.Drift)
	}
	if spent := s.Ledger.Spent(now); s.Exhausted(now) {
		all = append(all, budgetUsedUp)
	} else if nearLimit(s, spent) {
		all = append(all, fmt.Sprintf("%s of today's %s is spent or set aside.", spent, s.Policy.Cost.DailyLimit))
	}
	//workflowcheck:ignore the keys are sorted
	for _, name := range slices.Sorted(maps.Keys(s.Domains)) {
		if c := s.Domains[name].Confidence; c < s.Policy.Threshold {
			all = append(all, fmt.Sprintf("Confidence in %s is %s, under the threshold of %s, so its actions are skipped. "+
				"One that you approve still runs, and a merge raises it again.", name, c, s.Policy.Threshold))
		}
	}
	if limits := s.Policy.Saturation; limits.AutoHalt && !s.Halt.On() {
		left := max(limits.HaltThreshold-s.Quiet, 1)
		all = append(all, fmt.Sprintf("If nothing new turns up, it halts itself after %d more cycles (about %s). %s",
			left, FormatDuration(time.Duration(left)*s.Policy.Interval), quietHaltAdvice))
	}
	return all
}
