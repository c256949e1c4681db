package engine

import (
	"slices"

	"github.com/ooda/ooda/agent/state"
)

// maxRechecks bounds the requests that wait. One run answers them all.
const maxRechecks = 5

// RecheckDue returns the newest request that a run starting now would answer. A running cycle
// ends first, and none starts meanwhile, so that neither overwrites the other's verdict with an older one.
func RecheckDue(s *state.State) (serial int, due bool) {
	if len(s.Rechecks) == 0 || s.Running != nil {
		return 0, false
	}
	return s.Rechecks[len(s.Rechecks)-1].Serial, true
}

func (p update) requestRecheck(id string) {
	id = NoteAbout(id)
	switch {
	case id != "" && slices.ContainsFunc(p.Rechecks, func(r state.Recheck) bool { return r.ID == id }):
	case p.Halt.On():
		p.refuse(id, "the project is halted, so nothing was tested")
	case len(p.Rechecks) == maxRechecks:
		p.refuse(id, "%d rechecks are waiting already: `ooda status` will give their verdict", maxRechecks)
	default:
		p.Serial++
		p.Rechecks = append(p.Rechecks, state.Recheck{Serial: p.Serial, ID: id})
	}
}

func (p update) rechecked(r state.Rechecked) {
	p.RecheckedAt = p.now
	if r.Head != "" {
		p.seeHead(r.Head, r.StartedAt)
	}
	if r.Reported != nil {
		p.report(*r.Reported)
	} else if !r.Halted {
		p.setVerdict(p.Branch.Head, state.Unknown, "The tests could not be run: "+r.Failure)
	}
	for len(p.Rechecks) > 0 && p.Rechecks[0].Serial <= r.Serial {
		if id := p.Rechecks[0].ID; r.Halted {
			p.refuse(id, "the project was halted before the tests had ended")
		} else {
			p.note(id, "the default branch is %s", MainOf(p.State))
		}
		p.Rechecks = p.Rechecks[1:]
	}
}
