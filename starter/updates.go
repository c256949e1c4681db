package starter

import (
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

// updates prints how the dependencies stand, if update-deps has run.
func (out *printer) updates(u *state.Updates) {
	if u == nil {
		return
	}
	style := normal
	if u.Advisories != state.ScanClean {
		style = yellow
	}
	out.row("Updates", style, "%s (checked %s ago)", u.Summary(), engine.FormatDuration(time.Since(u.CheckedAt)))
	out.rows("Updates", faint, u.Lines())
}
