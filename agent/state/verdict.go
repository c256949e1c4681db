package state

import (
	"fmt"
	"strings"
	"time"
)

// Verdict is what the tests say of a commit. Only Green is success.
type Verdict string

// The verdicts.
const (
	Green   Verdict = "green"
	Red     Verdict = "red"     // the code is at fault
	Unknown Verdict = "unknown" // nobody can vouch for it
)

// Main is the verdict on the head of the default branch.
type Main struct {
	Commit   string   `json:"commit"` // empty while the head is not known
	Verdict  Verdict  `json:"verdict"`
	Culprit  string   `json:"culprit"`
	Suspects []string `json:"suspects"`
	Cause    string   `json:"cause"`
}

// String gives the verdict in a line.
func (m Main) String() string {
	line := string(m.Verdict)
	if m.Commit != "" {
		line += fmt.Sprintf(" at %.7s", m.Commit)
	}
	return strings.TrimSpace(line + ". " + m.Cause)
}

// Branch is what a project knows of its default branch. The last verdict holds only while Head is Tested.
type Branch struct {
	Head   string    `json:"head,omitempty"`
	SeenAt time.Time `json:"seen_at,omitzero"`
	// Unwatched says why no cycle runs the tests, if none does.
	Unwatched string `json:"unwatched,omitempty"`
	Drift     string `json:"drift,omitempty"`   // how the clone that is watched differs from its origin
	Pending   string `json:"pending,omitempty"` // a head whose CI was still running

	Tested       string     `json:"tested,omitempty"`
	Verdict      Verdict    `json:"verdict,omitempty"`
	Cause        string     `json:"cause,omitempty"`
	Outage       bool       `json:"outage,omitempty"` // the cause of an unknown verdict is likely to pass by itself
	Unreadable   Unreadable `json:"unreadable,omitzero"`
	UnknownSince time.Time  `json:"unknown_since,omitzero"`
	// Alerted is set from a message that the branch is not green until the one that it is.
	Alerted bool `json:"alerted,omitempty"`
}

// Unreadable says why the last cycle could not find the head.
type Unreadable struct {
	Why    string `json:"why,omitempty"`
	Outage bool   `json:"outage,omitempty"`
}

// Recheck is a request to judge the head again.
type Recheck struct {
	Serial int    `json:"serial"`
	ID     string `json:"id,omitempty"` // chosen by its sender, to find the answer among the notes
}

// Rechecked is the answer to the requests up to Serial: a report, or why there is none.
type Rechecked struct {
	Serial    int       `json:"serial"`
	StartedAt time.Time `json:"started_at"`
	Head      string    `json:"head,omitempty"`
	Reported  *Reported `json:"reported,omitempty"`
	Failure   string    `json:"failure,omitempty"`
	Halted    bool      `json:"halted,omitempty"`
}
