package starter

import (
	"time"

	"github.com/ooda/ooda/agent/state"
)

// searchInterval spaces out the lines about a search, whose trials may take a moment each.
const searchInterval = 2 * time.Second

// progress prints a line when a cycle starts, as a search goes on, and when a change's status changes.
type progress struct {
	cycle   int
	changes map[string]string // what was last said of each
	doing   string            // what was last said of a search
	doingAt time.Time
	hints   bool // say how to answer an approval, since no card will soon
}

func (p *progress) begun() bool { return p.changes != nil }

func (p *progress) show(a *app, s *state.State) {
	first := !p.begun()
	if first {
		p.changes = map[string]string{}
	}
	if s.Running != nil && s.Running.Number != p.cycle {
		p.cycle = s.Running.Number
		a.warn("cycle %d is running", p.cycle)
	}
	if search := s.Search; search != nil && search.Doing != p.doing && time.Since(p.doingAt) > searchInterval {
		p.doing, p.doingAt = search.Doing, time.Now()
		a.warn("trial %d: %s", search.Trials, search.Doing)
	}
	for i := range s.Changes {
		c := &s.Changes[i]
		if c.Wait.For == state.ForTurn && !c.Idle() {
			continue
		}
		line := c.Status().Line()
		if line != p.changes[c.ID] && (!first || c.Open()) {
			a.warn("%s", line)
			if p.hints && c.Asking() {
				a.warn("%s", a.howToAnswer(c.Approval))
			}
		}
		p.changes[c.ID] = line
	}
}
