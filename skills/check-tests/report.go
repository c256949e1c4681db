package checktests

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

const alertCoverage = "coverage_drop"

const (
	criticalFailures = 5 // more new ones than this are critical
	toleratedDrop    = 5 // points of coverage
	maxAlertBytes    = 399
	maxFindingBytes  = 6000
)

// report says how things stand, with nothing in it marked as new.
func (m Memory) report(cfg config.Config) state.Report {
	r := state.Report{Summary: m.Result.Summary(), Commit: m.Commit, Tests: &m.Result.Counts, Fields: fields(0, 0)}
	switch c := m.Conclusion; {
	case m.searching():
		r.Verdict, r.Search, r.Partial = state.Unknown, m.Search, true
		r.Cause = "A run has failed, and more will tell whether the code is at fault: " + plain.List(namesOf(m.Result.Failures), 250)
		return r
	case c == nil || c.Verdict == state.Green:
		r.Verdict, r.Cause = state.Green, m.greenCaveat()
	case c.Verdict == state.Red:
		m.addRed(&r, cfg)
	default:
		return m.unknown()
	}
	r.Findings = append(r.Findings, m.flakyFindings()...)
	if m.Gone != "" {
		r.Alerts = append(r.Alerts, state.Alert{Severity: state.Warning, Type: state.AlertTestsGone, Subject: digest(m.Gone), Detail: m.Gone})
	}
	if m.CoverageDrop > toleratedDrop {
		r.Alerts = append(r.Alerts, state.Alert{
			Severity: state.Warning, Type: alertCoverage,
			Detail: fmt.Sprintf("Coverage fell by %.1f points at %.7s.", m.CoverageDrop, m.Commit),
		})
	}
	return r
}

// interim is the report of a red head whose search goes on. It queues nothing, since a later trial may yet show a flaky test.
func (m Memory) interim(cfg config.Config) state.Report {
	m.Conclusion = &search.Conclusion{Verdict: state.Red, Broken: m.Conclusion.Broken}
	r := m.report(cfg)
	r.Findings, r.Partial, r.Flaky, r.Breakage.NoBlame = nil, true, m.Flaky, ""
	return r
}

func (m Memory) greenCaveat() string {
	if m.Gone == "" && !m.Result.Counts.Counted {
		return "No tests were counted, so only the exit status decides."
	}
	return m.Gone
}

func namesOf(failures testrun.Failures) (names []string) {
	for _, f := range failures {
		names = append(names, f.Name)
	}
	return names
}

// unknown is the report of failures that no trial has shown to be the code's fault.
func (m Memory) unknown() state.Report {
	c := m.Conclusion
	var cause string
	switch {
	case len(c.Surroundings) > 0:
		f := m.Result.Failures.Named(c.Surroundings[0])
		cause = fmt.Sprintf("No commit is at fault: %s fails too where it has passed. %s", plain.List(c.Surroundings, 80), cmp.Or(f.Advice, f.Error))
	case len(c.Unproven) > 0:
		f := m.Result.Failures.Named(c.Unproven[0])
		if cause = f.Advice; f.Name == search.Setup || cause == "" {
			cause = f.Error
		}
	case len(c.Undecided) > 0:
		cause = "The search could not tell chance from a break, and may need a higher search.max_minutes: " + plain.List(c.Undecided, 200)
	default:
		cause = "In each run one of these flaky tests failed: " + plain.List(c.Flaky, 250)
	}
	r := setupFinding(m.Commit, withLog(cause, m.Result, m.Log))
	if tests := slices.DeleteFunc(slices.Clone(c.Surroundings), outsideTests); len(tests) > 0 {
		r.Findings = []state.Finding{m.fix(tests)}
		r.Findings[0].Held = true
	}
	r.Findings = append(r.Findings, m.flakyFindings()...)
	return r
}

func outsideTests(name string) bool { return name == search.Setup || name == search.TimeLimit }

// gone tells of failing tests that went without passing, and of the others that went with them.
func gone(c testrun.Comparison) string {
	failing := c.LostFailures()
	if len(failing) == 0 {
		return ""
	}
	text := "Not mended, but skipped or gone: " + plain.List(failing, 240) + "."
	if len(c.Lost) > len(failing) {
		text += fmt.Sprintf(" In all, %d tests went.", len(c.Lost))
	}
	return text
}

// undecided is the report of a run that gave no verdict.
func undecided(commit, summary string) state.Report {
	return state.Report{Summary: summary, Commit: commit, Partial: true, Fields: fields(0, 0), Verdict: state.Unknown, Cause: summary}
}

// withLog names the log after a cause, if the tests ran at all.
func withLog(cause string, result testrun.Result, log string) string {
	if result.Duration > 0 && log != "" {
		return cause + "\nThe whole log: " + log
	}
	return cause
}

func setupFinding(commit, problem string) state.Report {
	r := undecided(commit, "the tests could not be judged")
	advice, log, _ := strings.Cut(problem, "\n")
	detail := plain.Line(advice, maxAlertBytes)
	if room := maxAlertBytes - len(detail) - 1; log != "" && room > 20 {
		detail += " " + plain.Tail(plain.Line(log, len(log)), room)
	}
	r.Cause = detail
	r.Alerts = []state.Alert{{Severity: state.Warning, Type: state.AlertTestsUnknown, Detail: detail}}
	return r
}

func fields(newFailures int, coverageDrop float64) contracts.Fields {
	return contracts.Fields{"new_failures": contracts.Number(float64(newFailures)), "coverage_drop": contracts.Number(coverageDrop)}
}

// coverageDrop compares only runs in which everything was built.
func coverageDrop(before, after testrun.Result) float64 {
	if before.Counts.Coverage == nil || after.Counts.Coverage == nil || before.BuildFailed() || after.BuildFailed() {
		return 0
	}
	return max(0, math.Round(100*(*before.Counts.Coverage-*after.Counts.Coverage))/100)
}
