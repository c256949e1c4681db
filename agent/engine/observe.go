package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// The built-in skills that the rules know by name.
const (
	CheckTests = "check-tests"
	DevCycle   = "dev-cycle"
)

const (
	contrarianBonus  = 1.0
	contrarianCycles = 3
)

// Observation is what a cycle finds before it thinks.
type Observation struct {
	Head    string          `json:"head,omitempty"` // of the default branch; none when the forge is out of reach
	Domains []string        `json:"domains"`        // in play, heaviest first
	LeftOut []state.LeftOut `json:"left_out,omitempty"`
	// NoWriting says why implementation cannot run although the level allows it.
	NoWriting string `json:"no_writing,omitempty"`
	// NoAuthor says why it can only revert or pin.
	NoAuthor   string           `json:"no_author,omitempty"`
	Unreadable state.Unreadable `json:"unreadable,omitzero"` // why there is no Head
	Drift      string           `json:"drift,omitempty"`     // as in state.Branch
}

// WhyNotAllowed returns why a skill may not run in a cycle, or "". Every link of a chain passes it.
func WhyNotAllowed(cfg config.Config, skill contracts.Contract, cycle int) string {
	switch {
	case !allowed(cfg, skill.Name):
		return skill.Name + " is not in safety.skill_allowlist"
	case skill.Deprecated:
		return skill.Name + " is deprecated"
	case skill.ReadOnly:
		return ""
	case cfg.Level() < config.Autonomous:
		return fmt.Sprintf("%s writes, and level %d only watches", skill.Name, cfg.Level())
	case !cfg.Implementation.Enabled:
		return "implementation.enabled is false"
	case cycle == 1 && cfg.Safety.FirstCycleObserveOnly:
		return "the first cycle only observes"
	}
	return ""
}

func allowed(cfg config.Config, skill string) bool {
	return len(cfg.Safety.SkillAllowlist) == 0 || slices.Contains(cfg.Safety.SkillAllowlist, skill)
}

// UsableDomains sorts the configured domains into those in play and those left out.
// unfit says why a skill cannot run now, or "".
func UsableDomains(cfg config.Config, unfit func(skill string) string) Observation {
	var o Observation
	names := slices.SortedFunc(maps.Keys(cfg.Domains), func(a, b string) int {
		return cmp.Or(cmp.Compare(cfg.Domains[b].Weight, cfg.Domains[a].Weight), cmp.Compare(a, b))
	})
	for _, name := range names {
		domain := cfg.Domains[name]
		if !domain.Active() {
			continue
		}
		why := unfit(domain.PrimarySkill)
		if level := cfg.Level(); why == "" && level < 2 && len(o.Domains) > level {
			why = fmt.Sprintf("level %d leaves it out (`ooda level 2` watches all)", level)
		}
		if why == "" && len(o.Domains) == maxDomains {
			why = fmt.Sprintf("only the %d heaviest domains are watched", maxDomains)
		}
		if why == "" {
			o.Domains = append(o.Domains, name)
		} else {
			o.LeftOut = append(o.LeftOut, state.LeftOut{Domain: name, Why: why})
		}
	}
	o.NoWriting = unfit(DevCycle)
	return o
}

// Orient says what must be brought up to date before the cycle decides.
func Orient(s *state.State, cfg config.Config, o Observation) state.Oriented {
	oriented := state.Oriented{Head: o.Head, Domains: o.Domains, Configured: slices.Sorted(maps.Keys(cfg.Domains)), Unreadable: o.Unreadable}
	oriented.Unreadable.Why, oriented.Drift = plain.JSONLine(o.Unreadable.Why, DetailBytes), plain.JSONLine(o.Drift, DetailBytes)
	oriented.Unwatched, oriented.NoAuthor = unwatched(cfg, o), plain.JSONLine(o.NoAuthor, DetailBytes)
	if interval := cfg.Memory.ContrarianCheckInterval; (s.CycleCount+1)%interval == 0 && len(o.Domains) > 0 && len(s.Picks) > 0 {
		oriented.Memos = []state.Memo{contrarian(s, o.Domains, interval)}
	}
	return oriented
}

// contrarian argues from the log against the domain that has had the most cycles.
func contrarian(s *state.State, domains []string, window int) state.Memo {
	picks := s.Picks[max(len(s.Picks)-window, 0):]
	wins := func(domain string) int { return count(picks, func(pick string) bool { return pick == domain }) }
	byWins := func(a, b string) int { return cmp.Or(wins(a)-wins(b), cmp.Compare(a, b)) }
	most, least := slices.MaxFunc(picks, byWins), slices.MinFunc(domains, byWins)
	cycle := s.CycleCount + 1
	memo := state.Memo{Type: "contrarian", Cycle: cycle}
	memo.Message = fmt.Sprintf("%s took %d of the last %d cycles, and the last %d found nothing new; ", most, wins(most), len(picks), s.Quiet)
	if least == most {
		memo.Message += "no other domain is in play"
		return memo
	}
	memo.Domain, memo.Delta, memo.Until = least, contrarianBonus, cycle+contrarianCycles-1
	memo.Message += fmt.Sprintf("%s took %d, so it gains %+.1f for %d cycles", least, wins(least), contrarianBonus, contrarianCycles)
	return memo
}

func count[T any](list []T, match func(T) bool) int {
	n := 0
	for _, item := range list {
		if match(item) {
			n++
		}
	}
	return n
}
