package store

import (
	"slices"
	"time"

	"github.com/ooda/ooda/agent/digest"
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

// Since returns the entries of some kinds from a time on, oldest first.
func (h Home) Since(since time.Time, kinds ...string) ([]state.Entry, error) {
	entries := []state.Entry{}
	for e, err := range h.Journal(kinds...) {
		if err != nil {
			return nil, err
		}
		if e.At.Before(since.AddDate(0, 0, -1)) { // a day allows for a clock that was corrected
			break
		}
		if !e.At.Before(since) {
			entries = append(entries, e)
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

// Digest sums up the journal from since to until.
func (h Home) Digest(main state.Main, open *state.Incident, since, until time.Time) (digest.Digest, error) {
	entries, err := h.Since(since, digest.Kinds...)
	summary := digest.Of(entries, main, open, since, until)
	if updates := h.Updates(); updates != nil && updates.CheckedAt.After(since) {
		summary.Updates = updates
	}
	return summary, err
}

// Outcome returns how a change ended, as the journal last has it, or nil.
func (h Home) Outcome(id string) (*state.ChangeStatus, error) {
	for e, err := range h.Journal("outcome") {
		if err != nil || e.Outcome != nil && e.Outcome.ID == id {
			return e.Outcome, err
		}
	}
	return nil, nil
}
