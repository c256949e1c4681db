package state

import (
	"time"
)

// ApprovalKind is what a person is asked to allow.
type ApprovalKind string

// The kinds of approval.
const (
	ApproveMerge  ApprovalKind = "merge"
	ApproveTool   ApprovalKind = "tool"
	ApprovePush   ApprovalKind = "push"
	ApproveBudget ApprovalKind = "budget"
	ApproveSetup  ApprovalKind = "setup"
	ApproveDeploy ApprovalKind = "deploy"
)

// Approval is a question to a person. Its id stands for one exact thing.
type Approval struct {
	ID      string       `json:"id"`
	Kind    ApprovalKind `json:"kind"`
	Summary string       `json:"summary"`
	Change  string       `json:"change"`
}

// Question is the exact tool call that an approval asks about.
type Question struct {
	ID      string `json:"id"`
	Tool    string `json:"tool"`
	Input   string `json:"input"`
	Detail  string `json:"detail"`
	Reason  string `json:"reason"`
	Warning string `json:"warning,omitempty"`
}

// Answer is a person's reply to an approval, an action or a change.
type Answer struct {
	ID       string    `json:"id"`
	Approved bool      `json:"approved,omitempty"`
	By       string    `json:"by,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	At       time.Time `json:"at,omitzero"`
	Request  string    `json:"request,omitempty"` // see Note
	// Revision numbers, within a change, an answer that sends it back to its author with Reason.
	Revision int `json:"revision,omitempty"`
}

// Verb is "approved", "sent back" or "rejected".
func (a Answer) Verb() string {
	switch {
	case a.Approved:
		return "approved"
	case a.Revision > 0:
		return "sent back"
	}
	return "rejected"
}
