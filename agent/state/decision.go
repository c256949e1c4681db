package state

import (
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Result is how a cycle ended.
type Result string

// The results. Only Errored and TimedOut count towards the failure breaker.
const (
	Succeeded   Result = "success"
	Errored     Result = "error"
	TimedOut    Result = "timed_out"
	Idle        Result = "idle"        // no domain could run
	Skipped     Result = "skip"        // an outage, a missing key or a cap
	Halted      Result = "halted"      // HALT ended it
	Interrupted Result = "interrupted" // the worker was away for too long
)

// Score is one domain's claim on a cycle, term by term.
type Score struct {
	Domain     string  `json:"domain"`
	Total      float64 `json:"score"`
	Hours      float64 `json:"hours,omitempty"` // since it ran, or since its oldest action was queued
	Staleness  float64 `json:"staleness,omitempty"`
	Alert      float64 `json:"alert,omitempty"`
	Cascade    float64 `json:"cascade,omitempty"`
	Balance    float64 `json:"balance,omitempty"`
	Memo       float64 `json:"memo,omitempty"`
	Confidence float64 `json:"confidence,omitempty"`
	Mission    float64 `json:"mission,omitempty"`
	Pending    float64 `json:"pending,omitempty"`
	Age        float64 `json:"age,omitempty"`
	RICE       float64 `json:"rice,omitempty"`
	PassedOver float64 `json:"passed_over,omitempty"`
	OpenChange float64 `json:"open_change,omitempty"`
	Gate       string  `json:"gate,omitempty"` // why it could not win, whatever its score
}

// Term is one named part of a score.
type Term struct {
	Name  string
	Value float64
}

// Terms returns the parts of the score that are not zero.
func (s Score) Terms() []Term {
	var terms []Term
	for _, t := range []Term{
		{"staleness", s.Staleness}, {"alert", s.Alert}, {"cascade", s.Cascade}, {"pending", s.Pending},
		{"age", s.Age}, {"rice", s.RICE}, {"passed over", s.PassedOver}, {"open change", s.OpenChange},
		{"balance", s.Balance}, {"memo", s.Memo}, {"confidence", s.Confidence}, {"mission", s.Mission},
	} {
		if t.Value != 0 {
			terms = append(terms, t)
		}
	}
	return terms
}

// LeftOut is a domain that a cycle did not score.
type LeftOut struct {
	Domain string `json:"domain"`
	Why    string `json:"why"`
}

// Choice is what a cycle decided, and why.
type Choice struct {
	Domain  string    `json:"selected_domain,omitempty"` // none when nothing could run
	Skill   string    `json:"selected_skill,omitempty"`
	Action  string    `json:"action,omitempty"` // to be worked on, when implementation wins
	Why     string    `json:"why,omitempty"`
	Scores  []Score   `json:"scores,omitempty"` // best first
	LeftOut []LeftOut `json:"left_out,omitempty"`
	Backlog bool      `json:"work_pending,omitempty"`
}

// Run is one skill's part in a cycle.
type Run struct {
	Skill   string `json:"skill"`
	Domain  string `json:"domain"`
	Result  Result `json:"result"`
	Summary string `json:"summary,omitempty"`
	Tests   *Tests `json:"tests,omitempty"`
	Outage  bool   `json:"outage,omitempty"` // which is why it was skipped
}

// Decision is the log's entry for one cycle: all that its card shows.
type Decision struct {
	Cycle     int       `json:"cycle"`
	StartedAt time.Time `json:"timestamp"`
	EndedAt   time.Time `json:"ended_at"`
	Level     int       `json:"level"`
	Head      string    `json:"head,omitempty"`
	Main      *Main     `json:"main,omitempty"` // as the cycle left it
	Choice
	Result     Result                      `json:"result"`
	Reason     string                      `json:"reason,omitempty"` // for any result but success
	Runs       []Run                       `json:"runs,omitempty"`
	Did        []string                    `json:"did,omitempty"`
	Learned    []string                    `json:"learned,omitempty"`
	Changes    []string                    `json:"changes,omitempty"`
	Cost       units.Money                 `json:"cost_usd"`
	TotalSpent units.Money                 `json:"total_spent_usd"`
	Confidence map[string]units.Confidence `json:"confidence,omitempty"`
}
