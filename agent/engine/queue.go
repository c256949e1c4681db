package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/state"
)

const (
	decayPeriod = 14 * 24 * time.Hour
	decayShare  = 0.05
	maxAttempts = 2

	// EditSource starts the source of a patch that a skill made.
	EditSource = "patch:"
)

// RICE scores a finding: reach, impact and confidence against effort.
func RICE(f state.Finding) float64 {
	return round(100 * f.Reach * f.Impact * f.Confidence / max(f.Effort, 0.5))
}

func round(f float64) float64 { return math.Round(f*1000) / 1000 }

func byMerit(a, b state.Finding) int {
	return cmp.Or(trueFirst(a.Approved, b.Approved), cmp.Compare(RICE(b), RICE(a)))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// effectiveRICE is an action's score now: less for its age, more in a saturated project.
func effectiveRICE(s *state.State, a state.Action, now time.Time) float64 {
	periods := float64(max(now.Sub(a.QueuedAt), 0) / decayPeriod)
	rice := a.RICE * max(1-decayShare*periods, 0)
	if saturated(s) {
		rice += s.Policy.Saturation.ImplementationBoost
	}
	return rice
}

// pending returns the waiting actions, the one to take first at the front.
func pending(s *state.State, now time.Time) []state.Action {
	waiting := slices.DeleteFunc(slices.Clone(s.Actions), func(a state.Action) bool { return a.Status != state.Pending })
	slices.SortStableFunc(waiting, func(a, b state.Action) int {
		return cmp.Or(
			trueFirst(a.Asked, b.Asked), trueFirst(a.MendsTests, b.MendsTests), trueFirst(a.Approved, b.Approved),
			cmp.Compare(effectiveRICE(s, b, now), effectiveRICE(s, a, now)),
		)
	})
	return waiting
}

// Obstacle returns why an action may not be worked on now, or "".
func Obstacle(s *state.State, a state.Action) string {
	confidence := s.Domain(a.Domain).Confidence
	switch {
	case s.Policy.Level < 3:
		return fmt.Sprintf("level %d only queues actions (`ooda level 3` lets it write)", s.Policy.Level)
	case len(s.OpenChanges()) >= s.Policy.MaxOpen:
		return fmt.Sprintf("%d changes are open (safety.max_open_prs)", len(s.OpenChanges()))
	case s.Policy.MaxPerCycle == 0:
		return "safety.max_prs_per_cycle is 0"
	case a.Wanted():
		return ""
	case a.Held:
		return fmt.Sprintf("it needs a maintainer's word (`ooda approve %s`)", a.ID)
	case confidence < s.Policy.Threshold:
		return fmt.Sprintf("confidence in %s is %s, under %s", a.Domain, confidence, s.Policy.Threshold)
	case s.Red() && !a.MendsTests:
		return "the default branch is red, and its fix comes first"
	}
	return ""
}

func workable(s *state.State, now time.Time) []state.Action {
	return slices.DeleteFunc(pending(s, now), func(a state.Action) bool { return Obstacle(s, a) != "" })
}

func (p project) openAction(mark fingerprint) *state.Action {
	for i, a := range p.Actions {
		if a.Open() && actionPrint(a).matches(mark) {
			return &p.Actions[i]
		}
	}
	return nil
}

func (p project) enqueue(r state.Reported, f state.Finding) {
	mark := findingPrint(f)
	if known := p.openAction(mark); known != nil {
		if known.Status == state.Pending {
			known.RICE, known.Origin = RICE(f), f.Origin
		}
		return
	}
	beingMended := f.MendsTests && slices.ContainsFunc(p.Actions, func(a state.Action) bool {
		return a.MendsTests && a.Status == state.InProgress
	})
	if beingMended || p.barred(mark, f.Approved) || p.mergedMeanwhile(f.Source, f.Title) {
		return
	}
	action := state.Action{Title: f.Title, Domain: r.Domain, Skill: r.Skill, RICE: RICE(f), Origin: f.Origin}
	if id, queued := p.add(action); queued {
		p.news()
		p.did("queued %s: %s", id, f.Title)
	}
}

// add queues an action, and drops the lowest if the queue is then too long.
// It reports false if that is the new one.
func (p project) add(a state.Action) (id string, queued bool) {
	a.ID, a.Status, a.QueuedAt = fmt.Sprintf("a%d", p.ActionCount+1), state.Pending, p.now
	p.Actions = append(p.Actions, a)
	p.trimQueue()
	if p.Action(a.ID) == nil {
		return "", false
	}
	p.ActionCount++
	return a.ID, true
}

func (p project) trimQueue() {
	waiting := pending(p.State, p.now)
	for _, lowest := range waiting[min(len(waiting), maxPending):] {
		p.Actions = slices.DeleteFunc(p.Actions, func(a state.Action) bool { return a.ID == lowest.ID })
	}
	p.Actions = keepEnded(p.Actions, keptActions, state.Action.Open)
}

// barred reports whether finished work must stay away. A fresh request from a person lifts its bar.
func (p project) barred(mark fingerprint, approved bool) bool {
	at := slices.IndexFunc(p.Barred, func(b state.Bar) bool { return barPrint(b).matches(mark) })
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

func (p project) bar(a state.Action) {
	p.unbar(a)
	mark := actionPrint(a)
	p.Barred = push(p.Barred, state.Bar{Skill: a.Skill, Source: mark.source, Words: mark.words, Approved: a.Approved}, maxBars)
}

func (p project) unbar(a state.Action) {
	mark := actionPrint(a)
	p.Barred = slices.DeleteFunc(p.Barred, func(b state.Bar) bool { return barPrint(b) == mark })
}

// mergedMeanwhile reports whether the running cycle's report predates a merge of that very work.
func (p project) mergedMeanwhile(source, title string) bool {
	return p.Running != nil && slices.ContainsFunc(p.Merges, func(m state.Merge) bool {
		return m.Cycle >= p.Running.Number && printOf(m.Source, m.Title).matches(printOf(source, title))
	})
}

// withdrawCleared ends the work, and lifts the bars, whose cause a report no longer names.
func (p project) withdrawCleared(r state.Reported) {
	named := func(mark fingerprint) bool {
		return slices.ContainsFunc(r.Report.Findings, func(f state.Finding) bool { return findingPrint(f).matches(mark) })
	}
	stillRed := slices.ContainsFunc(r.Report.Findings, func(f state.Finding) bool { return f.MendsTests })
	p.Barred = slices.DeleteFunc(p.Barred, func(b state.Bar) bool {
		return b.Skill == r.Skill && !strings.HasPrefix(b.Source, EditSource) && !named(barPrint(b))
	})
	for i, a := range p.Actions {
		switch {
		case !a.Open() || a.Domain != r.Domain || a.Skill != r.Skill || named(actionPrint(a)):
		case a.Status == state.Pending:
			p.Actions[i].Status = state.Withdrawn
			p.did("withdrew %s, whose cause has gone: %s", a.ID, a.Title)
		case a.MendsTests && stillRed: // other tests have joined or left; the fix may still be right
		case strings.HasPrefix(a.Source, EditSource) && (!r.Writes || r.Edit != nil):
		default:
			p.supersede(a.ID)
		}
	}
	p.trimQueue()
}
