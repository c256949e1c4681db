package engine

import (
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// The most that one report, change or decision brings into the state.
const (
	reportAlerts   = 10
	reportFindings = 40

	MaxBlames      = 3
	blamedTests    = 3
	blamedReleases = 2
	rangeCommits   = 5
	subjectBytes   = 80
	whyBytes       = 150
	assertionBytes = 240

	changeReasons  = 16
	reasonsBytes   = 900 // shared between them
	changeFeedback = 60  // more than this means that its rounds are used up
	consentBytes   = 300
	changeHealthy  = 20
	urlBytes       = 180

	allWhyBytes = 1600 // shared between the domains left out, and again between the runs
)

// TrimReport cuts a report down to what the state keeps, worst alerts and best
// findings first. The whole of it stays on disk.
func TrimReport(r state.Report) state.Report {
	out := state.Report{
		Summary: plain.JSONLine(r.Summary, DetailBytes/2), Commit: r.Commit, Tests: r.Tests, Partial: r.Partial,
		Standing: slices.Clone(r.Standing), Quota: r.Quota, Verdict: r.Verdict, Cause: plain.JSONLine(r.Cause, DetailBytes),
		Search: r.Search, Pending: r.Pending, Breakage: trimBreakage(r.Breakage),
	}
	for _, f := range r.Flaky {
		f.Name = plain.JSONLine(f.Name, TitleBytes)
		out.Flaky = append(out.Flaky, f)
	}
	out.Flaky = firstFitting(out.Flaky, flakyLimit)
	for _, a := range r.Alerts {
		a.Type, a.Subject = plain.JSONLine(a.Type, nameBytes), plain.JSONLine(a.Subject, TitleBytes)
		a.Detail = plain.JSONLine(a.Detail, DetailBytes)
		out.Alerts = append(out.Alerts, a)
	}
	slices.SortStableFunc(out.Alerts, BySeverity)
	out.Alerts = out.Alerts[:min(len(out.Alerts), reportAlerts)]
	for _, f := range r.Findings {
		f.Title, f.Detail = plain.JSONLine(f.Title, TitleBytes), ""
		out.Findings = append(out.Findings, f)
	}
	if len(out.Findings) > reportFindings {
		slices.SortStableFunc(out.Findings, ByPriority)
		for _, cut := range out.Findings[reportFindings:] {
			out.Standing = append(out.Standing, string(findingFingerprint(cut)))
		}
		out.Findings = out.Findings[:reportFindings]
	}
	return out
}

func trimBreakage(b *state.Breakage) *state.Breakage {
	if b == nil {
		return nil
	}
	out := state.Breakage{
		Tests: lines(b.Tests, blamedTests, TitleBytes), Assertion: plain.JSONLine(b.Assertion, assertionBytes), NoBlame: plain.JSONLine(b.NoBlame, TitleBytes),
	}
	for _, blame := range b.Blames[:min(len(b.Blames), MaxBlames)] {
		blame.Commits, blame.Tests = blame.Commits[:min(len(blame.Commits), rangeCommits)], lines(blame.Tests, 1, TitleBytes)
		blame.Subject, blame.Author = plain.JSONLine(blame.Subject, subjectBytes), plain.JSONLine(blame.Author, nameBytes/2)
		blame.Why = plain.JSONLine(blame.Why, whyBytes)
		out.Blames = append(out.Blames, blame)
	}
	for _, blame := range b.Releases[:min(len(b.Releases), MaxBlames-len(out.Blames))] {
		blame.Releases = slices.Clone(blame.Releases[:min(len(blame.Releases), blamedReleases)])
		for i, r := range blame.Releases {
			short := func(text string) string { return plain.JSONLine(text, nameBytes/2) }
			blame.Releases[i] = state.Release{Installer: r.Installer, Dir: short(r.Dir), Name: plain.JSONLine(r.Name, nameBytes), From: short(r.From), To: short(r.To)}
		}
		blame.Tests, blame.Why = lines(blame.Tests, 1, TitleBytes), plain.JSONLine(blame.Why, whyBytes)
		out.Releases = append(out.Releases, blame)
	}
	return &out
}

// trimChange bounds the Project's copy of a change. The Change keeps its own whole.
func trimChange(c state.Change) state.Change {
	c.Reasons = lines(c.Reasons, changeReasons, reasonsBytes/min(max(len(c.Reasons), 1), changeReasons))
	c.AnsweredFeedback = c.AnsweredFeedback[max(len(c.AnsweredFeedback)-changeFeedback, 0):]
	c.Healthy = c.Healthy[:min(len(c.Healthy), changeHealthy)]
	c.Approval.Summary, c.Reason = plain.JSONLine(c.Approval.Summary, DetailBytes), plain.JSONLine(c.Reason, DetailBytes)
	c.Wait.Why, c.URL = plain.JSONLine(c.Wait.Why, DetailBytes), plain.JSONLine(c.URL, urlBytes)
	c.Unresolved, c.Alarm = plain.JSONLine(c.Unresolved, DetailBytes/2), plain.JSONLine(c.Alarm, DetailBytes/2)
	c.Subject, c.Proof.Message = plain.JSONLine(c.Subject, TitleBytes), "" // the proof is of the diff alone
	c.Deploy.Failure = plain.JSONLine(c.Deploy.Failure, DetailBytes/2)
	c.Refusal.Why = plain.JSONLine(c.Refusal.Why, DetailBytes/2)
	if jsonSize(c.Consent.Reasons) > consentBytes { // clipped, they would match nothing; after a restore it asks again
		c.Consent.Reasons = nil
	}
	return c
}

// trimDecision bounds a log entry. Every term of every score stays.
func trimDecision(d state.Decision) state.Decision {
	d.Why = plain.JSONLine(d.Why, DetailBytes/2)
	d.LeftOut = slices.Clone(d.LeftOut[:min(len(d.LeftOut), maxDomains+1)])
	for i, out := range d.LeftOut {
		d.LeftOut[i].Why = plain.JSONLine(out.Why, min(allWhyBytes/len(d.LeftOut), 2*DetailBytes))
	}
	d.Runs = slices.Clone(d.Runs[:min(len(d.Runs), keptLines)])
	for i, run := range d.Runs {
		d.Runs[i].Summary = plain.JSONLine(run.Summary, min(allWhyBytes/len(d.Runs), 2*DetailBytes))
	}
	return d
}
