package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// NoTestDomain is why nothing is tested when TestDomain finds none.
const NoTestDomain = "no active domain has check-tests as its primary_skill"

// MainOf returns the verdict on the head. One that was given on another commit says nothing of it.
func MainOf(s *state.State) state.Main {
	b := s.Branch
	m := state.Main{Commit: b.Head, Verdict: state.Unknown, Suspects: []string{}}
	switch {
	case b.Unreadable.Why != "":
		m.Cause = "Its head cannot be read: " + b.Unreadable.Why
	case b.Verdict != "" && b.Tested == b.Head:
		m.Verdict, m.Cause = b.Verdict, b.Cause
	case b.Pending != "" && b.Pending == b.Head:
		m.Cause = fmt.Sprintf("CI is still running on it. The newest that has finished, %.7s, is %s.", b.Tested, b.Verdict)
	case b.Unwatched != "":
		m.Cause = "Its tests are not run: " + b.Unwatched
	case b.Verdict != "" && b.Tested != "":
		m.Cause = fmt.Sprintf("It has not been tested since it moved from %.7s, which was %s.", b.Tested, b.Verdict)
	default:
		m.Cause = "It has not been tested yet."
	}
	if m.Verdict == state.Red && s.Incident != nil {
		for _, blame := range s.Incident.Blames {
			if blame.Kind == state.Culprit {
				m.Culprit = cmp.Or(m.Culprit, blame.Commits[0])
			} else {
				m.Suspects = append(m.Suspects, blame.Commits...)
			}
		}
	}
	return m
}

// TestDomain returns the first by name of the active domains that run check-tests, or "".
func TestDomain(cfg config.Config) (first string) {
	for name, domain := range cfg.Domains {
		if domain.Active() && domain.PrimarySkill == CheckTests && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

// unwatched returns why no domain in play runs the tests, or "".
func unwatched(cfg config.Config, o Observation) string {
	testing := func(domain string) bool { return cfg.Domains[domain].PrimarySkill == CheckTests }
	if slices.ContainsFunc(o.Domains, testing) {
		return ""
	}
	if at := slices.IndexFunc(o.LeftOut, func(out state.LeftOut) bool { return testing(out.Domain) }); at >= 0 {
		return plain.JSONLine(o.LeftOut[at].Why, DetailBytes/2)
	}
	return NoTestDomain
}

// seeHead records where the head was at a time, or with "" that it moved. A cycle's
// events arrive when it ends, so they can be older than a merge made meanwhile.
func (p update) seeHead(commit string, at time.Time) {
	if !at.Before(p.Branch.SeenAt) {
		p.Branch.Head, p.Branch.SeenAt, p.Branch.Unreadable = commit, at, state.Unreadable{}
	}
}

// seeHeadInCycle is seeHead for the running cycle, which may have failed to find the head.
func (p update) seeHeadInCycle(commit string) {
	if commit != "" && p.Running != nil {
		p.seeHead(commit, p.Running.StartedAt)
	}
}

func (p update) setVerdict(commit string, verdict state.Verdict, cause string) {
	p.Branch.Tested, p.Branch.Verdict, p.Branch.Cause = commit, verdict, plain.JSONLine(cause, DetailBytes)
	if p.Branch.Outage = false; verdict != state.Unknown { // even if the head has moved on meanwhile
		p.Branch.UnknownSince = time.Time{}
	}
}

// explainUntested keeps the reason why a cycle that set out to test the head gave no verdict on it.
func (p update) explainUntested(d state.Decision) {
	var why string
	passing := d.Result == state.Halted || d.Result == state.Interrupted
	if at := slices.IndexFunc(d.Runs, func(r state.Run) bool { return r.Skill == CheckTests }); at >= 0 && d.Runs[at].Result != state.Succeeded {
		why, passing = d.Runs[at].Summary, d.Runs[at].Outage
	} else if at < 0 && d.Skill == CheckTests {
		why = d.Reason
	}
	if why != "" && MainOf(p.State).Verdict == state.Unknown {
		p.setVerdict(cmp.Or(d.Head, p.Branch.Head), state.Unknown, "The tests did not run to their end: "+why)
		p.Branch.Outage = passing
	}
}

// announceVerdict tells of a default branch that is green again.
func (p update) announceVerdict(r state.Reported, raised []state.ActiveAlert, wasRed bool) {
	verdict := "The default branch is " + state.Main{Commit: r.Report.Commit, Verdict: r.Report.Verdict, Cause: r.Report.Cause}.String()
	p.Branch.Alerted = p.Branch.Alerted || wasRed && p.Incident == nil // as an earlier release leaves it
	gone := slices.IndexFunc(raised, func(a state.ActiveAlert) bool { return a.Type == state.AlertTestsGone })
	story, page := "", p.Incident.Page()
	if r.Report.Verdict == state.Green {
		story = p.endIncident(r.Report.Commit, gone >= 0)
	}
	switch {
	case gone >= 0: // which is no recovery
		p.Branch.Alerted = r.Report.Verdict != state.Green
	case r.Report.Verdict == state.Green && p.Branch.Alerted:
		p.Branch.Alerted = false
		title, body := "Recovered: the tests are green", strings.TrimSpace(r.Report.Summary+". "+verdict+" "+story)
		if p.Branch.Drift != "" {
			title, body = title+", in this clone only", body+" "+p.Branch.Drift
		}
		p.send(state.Notice{Title: title, Body: body, Page: page})
	}
}
