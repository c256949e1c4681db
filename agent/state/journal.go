package state

import (
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Entry is a line of the journal. One of the fields after At is set.
type Entry struct {
	// Key starts with the name of that field. An entry whose key is there already is not written again.
	Key string    `json:"key"`
	At  time.Time `json:"at"`

	Cycle    *Decision     `json:"cycle,omitempty"`
	Verdict  *CycleVerdict `json:"verdict,omitempty"`
	Incident *Incident     `json:"incident,omitempty"`
	Outcome  *ChangeStatus `json:"outcome,omitempty"`
	Answer   *ChangeAnswer `json:"answer,omitempty"`
	Spend    *Spend        `json:"spend,omitempty"`
	Alert    *AlertChange  `json:"alert,omitempty"`
	Halt     *HaltChange   `json:"halt,omitempty"`
}

// AlertChange is a warning or a critical alert that was raised, or has cleared.
type AlertChange struct {
	ActiveAlert
	Cleared bool `json:"cleared,omitempty"`
}

// HaltChange is the start of a halt, or its end.
type HaltChange struct {
	Reason string `json:"reason,omitempty"`
	Lifted bool   `json:"lifted,omitempty"`
}

// CycleVerdict is what a search made of the failure that a cycle saw.
type CycleVerdict struct {
	Cycle int `json:"cycle"`
	Main
}

// ChangeAnswer is an answer, and the change that it was about, if any.
type ChangeAnswer struct {
	Change string `json:"change,omitempty"`
	Answer
}

// Spend is money that was booked for a cycle or a change.
type Spend struct {
	For    string      `json:"for"` // the grant's id, which starts with the cycle or the change
	Amount units.Money `json:"amount_usd"`
}

// Entry returns the decision as the journal holds it.
func (d Decision) Entry() Entry {
	return Entry{Key: fmt.Sprintf("cycle:%d:%d", d.Cycle, d.StartedAt.UnixMilli()), At: d.EndedAt, Cycle: &d}
}

// Entry returns an incident that has ended as the journal holds it.
func (i Incident) Entry() Entry {
	return Entry{Key: fmt.Sprintf("incident:%d", i.Start.UnixMilli()), At: i.End, Incident: &i}
}

// Remedy names a merged change as an incident's remedy.
func (c Change) Remedy() string {
	return fmt.Sprintf("change %s, merged as %.7s: %s", c.ID, c.Commit, c.Title())
}

// Entry returns a change that has ended as the journal holds it. One that is reverted later has a second.
func (c ChangeStatus) Entry(at time.Time) Entry {
	return Entry{Key: fmt.Sprintf("outcome:%s:%s", c.ID, c.Status), At: at, Outcome: &c}
}
