package state

import (
	"cmp"
	"time"
)

// Position is how far into its workflow's history a state is. It tells which
// of a snapshot and a database is the newer, and which signals are unread.
type Position struct {
	Number int            `json:"number"` // counts the Project's runs, across restarts
	Run    string         `json:"run_id"`
	Event  int            `json:"event"`
	At     time.Time      `json:"at,omitzero"`       // by Temporal's clock
	Read   map[string]int `json:"signals,omitempty"` // by name: how many of the run's signals the state holds
}

// After reports whether p is later than other.
func (p Position) After(other Position) bool {
	return cmp.Or(cmp.Compare(p.Number, other.Number), cmp.Compare(p.Event, other.Event)) > 0
}
