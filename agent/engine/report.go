package engine

import (
	"cmp"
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

func (p update) report(r state.Reported) {
	p.updateDomain(r.Domain, func(d *state.Domain) {
		d.LastRun, d.Summary = p.now, r.Report.Summary
		if r.Report.Commit != "" {
			d.Commit = r.Report.Commit
		}
		if r.Report.Tests != nil {
			d.Tests = r.Report.Tests
		}
	})
	if r.Report.Verdict != "" {
		p.seeHeadInCycle(r.Report.Commit)
		p.setVerdict(r.Report.Commit, r.Report.Verdict, r.Report.Cause)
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
		after = append(after, state.ActiveAlert{Domain: r.Domain, Skill: r.Skill, Alert: a})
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
	p.Alerts = firstFitting(p.Alerts, alertRoom)

	if len(raised)+len(cleared) > 0 {
		p.updateDomain(r.Domain, func(d *state.Domain) { d.Acknowledged, d.AlertWins = false, 0 })
	}
	if raised = slices.DeleteFunc(raised, func(a state.ActiveAlert) bool { return !holds(p.Alerts, a) }); len(raised) > 0 {
		p.markProgress()
	}
	p.announce(r, raised, before, after)
}

// announce tells of red tests and of other critical alerts, each at most once a report, and of their end.
func (p update) announce(r state.Reported, raised, before, after []state.ActiveAlert) {
	critical := func(a state.ActiveAlert) bool { return a.Severity == state.Critical && !isRed(a) }
	if at := slices.IndexFunc(raised, isRed); at >= 0 {
		p.notify("Tests are red", raised[at].Detail, "")
	}
	if at := slices.IndexFunc(raised, critical); at >= 0 {
		p.notify("Critical alert in "+r.Domain, raised[at].Detail, "")
	}
	over := func(kind func(state.ActiveAlert) bool) bool {
		return slices.ContainsFunc(before, kind) && !slices.ContainsFunc(after, kind)
	}
	if r.Report.Verdict != "" {
		p.announceSuites(raised)
		p.announceVerdict(r, raised, slices.ContainsFunc(before, isRed))
	} else if over(isRed) || over(critical) {
		p.notify("Recovered: "+r.Domain, r.Report.Summary, "")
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
