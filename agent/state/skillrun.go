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

// With returns the run with a newer report.
func (r SkillRun) With(report Report, memory json.RawMessage) SkillRun {
	next := SkillRun{Run: r.Run, Report: report, Memory: memory}
	if report.Partial && r.Report.Partial {
		next.Earlier = r.Earlier
	} else if report.Partial {
		next.Earlier = r.Report.Findings
	}
	return next
}
