// Package contracts reads what a skill promises: the YAML front matter of its
// SKILL.md, and the conditions on which it hands over to another skill.
package contracts

import (
	"time"

	"github.com/ooda/ooda/agent/units"
)

// Contract is a valid SKILL.md.
type Contract struct {
	Name        string
	Description string
	ReadOnly    bool
	Deprecated  bool         // never picked
	CostLimit   *units.Money // for one run; nil when not stated
	MaxFiles    int          // 0 when not stated; it only tightens the config
	MaxLines    int          // likewise
	Triggers    []Trigger
	Run         string // the command of a command skill
	Network     bool
	Timeout     time.Duration // 0 when not stated
	Body        string        // the Markdown: a model skill's brief
	Unused      []string      // its keys that belong to features of OODA-loop that we lack
}

// Trigger asks for the skill Target to run next when Condition holds.
type Trigger struct {
	Target    string `json:"target" need:"yes" is:"name"`
	Condition string `json:"condition" need:"yes" is:"condition"`
}
