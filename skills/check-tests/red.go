package checktests

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

// keptNames bounds the tests that a report lists.
const keptNames = 20

// broken names all that is the code's fault. Failures past those that a search judges go with them.
func (m Memory) broken() []string {
	unjudged := slices.DeleteFunc(m.Result.Failing(), func(name string) bool { return m.Result.Failures.Named(name) != nil })
	if m.Result.Failures.Named(search.Varying) != nil {
		unjudged = nil
	}
	return slices.Sorted(slices.Values(append(unjudged, m.Conclusion.Broken...)))
}

// addRed gives a report its verdict, the alert, and the work that would mend the branch.
func (m Memory) addRed(r *state.Report, cfg config.Config) {
	c, broken := m.Conclusion, m.broken()
	first := m.Result.Failures.Named(c.Broken[0])
	r.Breakage = &state.Breakage{Tests: broken[:min(len(broken), keptNames)], Blames: c.Blames, Releases: c.Releases}
	r.Breakage.Assertion = strings.ReplaceAll(strings.TrimSpace(first.Error), "\n", "; ") // it is shown on one line
	if !r.Breakage.Explained() {
		r.Breakage.NoBlame = "the tests have passed on no commit that was tried"
		if m.Shallow {
			r.Breakage.NoBlame += ", and the clone is shallow: run `git fetch --unshallow`"
		}
	}
	if first.Name == search.TimeLimit {
		r.Breakage.Assertion = "The tests do not finish within test_timeout_seconds."
	}
	r.Verdict, r.Cause = state.Red, "Failing: "+plain.List(broken, 170)+"."
	if len(c.Blames) > 0 {
		lead := "Broken by"
		if c.Blames[0].Kind == state.Suspect {
			lead = "Probably broken by"
		}
		r.Cause = fmt.Sprintf("%s %s. %s", lead, plain.Line(c.Blames[0].String(), 150), r.Cause)
	} else if len(c.Releases) > 0 {
		r.Cause = releasesCause(c.Releases)
	}
	alert := state.Alert{Severity: state.Warning, Type: state.AlertTestsRed, Subject: keyOf(broken)}
	if alert.Detail = fmt.Sprintf("Failing at %.7s: %s.", m.Commit, plain.List(broken, 170)); first.Advice != "" {
		alert.Detail = plain.Line(alert.Detail+" "+first.Advice, maxAlertBytes)
	} else if others := slices.Concat(c.Surroundings, c.Unproven); len(others) > 0 {
		alert.Detail += " Failing too, through no commit's fault: " + plain.List(others, 140) + "."
	}
	if m.Critical {
		alert.Severity = state.Critical
	}
	r.Alerts = append(r.Alerts, alert)
	if len(c.ToPin()) > 0 {
		r.Findings = append(r.Findings, m.pin())
	}
	switch byCommits := slices.DeleteFunc(slices.Clone(c.Broken), c.ByRelease); {
	case first.Name == search.Setup: // with no setup a model has no tree to work in
	case len(byCommits) == 0: // whether to adapt the code, or wait for the next release, is a person's choice
		fix := m.fix(broken)
		fix.Held = true
		r.Findings = append(r.Findings, fix)
	default:
		r.Findings = append(r.Findings, m.fix(slices.DeleteFunc(broken, c.ByRelease)))
	}
	for _, blame := range c.Blames[:min(len(c.Blames), engine.MaxBlames)] {
		if blame.Kind != state.Range && cfg.OnRed != config.OnRedFix && cfg.Level() == config.Autonomous {
			r.Findings = append(r.Findings, m.revert(blame))
		}
	}
}

func keyOf(tests []string) string { return digest(strings.Join(tests, "\n")) }

func (m Memory) fix(tests []string) state.Finding {
	title := "Fix the failing test " + tests[0]
	switch {
	case m.Result.BuildFailed():
		title = "Fix the build"
	case slices.Contains(tests, search.TimeLimit):
		title = "Fix the tests that do not finish"
	case tests[0] == testrun.Unnamed, tests[0] == search.Varying:
		title = "Fix the failing tests"
	case m.Result.Failures.OnlyChecks() && len(tests) == 1:
		title = "Fix the failing " + tests[0]
	case m.Result.Failures.OnlyChecks():
		title = fmt.Sprintf("Fix %d failing checks", len(tests))
	case len(tests) > 1:
		title = fmt.Sprintf("Fix %d failing tests", len(tests))
	}
	return m.finding(title, tests, m.Conclusion.Blames, state.Origin{Source: "tests:" + keyOf(tests)})
}

func (m Memory) revert(blame state.Blame) state.Finding {
	origin := state.Origin{Source: "revert:" + blame.Commits[0][:12], Reverts: blame.Commits[0], OffMain: blame.Merge != ""}
	return m.finding(fmt.Sprintf(`Revert "%s"`, plain.Line(blame.Subject, 100)), blame.Tests, []state.Blame{blame}, origin)
}

func (m Memory) finding(title string, tests []string, blames []state.Blame, origin state.Origin) state.Finding {
	detail := fmt.Sprintf("At %.7s: %s.\nFailing: %s\n", m.Commit, m.Result.Summary(), plain.List(tests, 1000))
	releases := slices.DeleteFunc(slices.Clone(m.Conclusion.Releases), func(b state.ReleaseBlame) bool {
		return !origin.Pins && !slices.Contains(tests, b.Tests[0])
	})
	for _, line := range engine.BlameLines(state.Breakage{Blames: blames[:min(len(blames), engine.MaxBlames)], Releases: releases[:min(len(releases), engine.MaxBlames)]}) {
		detail += plain.Line(line, 500) + "\n"
	}
	if m.Log != "" && m.Result.Duration > 0 {
		detail += "The whole log: " + m.Log + "\n"
	}
	origin.MendsTests = true
	return state.Finding{
		Title: plain.Line(title, 120), Detail: detail + "\n" + m.Result.Explain(maxFindingBytes-len(detail)-1, m.NewestOf(tests)),
		Reach: 1, Impact: 3, Confidence: 1, Effort: 1, Origin: origin,
	}
}

// NewestOf returns those of some failing tests that broke last, or all of them if that is not known.
func (m Memory) NewestOf(tests []string) []string {
	if newest := slices.DeleteFunc(slices.Clone(tests), func(name string) bool { return !slices.Contains(m.Newest, name) }); len(newest) > 0 {
		return newest
	}
	return tests
}
