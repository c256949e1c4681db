package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/state"
)

// BySeverity orders alerts, the worst first.
func BySeverity(a, b state.Alert) int { return rank(b.Severity) - rank(a.Severity) }

func rank(s state.Severity) int {
	return slices.Index([]state.Severity{state.Info, state.Warning, state.Critical}, s)
}

func worstAlert(s *state.State, domain string) state.Severity {
	var worst state.Severity
	for _, a := range s.Alerts {
		if a.Domain == domain && rank(a.Severity) > rank(worst) {
			worst = a.Severity
		}
	}
	return worst
}

// report takes in what a skill has just found.
func (p update) report(r state.Reported) {
	if r.Report.Verdict != "" {
		p.seeHeadInCycle(cmp.Or(r.Report.Pending, r.Report.Commit))
		p.Branch.Pending = r.Report.Pending
	}
	if r.Report.Verdict == state.Green {
		p.Search = nil
	}
	p.applyReport(r)
}

func (p update) applyReport(r state.Reported) {
	p.updateDomain(r.Domain, func(d *state.Domain) {
		d.LastRun, d.Summary = p.now, r.Report.Summary
		if r.Report.Commit != "" {
			d.Commit = r.Report.Commit
		}
		if d.Commit == r.Report.Pending {
			d.Commit = ""
		}
		if r.Report.Tests != nil {
			d.Tests = r.Report.Tests
		}
	})
	if r.Report.Search != "" {
		p.passCascades(r)
		p.openSearch(r)
		return
	}
	if r.Report.Verdict != "" {
		p.setVerdict(r.Report.Commit, r.Report.Verdict, r.Report.Cause)
		p.Flaky = r.Report.Flaky
	}
	p.replaceAlerts(r)
	p.passCascades(r)
	if !r.Report.Partial {
		p.withdrawCleared(r)
	}
	p.enqueueAll(r)
	if r.Edit != nil {
		p.proposeEdit(r)
	}
}

func (p update) replaceAlerts(r state.Reported) {
	own := func(a state.ActiveAlert) bool { return a.Domain == r.Domain && a.Skill == r.Skill }
	var before, after []state.ActiveAlert
	for _, a := range p.Alerts {
		if own(a) {
			before = append(before, a)
		}
	}
	for _, a := range r.Report.Alerts {
		active := state.ActiveAlert{Domain: r.Domain, Skill: r.Skill, Alert: a, Since: p.now}
		if known := state.Find(before, func(b state.ActiveAlert) bool { return b.Type == a.Type && b.Subject == a.Subject }); known != nil {
			active.Since = known.Since
		}
		after = append(after, active)
	}
	if r.Report.Partial { // a run that could not tell has not seen the tests turn green
		if at := slices.IndexFunc(before, isRed); at >= 0 && !slices.ContainsFunc(after, isRed) {
			after = append(after, before[at])
		}
	}
	raised, cleared := missingFrom(before, after), missingFrom(after, before)
	p.Alerts = append(slices.DeleteFunc(p.Alerts, own), after...)
	slices.SortStableFunc(p.Alerts, func(a, b state.ActiveAlert) int { // a red branch gates work, so its alert is never the one cut
		return cmp.Or(trueFirst(isRed(a), isRed(b)), BySeverity(a.Alert, b.Alert))
	})
	p.Alerts = firstFitting(p.Alerts, alertLimit)

	if len(raised)+len(cleared) > 0 {
		p.updateDomain(r.Domain, func(d *state.Domain) { d.Acknowledged, d.AlertWins = false, 0 })
	}
	if raised = slices.DeleteFunc(raised, func(a state.ActiveAlert) bool { return !holds(p.Alerts, a) }); len(raised) > 0 {
		p.markProgress()
	}
	p.recordAlerts(cleared, true)
	p.recordAlerts(raised, false)
	p.announce(r, raised, before, after)
}

// recordAlerts leaves out a red branch, which the journal has as an incident.
func (p update) recordAlerts(alerts []state.ActiveAlert, cleared bool) {
	for _, a := range alerts {
		if a.Severity != state.Info && !isRed(a) {
			key := fmt.Sprintf("alert:%d:%s:%t", p.now.UnixMilli(), alertKey(a), cleared)
			p.record(state.Entry{Key: key, At: p.now, Alert: &state.AlertChange{ActiveAlert: a, Cleared: cleared}})
		}
	}
}

// announce tells of the end of a critical alert. Its start is a need, and red tests are an incident, which has messages of its own.
func (p update) announce(r state.Reported, raised, before, after []state.ActiveAlert) {
	critical := func(a state.ActiveAlert) bool { return a.Severity == state.Critical && !isRed(a) }
	if r.Report.Verdict == state.Red {
		p.updateIncident(r.Report)
	}
	if r.Report.Verdict != "" {
		p.announceSuites(raised)
		p.announceVerdict(r, raised, slices.ContainsFunc(before, isRed))
	} else if slices.ContainsFunc(before, critical) && !slices.ContainsFunc(after, critical) {
		p.notify("Recovered: "+r.Domain, r.Report.Summary)
	}
}

func isRed(a state.ActiveAlert) bool { return a.Type == state.AlertTestsRed }

func holds(alerts []state.ActiveAlert, a state.ActiveAlert) bool {
	return slices.ContainsFunc(alerts, func(b state.ActiveAlert) bool {
		return a.Domain == b.Domain && a.Severity == b.Severity && a.Type == b.Type && a.Subject == b.Subject
	})
}

// missingFrom returns the candidates that known does not hold.
func missingFrom(known, candidates []state.ActiveAlert) []state.ActiveAlert {
	return slices.DeleteFunc(slices.Clone(candidates), func(a state.ActiveAlert) bool { return holds(known, a) })
}
