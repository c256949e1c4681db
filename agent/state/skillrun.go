package state

import "encoding/json"

// SkillRun is a skill's last run in a domain, whole.
type SkillRun struct {
	Run    string          `json:"run"` // names the cycle, so that a retry finds its own result
	Report Report          `json:"report"`
	Edit   *Edit           `json:"edit,omitempty"`
	Memory json.RawMessage `json:"memory,omitempty"` // the skill's own
	// Earlier is the findings of the last whole report, which a partial one does not clear.
	Earlier []Finding `json:"earlier,omitempty"`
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
