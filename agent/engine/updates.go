package engine

import (
	"slices"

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
