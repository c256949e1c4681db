// Package contracts reads what a skill promises: the YAML front matter of its
// SKILL.md, and the conditions on which it hands over to another skill.
package contracts

import (
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Contract is a valid SKILL.md.
type Contract struct {
	Name         string        `json:"name"`
	Description  string        `json:"description"`
	Phase        Phase         `json:"ooda_phase"`
	Version      string        `json:"version"`
	ReadOnly     bool          `json:"read_only"`
	Deprecated   bool          `json:"deprecated,omitempty"` // never picked
	Domains      []string      `json:"domains,omitempty"`
	BranchPrefix string        `json:"branch_prefix,omitempty"`
	CostLimit    *units.Money  `json:"cost_limit_usd,omitempty"` // for one run; nil when not stated
	MaxFiles     int           `json:"max_files,omitempty"`      // 0 when not stated; it only tightens the config
	MaxLines     int           `json:"max_lines,omitempty"`      // likewise
	Triggers     []Trigger     `json:"chain_triggers,omitempty"`
	Run          string        `json:"run,omitempty"` // the command of a command skill
	Network      bool          `json:"network,omitempty"`
	Timeout      time.Duration `json:"timeout_ns,omitempty"` // 0 when not stated
	Body         string        `json:"body,omitempty"`       // the Markdown: a model skill's brief
}

// Phase is the part of the loop that a skill serves.
type Phase string

// The phases.
const (
	Meta       Phase = "meta"
	Observe    Phase = "observe"
	Detect     Phase = "detect"
	Strategize Phase = "strategize"
	Execute    Phase = "execute"
	Support    Phase = "support"
)

// Trigger asks for the skill Target to run next when Condition holds.
type Trigger struct {
	Target    string `json:"target" need:"yes" is:"name"`
	Condition string `json:"condition" need:"yes" is:"condition"`
}
