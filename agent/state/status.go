package state

import (
	"fmt"
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Status answers "what is going on, and what waits for me?". It is the result
// of the status query and of `ooda status --json`.
type Status struct {
	Project      string            `json:"project"`
	Level        int               `json:"level"`
	Halted       bool              `json:"halted"`
	HaltReason   string            `json:"halt_reason"`
	Problem      string            `json:"problem,omitempty"`
	Unaccepted   string            `json:"unaccepted,omitempty"`
	Main         Main              `json:"main"`
	Drift        string            `json:"drift,omitempty"`
	ForYou       []string          `json:"for_you"`
	Search       *Search           `json:"search,omitempty"`
	Incident     *Incident         `json:"incident,omitempty"`
	Flaky        []Flake           `json:"flaky"`
	CycleCount   int               `json:"cycle_count"`
	CycleRunning bool              `json:"cycle_running"`
	NextCycleAt  time.Time         `json:"next_cycle_at"`
	QuietCycles  int               `json:"quiet_cycles"`
	SpentToday   units.Money       `json:"spent_today_usd"`
	Reserved     units.Money       `json:"reserved_usd,omitempty"` // the part of that which is only set aside
	DailyLimit   units.Money       `json:"daily_limit_usd"`
	Domains      map[string]Domain `json:"domains"`
	Alerts       []ActiveAlert     `json:"alerts"`
	Actions      []Action          `json:"actions"`
	Changes      []ChangeStatus    `json:"changes"`
	Approvals    []Approval        `json:"approvals"`
	Memos        []Memo            `json:"memos"`
	Cascades     []Cascade         `json:"cascades"`
	Learned      []string          `json:"learned"` // since the last cycle ended
	Warnings     []string          `json:"warnings"`
	Notes        []Note            `json:"notes"`
	Totals       Totals            `json:"totals"`
	Temporal     *Temporal         `json:"temporal,omitempty"`
	Running      *bool             `json:"running,omitempty"` // this and the rest are known to the command, and never to history
	StateDir     string            `json:"state_dir,omitempty"`
	Updates      *Updates          `json:"updates,omitempty"`
	HaltFile     string            `json:"halt_file,omitempty"`
	Console      *Console          `json:"console,omitempty"`
}

// Console says where a running console can be found. Neither address signs anyone in.
type Console struct {
	URL       string `json:"url"`
	PublicURL string `json:"public_url,omitempty"`
}

// AwaitingApproval is the status of a change that has asked a person.
const AwaitingApproval = "awaiting_approval"

// ChangeStatus is a change as the operator sees it.
type ChangeStatus struct {
	ID            string      `json:"id"`
	Title         string      `json:"title"`
	Status        string      `json:"status"` // its outcome, AwaitingApproval, or its stage
	WaitsFor      WaitKind    `json:"waits_for,omitempty"`
	Open          bool        `json:"open"`
	Cycle         int         `json:"cycle"` // that started it
	Action        string      `json:"action"`
	Domain        string      `json:"domain"`
	Branch        string      `json:"branch"`
	URL           string      `json:"url,omitempty"`
	Commit        string      `json:"commit,omitempty"`
	ReviewReasons []string    `json:"review_reasons"`
	Detail        string      `json:"detail,omitempty"` // what it waits for, or why it ended
	Tests         *Tests      `json:"tests,omitempty"`
	Cost          units.Money `json:"cost_usd"`
}

// Temporal says where a running project can be found.
type Temporal struct {
	Address    string `json:"address"`
	UI         string `json:"ui"`
	WorkflowID string `json:"workflow_id"`
}

// Status describes the change for the operator.
func (t *TrackedChange) Status() ChangeStatus {
	status := ChangeStatus{
		ID: t.ID, Title: t.Title(), Status: string(t.Stage), Open: t.Open(), Cycle: t.Cycle, Action: t.Action.ID,
		Domain: t.Action.Domain, Branch: t.Branch, URL: t.URL, Commit: t.Commit,
		ReviewReasons: append([]string{}, t.Reasons...), WaitsFor: t.Wait.For, Detail: t.Wait.Why, Tests: t.Proof.Tests, Cost: t.Spent,
	}
	switch {
	case !t.Open():
		status.Status, status.Detail = string(t.Outcome), t.Reason
	case t.Stage == Verifying:
		status.Status = string(Merged)
	case t.Asking():
		status.Status = AwaitingApproval
	case t.Approval.ID != "": // answered, though the change has not said so yet
		status.WaitsFor, status.Detail = "", ""
	}
	return status
}

// Line says how a change stands.
func (c ChangeStatus) Line() string {
	line := fmt.Sprintf("change %s: %s", c.ID, c.Status)
	if c.Commit != "" {
		line += fmt.Sprintf(" (commit %.8s)", c.Commit)
	}
	if c.Detail != "" {
		line += ": " + c.Detail
	}
	return line
}

// Booked returns what has really been spent today.
func (s Status) Booked() units.Money { return s.SpentToday - s.Reserved }
