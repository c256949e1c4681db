package engine

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

const (
	decayPeriod = 14 * 24 * time.Hour
	decayShare  = 0.05
	maxAttempts = 2
)

// RICE scores a finding: reach, impact and confidence against effort.
func RICE(f state.Finding) float64 {
	return round(100 * f.Reach * f.Impact * f.Confidence / max(f.Effort, 0.5))
}

func round(f float64) float64 { return math.Round(f*1000) / 1000 }

// ByPriority orders findings: what a person approved first, then the highest RICE.
func ByPriority(a, b state.Finding) int {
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
			trueFirst(a.Asked, b.Asked), trueFirst(a.NeedsNoModel(), b.NeedsNoModel()), trueFirst(a.MendsTests, b.MendsTests),
			trueFirst(a.Approved, b.Approved), cmp.Compare(effectiveRICE(s, b, now), effectiveRICE(s, a, now)),
		)
	})
	return waiting
}

// WhyBlocked returns why an action may not be worked on now, or "".
func WhyBlocked(s *state.State, a state.Action) string {
	confidence := s.Domain(a.Domain).Confidence
	switch {
	case s.Policy.Level < config.Autonomous:
		return fmt.Sprintf("level %d only queues actions (`ooda level 3` lets it write)", s.Policy.Level)
	case len(s.OpenChanges()) >= s.Policy.MaxOpen:
		return fmt.Sprintf("%d changes are open (safety.max_open_prs)", len(s.OpenChanges()))
	case s.Policy.MaxPerCycle == 0:
		return "safety.max_prs_per_cycle is 0"
	case s.NoAuthor != "" && !a.NeedsNoModel() && !awaitsItsSkill(a) && a.Update != state.UpdateUntried:
		return s.NoAuthor
	case s.Watched() != "":
		return underWatch(s)
	case a.Wanted():
		return ""
	case a.Held:
		return fmt.Sprintf("it needs a maintainer's approval (`ooda approve %s`)", cmp.Or(a.ID, "ID"))
	case a.Update != "" && groupUnderWay(s):
		return "the change with the routine updates goes first"
	case confidence < s.Policy.Threshold:
		return fmt.Sprintf("confidence in %s is %s, under %s", a.Domain, confidence, s.Policy.Threshold)
	case s.Red() && !a.MendsTests:
		return "the default branch is red, and its fix comes first"
	}
	return waitsForOtherRemedy(s, a)
}

func underWatch(s *state.State) string {
	return "the merge of change " + s.Watched() + " is under watch"
}

// waitsForOtherRemedy puts the fix of a red branch and its revert in the order that on_red gives.
func waitsForOtherRemedy(s *state.State, a state.Action) string {
	revert := func(other state.Action) bool { return other.Reverts != "" && other.Open() }
	firstFix := func(other state.Action) bool {
		return isFix(other.Origin) && other.Attempts == 0 && (other.Status == state.InProgress || other.Open() && WhyBlocked(s, other) == "")
	}
	switch {
	case a.Reverts != "" && !s.Policy.Reverts:
		return `on_red is "fix"`
	case a.Reverts != "" && !s.Policy.RevertsFirst && slices.ContainsFunc(s.Actions, firstFix):
		return "the fix is tried first (on_red)"
	case isFix(a.Origin) && s.Policy.RevertsFirst && slices.ContainsFunc(s.Actions, revert):
		return "the revert is tried first (on_red)"
	}
	return ""
}

// isFix reports whether work is to mend a red branch by other means than a revert or a pin.
func isFix(o state.Origin) bool { return o.MendsTests && !o.NeedsNoModel() }

func workable(s *state.State, now time.Time) []state.Action {
	return slices.DeleteFunc(pending(s, now), func(a state.Action) bool { return WhyBlocked(s, a) != "" })
}

func (p update) openAction(fp fingerprint) *state.Action {
	return state.Find(p.Actions, func(a state.Action) bool { return a.Open() && actionFingerprint(a).matches(fp) })
}

// enqueueAll queues what is new among a report's findings.
func (p update) enqueueAll(r state.Reported) {
	findings := slices.Clone(r.Report.Findings)
	if len(findings) > MaxPending { // or the later ones would push out those just announced
		slices.SortStableFunc(findings, ByPriority)
	}
	places := cmp.Or(r.Report.Quota, len(findings))
	for _, f := range findings {
		known := p.openAction(findingFingerprint(f))
		switch {
		case known != nil && known.Status == state.Pending:
			known.RICE, known.Origin = RICE(f), f.Origin
		case known != nil:
		case p.answered(f):
			continue
		case places > 0:
			p.offer(state.Action{Title: f.Title, Domain: r.Domain, Skill: r.Skill, RICE: RICE(f), Origin: f.Origin})
		}
		places--
	}
}

// answered reports whether a finding that no open action matches has been dealt with all the same.
func (p update) answered(f state.Finding) bool {
	beingMended := isFix(f.Origin) && slices.ContainsFunc(p.Actions, func(a state.Action) bool {
		return isFix(a.Origin) && a.Status == state.InProgress
	})
	return beingMended || p.barred(findingFingerprint(f), f.Approved) || p.mergedMeanwhile(f.Source, f.Title)
}

func (p update) offer(a state.Action) {
	if id, queued := p.add(a); queued {
		p.markProgress()
		p.did("queued %s: %s", id, a.Title)
	}
}

// add queues an action, and drops the lowest if the queue is then too long.
// It reports false if that is the new one.
func (p update) add(a state.Action) (id string, queued bool) {
	a.ID, a.Status, a.QueuedAt = fmt.Sprintf("a%d", p.ActionCount+1), state.Pending, p.now
	p.Actions = append(p.Actions, a)
	p.trimQueue()
	if p.Action(a.ID) == nil {
		return "", false
	}
	p.ActionCount++
	return a.ID, true
}

func (p update) trimQueue() {
	waiting := pending(p.State, p.now)
	for _, lowest := range waiting[min(len(waiting), MaxPending):] {
		p.Actions = slices.DeleteFunc(p.Actions, func(a state.Action) bool { return a.ID == lowest.ID })
	}
	var ended []state.Action
	for i := range p.Actions {
		switch a := &p.Actions[i]; {
		case a.Open():
			a.EndedAt = time.Time{}
		case a.EndedAt.IsZero():
			a.EndedAt = p.now
			fallthrough
		default:
			ended = append(ended, *a)
		}
	}
	slices.SortStableFunc(ended, func(a, b state.Action) int { return a.EndedAt.Compare(b.EndedAt) })
	for _, old := range ended[:len(ended)-len(lastFitting(ended, endedActionLimit))] {
		p.Actions = slices.DeleteFunc(p.Actions, func(a state.Action) bool { return a.ID == old.ID })
	}
}
