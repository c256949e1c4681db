package state

import (
	"time"

	"github.com/ooda/ooda/agent/units"
)

// ActionStatus is how far an action has come.
type ActionStatus string

// The statuses of an action. The first two are open.
const (
	Pending    ActionStatus = "pending"
	InProgress ActionStatus = "in_progress"
	Completed  ActionStatus = "completed"
	Dropped    ActionStatus = "rejected"
	GivenUp    ActionStatus = "failed"
	Withdrawn  ActionStatus = "withdrawn"
)

// Action is a piece of work in the queue. Its evidence stays on disk, in the
// report of the skill that raised it.
type Action struct {
	ID         string       `json:"id"`
	Title      string       `json:"title"`
	Status     ActionStatus `json:"status"`
	Domain     string       `json:"domain"`
	Skill      string       `json:"skill,omitempty"` // that raised it; none for a task
	Task       string       `json:"task,omitempty"`  // the operator's own words
	RICE       float64      `json:"rice_score"`
	QueuedAt   time.Time    `json:"queued_at"`
	EndedAt    time.Time    `json:"ended_at,omitzero"`
	Attempts   int          `json:"attempts,omitempty"`
	LastChange string       `json:"last_change,omitempty"` // that ended unmerged, for the next to learn from
	Asked      bool         `json:"asked,omitempty"`       // the operator approved it by name
	AnsweredBy string       `json:"answered_by,omitempty"` // who approved or dropped it
	Origin
}

// Open reports whether the action is waiting or being worked on.
func (a Action) Open() bool { return a.Status == Pending || a.Status == InProgress }

// Wanted reports whether a person has asked for the action, here or on the forge.
func (a Action) Wanted() bool { return a.Asked || a.Approved }

// Action returns the action with an id, or nil.
func (s *State) Action(id string) *Action {
	return Find(s.Actions, func(a Action) bool { return a.ID == id })
}

// BarredWork keeps finished work from coming back while its cause lasts. There are
// hundreds, so it holds digests and not text.
type BarredWork struct {
	Work     string `json:"work"`               // its fingerprint
	By       string `json:"by,omitempty"`       // the skill whose reports show whether the cause lasts
	Approved bool   `json:"approved,omitempty"` // a person had asked for it already, so the same request does not lift the bar
}

// Merge is a change that reached the default branch.
type Merge struct {
	Change   string    `json:"change"`
	Title    string    `json:"title"`
	Source   string    `json:"source,omitempty"`
	Skill    string    `json:"skill,omitempty"` // that raised its action
	Commit   string    `json:"commit"`
	Base     string    `json:"base,omitempty"` // with Patch, our own part of it, which is all that a revert undoes
	Patch    string    `json:"patch,omitempty"`
	Cycle    int       `json:"cycle"` // the latest that had started by then
	At       time.Time `json:"at"`
	Reverted bool      `json:"reverted,omitempty"`
}

// Checkpoint is how things stood before a cycle acted.
type Checkpoint struct {
	Cycle      int                         `json:"cycle"`
	Idle       int                         `json:"idle,omitempty"` // the cycles just before it that did not act, for which it stands too
	Head       string                      `json:"head"`
	Confidence map[string]units.Confidence `json:"confidence"`
	Queue      []string                    `json:"queue,omitempty"` // the ids of the open actions
}

// Rollback is an operator's order to undo the merges from a cycle on.
type Rollback struct {
	Cycle  int       `json:"cycle"`
	At     time.Time `json:"at"`
	Merges []Merge   `json:"merges,omitempty"` // newest first
}
