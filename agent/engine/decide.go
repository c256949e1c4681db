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

// The weights that the config does not set. docs/cycle.md gives the formulas.
const (
	cascadeBonus     = 3.0
	confidenceWeight = 0.2
	missionWeight    = 6.0

	pendingWeight   = 2.0
	pendingCounted  = 3
	ageWeight       = 0.1
	ageCountedHours = 48
	riceWeight      = 0.01
	passedOverBonus = 5.0
	passedOverAfter = 3
	openChangeCost  = 3.0
)

// Decide scores every domain in play and picks one.
func Decide(s *state.State, cfg config.Config, o Observation, now time.Time) state.Choice {
	choice := state.Choice{LeftOut: slices.Clone(o.LeftOut)}
	for _, name := range o.Domains {
		choice.Scores = append(choice.Scores, scoreDomain(s, cfg, o, name, now))
	}
	work := workable(s, now)
	edits := slices.DeleteFunc(slices.Clone(work), func(a state.Action) bool { return !awaitsItsSkill(a) || !a.Asked })
	work = slices.DeleteFunc(work, awaitsItsSkill)
	switch {
	case len(work) == 0 && s.NoAuthor != "" && slices.ContainsFunc(pending(s, now), func(a state.Action) bool { return WhyBlocked(s, a) == s.NoAuthor }):
		choice.LeftOut = append(choice.LeftOut, state.LeftOut{Domain: state.Implementation, Why: s.NoAuthor})
	case len(work) == 0:
	case o.NoWriting != "":
		choice.LeftOut = append(choice.LeftOut, state.LeftOut{Domain: state.Implementation, Why: o.NoWriting})
	default:
		score := scoreImplementation(s, work, now)
		score.Gate = implementationGate(s, cfg, o, work[0])
		choice.Scores, choice.Backlog = append(choice.Scores, score), true
	}
	outright := func(score state.Score) bool {
		if score.Domain == state.Implementation {
			return work[0].Wanted()
		}
		return !s.Domain(score.Domain).Missed && streak(s, score.Domain) < 2 &&
			slices.ContainsFunc(edits, func(a state.Action) bool { return a.Domain == score.Domain })
	}
	slices.SortStableFunc(choice.Scores, func(a, b state.Score) int {
		return cmp.Or(
			trueFirst(a.Gate == "", b.Gate == ""), trueFirst(outright(a), outright(b)), cmp.Compare(b.Total, a.Total),
			cmp.Compare(s.Domain(a.Domain).Runs, s.Domain(b.Domain).Runs),
			cmp.Compare(cfg.Domains[b.Domain].Weight, cfg.Domains[a.Domain].Weight), cmp.Compare(a.Domain, b.Domain),
		)
	})
	if len(choice.Scores) == 0 || choice.Scores[0].Gate != "" {
		choice.Why = "no domain can run now"
		return choice
	}
	best := choice.Scores[0]
	choice.Domain = best.Domain
	if best.Domain == state.Implementation {
		choice.Skill, choice.Action, choice.Why = DevCycle, work[0].ID, explainWork(work)
	} else {
		choice.Skill, choice.Why = cfg.Domains[best.Domain].PrimarySkill, explainDomain(s, cfg, o, best)
		if outright(best) {
			choice.Why = "a person asked for its diff"
		}
	}
	return choice
}

// untested reports whether a domain runs the tests and has not run them on the
// head. After an outage stopped it, or two looks at a CI that is still running, it makes way, or it would take every cycle.
func untested(s *state.State, cfg config.Config, o Observation, domain string) bool {
	record := s.Domain(domain)
	return cfg.Domains[domain].PrimarySkill == CheckTests && o.Head != "" && (record.Commit != o.Head || s.Branch.Verdict == "") &&
		(!record.Missed || streak(s, domain) == 0) && (s.Branch.Pending != o.Head || streak(s, domain) < 2)
}

