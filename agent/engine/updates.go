package engine

import (
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

// UpdateDeps is the built-in skill that updates dependencies.
const UpdateDeps = "update-deps"

// groupUnderWay reports whether routine updates are on their way in. Any other update would conflict with their lockfile.
func groupUnderWay(s *state.State) bool {
	return slices.ContainsFunc(s.Actions, func(a state.Action) bool {
		return a.Status == state.InProgress && a.Skill == UpdateDeps && awaitsItsSkill(a)
	})
}

// updatesDue reports whether a domain is to check the dependencies again before its interval is over.
func updatesDue(s *state.State, cfg config.Config, domain string) bool {
	record := s.Domain(domain)
	return record.Overtaken || cfg.Domains[domain].PrimarySkill == UpdateDeps && s.RecheckedAt.After(record.LastRun)
}

// awaitsRescan reports whether an alert is of update-deps, and older than the last merged update.
func awaitsRescan(s *state.State, a state.ActiveAlert) bool {
	return a.Skill == UpdateDeps && s.Domain(a.Domain).Overtaken
}

func lastUpdateAt(s *state.State) (at time.Time) {
	for _, m := range s.Merges {
		if m.Skill == UpdateDeps {
			at = m.At
		}
	}
	return at
}

// RefreshUpdates brings what update-deps last said of each package up to date with what has become of its work since.
func RefreshUpdates(s *state.State, u *state.Updates) {
	if u == nil {
		return
	}
	barred := FatesOf(s, UpdateDeps).Barred
	for i, d := range u.Packages {
		queued := state.Find(s.Actions, func(a state.Action) bool {
			return a.Source == d.Source && a.Status == state.Pending && awaitsItsSkill(a)
		})
		switch {
		case d.Source == "":
		case queued != nil:
			u.Packages[i].Why = "its group waits in the queue, as " + queued.ID
		case slices.Contains(barred, d.Source):
			u.Packages[i].Why = "held back: " + state.UpdateBarred
		case slices.ContainsFunc(s.Merges, func(m state.Merge) bool { return m.Source == d.Source && m.At.After(u.CheckedAt) }):
			u.Packages[i].Why = "its change has merged since this check"
		}
	}
}

// Fates is what has become of a skill's work, by source.
type Fates struct {
	Queued, UnderWay []string
	Barred           []string // rejected, reverted or given up
}

// FatesOf returns what has become of the work that a skill's earlier reports raised.
func FatesOf(s *state.State, skill string) (f Fates) {
	for _, a := range s.Actions {
		switch {
		case a.Skill != skill:
		case a.Status == state.Pending:
			f.Queued = append(f.Queued, a.Source)
		case a.Status == state.InProgress:
			f.UnderWay = append(f.UnderWay, a.Source)
		}
	}
	for _, b := range s.Barred {
		if b.By == skillHash(skill) {
			f.Barred = append(f.Barred, b.Work)
		}
	}
	return f
}
