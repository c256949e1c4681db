package engine

import (
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/state"
)

// barred reports whether work that has ended must not be queued again. A new request from a person lifts the bar.
func (p update) barred(fp fingerprint, approved bool) bool {
	at := slices.IndexFunc(p.Barred, func(b state.BarredWork) bool { return barredFingerprint(b).matches(fp) })
	if at < 0 {
		return false
	}
	if approved && !p.Barred[at].Approved {
		p.Barred = slices.Delete(p.Barred, at, at+1)
		return false
	}
	p.Barred[at].Approved = approved
	return true
}

func skillHash(skill string) string { return Digest(skill)[:6] }

func (p update) bar(a state.Action) {
	p.unbar(a)
	p.Barred = push(p.Barred, state.BarredWork{Work: string(actionFingerprint(a)), By: skillHash(a.Skill), Approved: a.Approved}, maxBars)
}

func (p update) unbar(a state.Action) {
	fp := actionFingerprint(a)
	p.Barred = slices.DeleteFunc(p.Barred, func(b state.BarredWork) bool { return barredFingerprint(b) == fp })
}

// mergedMeanwhile reports whether the running cycle's report predates a merge of that very work.
func (p update) mergedMeanwhile(source, title string) bool {
	return p.Running != nil && slices.ContainsFunc(p.Merges, func(m state.Merge) bool {
		return m.Cycle >= p.Running.Number && fingerprintOf(m.Source, m.Title).matches(fingerprintOf(source, title))
	})
}

// withdrawCleared ends the work, and lifts the bars, whose cause a report no longer names.
func (p update) withdrawCleared(r state.Reported) {
	var causes []fingerprint
	for _, f := range r.Report.Findings {
		causes = append(causes, findingFingerprint(f))
	}
	for _, standing := range r.Report.Standing {
		causes = append(causes, fingerprint(standing))
	}
	named := func(fp fingerprint) bool { return slices.ContainsFunc(causes, fp.matches) }
	skill := skillHash(r.Skill)
	stillRed := slices.ContainsFunc(r.Report.Findings, func(f state.Finding) bool { return f.MendsTests })
	p.Barred = slices.DeleteFunc(p.Barred, func(b state.BarredWork) bool {
		return b.By == skill && !strings.HasPrefix(b.Work, EditSource) && !named(barredFingerprint(b))
	})
	for i, a := range p.Actions {
		switch {
		case !a.Open() || a.Domain != r.Domain || a.Skill != r.Skill || named(actionFingerprint(a)):
		case awaitsItsSkill(a) && (!r.Writes || r.Edit != nil):
		case a.Status == state.Pending:
			p.Actions[i].Status = state.Withdrawn
			p.did("withdrew %s, whose cause has gone: %s", a.ID, a.Title)
		case isFix(a.Origin) && stillRed: // other tests have joined or left; the fix may still be right
		default:
			p.supersede(a.ID)
		}
	}
	p.trimQueue()
}
