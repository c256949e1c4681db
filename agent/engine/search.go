package engine

import (
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// SearchRuns reports whether there is a search that nothing holds up.
func SearchRuns(s *state.State) bool { return s.Search != nil && Stopped(s) == "" }

// openSearch has a failure judged. Until it is, the alerts and the queue stay as they are.
func (p update) openSearch(r state.Reported) {
	if p.Search != nil && p.Search.ID == r.Report.Search {
		return
	}
	next := &state.Search{ID: r.Report.Search, Commit: r.Report.Commit, Domain: r.Domain}
	if p.Running != nil {
		next.Cycle = p.Running.Number
	}
	if p.Search == nil { // one that takes another's place takes its request too
		p.Deferred = nil
	}
	p.Search = next
	if p.Branch.Tested != next.Commit || p.Branch.Verdict == state.Green {
		p.setVerdict(next.Commit, state.Unknown, r.Report.Cause)
	}
}

func (p update) searched(progress state.SearchProgress) {
	s := p.Search
	if s == nil || s.ID != progress.ID {
		return
	}
	s.Trials, s.Doing = max(s.Trials, progress.Trials), plain.JSONLine(progress.Doing, TitleBytes)
	if progress.Done {
		p.Search = nil
	}
	switch r := progress.Reported; {
	case r != nil && progress.Done:
		if r.Report.Verdict != state.Red {
			p.retractIncident(s.Commit)
		}
		p.applyReport(*r)
		p.startRequested(*s)
	case r != nil:
		p.applyReport(*r)
	case progress.Done:
		p.searchFailed(*s, progress)
	}
	if progress.Done {
		if main := MainOf(p.State); s.Cycle != 0 && main.Commit == s.Commit {
			p.record(state.Entry{Key: "verdict:" + s.ID + ":" + Digest(main.String()), At: p.now, Verdict: &state.CycleVerdict{Cycle: s.Cycle, Main: main}})
		}
		if progress.Head != "" {
			p.seeHead(progress.Head, p.now)
		}
		p.haltIfQuiet()
	}
}

// searchFailed leaves the head for the next cycle, whose search goes on from the same trials.
func (p update) searchFailed(s state.Search, progress state.SearchProgress) {
	p.updateDomain(s.Domain, func(d *state.Domain) { d.Commit, d.Missed = "", true })
	if progress.Failure == "" || p.Branch.Tested != s.Commit {
		return
	}
	if p.Branch.Verdict == state.Red && p.Incident != nil {
		p.Incident.NoBlame = plain.JSONLine("the search stopped, and goes on at the next cycle: "+progress.Failure, DetailBytes/2)
		return
	}
	p.setVerdict(s.Commit, state.Unknown, "A run failed, and the search that judges it stopped: "+progress.Failure)
	p.Branch.Outage = progress.Outage
}

// startRequested starts the change that a cycle asked for before it was known that there is something to mend.
func (p update) startRequested(s state.Search) {
	work := workable(p.State, p.now)
	at := slices.IndexFunc(work, func(a state.Action) bool { return a.MendsTests && a.Domain == s.Domain })
	if r := p.Deferred; r != nil && at >= 0 && Stopped(p.State) == "" {
		p.startChange(state.Change{ID: r.Change, Skill: r.Skill, Cycle: s.Cycle}, p.Action(work[at].ID))
	}
	p.Deferred = nil
}
