package store

import (
	"os"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// Updates returns what update-deps last found, in whichever domain, or nil.
func (h Home) Updates() (newest *state.Updates) {
	domains, _ := os.ReadDir(h.Path()) // with no home, it has never run
	for _, domain := range domains {
		if u := h.Saved(domain.Name(), engine.UpdateDeps).Report.Updates; u != nil && (newest == nil || u.CheckedAt.After(newest.CheckedAt)) {
			newest = u
		}
	}
	return newest
}
