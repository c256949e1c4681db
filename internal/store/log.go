package store

import (
	"slices"

	"github.com/ooda/ooda/agent/state"
)

// Decisions returns the latest decisions, up to limit, oldest first. One
// that saw a failure has the verdict that its search came to.
func (h Home) Decisions(limit int) ([]state.Decision, error) {
	log, verdicts := []state.Decision{}, map[int]*state.Main{}
	for e, err := range h.Journal("cycle", "verdict") {
		switch n := len(log); {
		case err != nil:
			return nil, err
		case e.Verdict != nil:
			verdicts[e.Verdict.Cycle] = &e.Verdict.Main
		case e.Cycle == nil, n > 0 && e.Cycle.Cycle >= log[n-1].Cycle: // of a project that has since been started afresh
		case n < limit:
			if main := verdicts[e.Cycle.Cycle]; main != nil {
				e.Cycle.Main = main
			}
			log = append(log, *e.Cycle)
		}
		if len(log) >= limit {
			break
		}
	}
	slices.Reverse(log)
	return log, nil
}

// Incidents returns those that have ended, oldest first.
func (h Home) Incidents() (incidents []state.Incident, err error) {
	for e, err := range h.Journal("incident") {
		if err != nil {
			return nil, err
		}
		if e.Incident != nil {
			incidents = append(incidents, *e.Incident)
		}
	}
	slices.Reverse(incidents)
	return incidents, nil
}

// Record returns a change's last saved record, which outlives its place in the state.
func (h Home) Record(id string) (state.Change, bool, error) {
	return ReadJSON[state.Change](h.RecordPath(id))
}

// RecordPath is where an ended change's record lives.
func (h Home) RecordPath(id string) string { return h.Change(id, recordFile) }

// Answers returns what people have answered to a change, oldest first.
func (h Home) Answers(change string) (answers []state.Answer) {
	for e := range h.Journal("answer") { // nothing depends on them, so an error only ends the list
		if e.Answer != nil && e.Answer.Change == change {
			answers = slices.Insert(answers, 0, e.Answer.Answer)
		}
	}
	return answers
}