func scoreDomain(s *state.State, cfg config.Config, o Observation, name string, now time.Time) state.Score {
	domain, record := cfg.Domains[name], s.Domain(name)
	since := max(now.Sub(record.LastRun), 0)
	hours := since.Hours()
	if record.LastRun.IsZero() || untested(s, cfg, o, name) || updatesDue(s, cfg, name) {
		hours = float64(cfg.Scoring.HoursIfNeverRun)
	}
	share := float64(record.Runs) / float64(max(s.CycleCount, 1))
	score := state.Score{
		Domain: name, Hours: round(hours),
		Staleness:  round(domain.Weight * 10 * math.Log1p(hours/4)),
		Alert:      round(alertBonus(s, cfg.Signals, name, hours)),
		Balance:    round(cfg.Scoring.BalanceWeight * (1/float64(len(o.Domains)) - share)),
		Memo:       memoBonus(s, name),
		Confidence: round(confidenceWeight * record.Confidence.Float()),
	}
	if slices.ContainsFunc(s.Cascades, func(c state.Cascade) bool { return slices.Contains(c.Pending, name) }) {
		score.Cascade = cascadeBonus
	}
	if cfg.Mission != "" {
		score.Mission = round(missionWeight * domain.MissionAlignment)
	}
	if since < domain.MinInterval.Duration() && !updatesDue(s, cfg, name) && !diffDue(s, name, now) {
		score.Gate = fmt.Sprintf("it runs at most every %g h (min_interval_hours)", float64(domain.MinInterval))
	}
	return total(score)
}

func alertBonus(s *state.State, signals config.Signals, domain string, hours float64) float64 {
	switch worst := worstAlert(s, domain); {
	case worst == state.Critical:
		return signals.HealthAlertBonus
	case worst != state.Warning || s.Domain(domain).Acknowledged:
		return 0
	case hours >= float64(signals.AlertCooldown):
		return signals.HealthAlertBonus
	}
	return signals.HealthAlertBonus * hours / float64(signals.AlertCooldown)
}

func memoBonus(s *state.State, domain string) float64 {
	bonus := 0.0
	for _, m := range s.Memos {
		if m.Domain == domain && m.Until > s.CycleCount {
			bonus += m.Delta
		}
	}
	return bonus
}

func scoreImplementation(s *state.State, work []state.Action, now time.Time) state.Score {
	var hours, topRICE float64
	for _, a := range work {
		hours, topRICE = max(hours, now.Sub(a.QueuedAt).Hours()), max(topRICE, effectiveRICE(s, a, now))
	}
	score := state.Score{
		Domain: state.Implementation, Hours: round(hours),
		Pending:    pendingWeight * float64(min(len(work), pendingCounted)),
		Age:        round(ageWeight * min(hours, ageCountedHours)),
		RICE:       round(riceWeight * topRICE),
		Confidence: round(confidenceWeight * s.Domain(state.Implementation).Confidence.Float()),
		Memo:       memoBonus(s, state.Implementation),
	}
	if saturated(s) {
		score.Memo += s.Policy.Saturation.ImplementationBoost
	}
	if s.Passed >= passedOverAfter {
		score.PassedOver = passedOverBonus
	}
	if len(s.OpenChanges()) > 0 {
		score.OpenChange = -openChangeCost
	}
	return total(score)
}

// implementationGate keeps a long queue from starving observation.
func implementationGate(s *state.State, cfg config.Config, o Observation, next state.Action) string {
	switch wins := streak(s, state.Implementation); {
	case wins >= 2:
		return "it never wins three cycles in a row"
	case wins == 1 && !next.Asked && slices.ContainsFunc(o.Domains, func(d string) bool { return untested(s, cfg, o, d) }):
		return "it won the last cycle, and the head is untested"
	}
	return ""
}

func total(score state.Score) state.Score {
	for _, term := range score.Terms() {
		score.Total += term.Value
	}
	score.Total = round(score.Total)
	return score
}

func explainWork(work []state.Action) string {
	if work[0].Wanted() {
		return fmt.Sprintf("a person asked for %s: %s", work[0].ID, work[0].Title)
	}
	return fmt.Sprintf("%s is the best of %d waiting: %s", work[0].ID, len(work), work[0].Title)
}

func explainDomain(s *state.State, cfg config.Config, o Observation, score state.Score) string {
	switch {
	case s.Domain(score.Domain).LastRun.IsZero():
		return "it has never run"
	case untested(s, cfg, o, score.Domain):
		return "the default branch has a commit that has not been tested"
	case updatesDue(s, cfg, score.Domain):
		return "a merged update or `ooda recheck` has outdated its last check"
	case score.Alert > max(score.Staleness, score.Cascade):
		return "it has a " + string(worstAlert(s, score.Domain)) + " alert"
	case score.Cascade > score.Staleness:
		return "an event in another domain calls on it"
	}
	return "it scores highest, having last run " + FormatDuration(time.Duration(score.Hours*float64(time.Hour))) + " ago"
}
