package engine

import (
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// Recover takes in a change's record from its workflow's history. One with the
// number of the last report is the newer: a step changed it after that report.
func Recover(s *state.State, record state.Change, now time.Time) {
	c := s.Change(record.ID)
	if c == nil || !c.Open() || record.Seq < c.Seq {
		return
	}
	c.Seq = record.Seq - 1
	c.Orders.Serial = max(c.Orders.Serial, record.OrdersSeen) // it may have had orders that were never saved
	Apply(s, state.Event{At: now, Progress: &record})
}

// PrepareRestart prepares a state for a Temporal on which none of its workflows runs.
// A cycle that was running ends, and is booked at cycleCost.
func PrepareRestart(s *state.State, cycleCost units.Money, now time.Time) {
	update{s, now}.followClock()
	if s.Running != nil {
		Apply(s, state.Event{At: now, Ended: &state.Decision{
			Result: state.Interrupted, Reason: "the project was restored from its snapshot", Cost: cycleCost,
		}})
	}
	for _, c := range s.OpenChanges() {
		c.Started = false
		c.Orders.Serial++ // so that none counts as idle before it has looked again
	}
}

// Restarted tells the operator why the workflows were started again.
func Restarted(s *state.State, why string) {
	update{State: s}.learn("the project was started again from its snapshot, because " + why)
}
