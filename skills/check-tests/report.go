package checktests

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

// The types of the alerts beside state.AlertTestsRed.
const (
	alertSetup    = "test_setup"
	alertCoverage = "coverage_drop"
	alertFlaky    = "flaky_tests"
)

const (
	criticalFailures = 5 // more new ones than this are critical
	toleratedDrop    = 5 // points of coverage
	maxAlertBytes    = 399
	maxFindingBytes  = 6000
)

// report says how things stand, with nothing in it marked as new.
func (m Memory) report(lens state.Lens) state.Report {
	r := state.Report{Summary: m.Result.Summary(), Commit: m.Commit, Tests: &m.Result.Counts, Fields: fields(0, 0)}
	broken, excused := m.split(lens)
	r.Verdict, r.Cause = m.verdict(broken, excused)
	if len(broken) > 0 {
		key := digest(strings.Join(broken, "\n"))
		r.Alerts = append(r.Alerts, m.redAlert(broken, key))
		r.Findings = append(r.Findings, m.finding(broken, key))
	}
	if m.Gone != "" {
		r.Alerts = append(r.Alerts, state.Alert{Severity: state.Warning, Type: state.AlertTestsGone, Subject: digest(m.Gone), Detail: m.Gone})
	}
	if len(excused) > 0 {
		r.Alerts = append(r.Alerts, state.Alert{
			Severity: state.Info, Type: alertFlaky, Detail: "Failing, but known to be flaky: " + plain.List(excused, 300),
		})
	}
	if m.CoverageDrop > toleratedDrop {
		r.Alerts = append(r.Alerts, state.Alert{
			Severity: state.Warning, Type: alertCoverage,
			Detail: fmt.Sprintf("Coverage fell by %.1f points at %.7s.", m.CoverageDrop, m.Commit),
		})
	}
	return r
}

func (m Memory) verdict(broken, excused []string) (verdict state.Verdict, cause string) {
	switch counts := m.Result.Counts; {
	case len(broken) > 0:
		return state.Red, "Failing: " + plain.List(broken, 300)
	case !counts.Green:
		return state.Unknown, "Only tests that are known to be flaky fail: " + plain.List(excused, 300)
	case m.Gone != "":
		return state.Green, m.Gone
	case !counts.Counted:
		return state.Green, "No tests were counted, so only the exit status decides."
	}
	return state.Green, ""
}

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

func (m Memory) redAlert(broken []string, key string) state.Alert {
	detail := fmt.Sprintf("Failing at %.7s: %s.", m.Commit, plain.List(broken, 170))
	switch {
	case len(m.Commits) > maxCommits:
		detail += fmt.Sprintf(" Over %d commits since the last green, %.7s.", maxCommits, m.LastGreen)
	case len(m.Commits) > 0:
		detail += " Since the last green: " + plain.List(m.Commits, 170) + "."
	case m.LastGreen == m.Commit:
		detail += " The same commit was green before."
	}
	alert := state.Alert{Severity: state.Warning, Type: state.AlertTestsRed, Subject: key, Detail: plain.Line(detail, maxAlertBytes)}
	if m.Critical {
		alert.Severity = state.Critical
	}
	return alert
}

func (m Memory) finding(broken []string, key string) state.Finding {
	title := "Fix the failing test " + broken[0]
	switch {
	case m.Result.BuildFailed():
		title = "Fix the build"
	case broken[0] == testrun.Unnamed:
		title = "Fix the failing tests"
	case len(broken) > 1:
		title = fmt.Sprintf("Fix %d failing tests", len(broken))
	}
	detail := fmt.Sprintf("At %.7s: %s.\nFailing: %s\n", m.Commit, m.Result.Summary(), plain.List(broken, 1000))
	if len(m.Commits) > 0 {
		detail += fmt.Sprintf("Commits since the last green, %.7s: %s\n", m.LastGreen, plain.List(m.Commits, 800))
	}
	if m.Log != "" {
		detail += "The whole log: " + m.Log + "\n"
	}
	return state.Finding{
		Title: plain.Line(title, 120), Detail: detail + "\n" + plain.BothEnds(m.Result.Evidence, maxFindingBytes-len(detail)-1),
		Reach: 1, Impact: 3, Confidence: 1, Effort: 1,
		Origin: state.Origin{Source: "tests:" + key, MendsTests: true},
	}
}

// undecided is the report of a run that gave no verdict.
func (in Input) undecided(summary string) state.Report {
	return state.Report{Summary: summary, Commit: in.Head, Partial: true, Fields: fields(0, 0), Verdict: state.Unknown, Cause: summary}
}

// unknown is the report of a run that could not be judged. If the tests ran at all, it names their log.
func (in Input) unknown(result testrun.Result) state.Report {
	if result.Once > 0 && in.LogName != "" {
		return in.setupFinding(result.Cause + "\nThe whole log: " + in.LogName)
	}
	return in.setupFinding(result.Cause)
}

func (in Input) setupFinding(problem string) state.Report {
	r := in.undecided("the tests could not be judged")
	advice, log, _ := strings.Cut(problem, "\n")
	detail := plain.Line(advice, maxAlertBytes)
	if room := maxAlertBytes - len(detail) - 1; log != "" && room > 20 {
		detail += " " + plain.Tail(plain.Line(log, len(log)), room)
	}
	r.Cause = detail
	r.Alerts = []state.Alert{{Severity: state.Warning, Type: alertSetup, Detail: detail}}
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

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}
