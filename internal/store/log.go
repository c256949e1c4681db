package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ooda/ooda/agent/state"
)

// logLength is how many decisions the folder keeps: six weeks at the default interval.
const logLength = 2000

func (h Home) logPath(cycle int) string {
	return h.Path("evolve", "decisions", fmt.Sprintf("%08d.json", cycle))
}

// appendLog keeps one file a decision, which makes a repeat harmless.
func (h Home) appendLog(recent []state.Decision) error {
	for _, d := range recent {
		if kept, _, _ := ReadJSON[state.Decision](h.logPath(d.Cycle)); kept.Cycle == d.Cycle && kept.EndedAt.Equal(d.EndedAt) {
			continue
		}
		if err := WriteJSON(h.logPath(d.Cycle), d); err != nil {
			return err
		}
		_ = os.Remove(h.logPath(d.Cycle - logLength)) // there is none in a young project
		if d.Cycle == recent[len(recent)-1].Cycle {
			return h.shelveAfter(d.Cycle)
		}
	}
	return nil
}

// shelveAfter moves aside the later decisions of a project that has since been
// started afresh, or from an older snapshot.
func (h Home) shelveAfter(cycle int) error {
	entries, err := os.ReadDir(h.Path("evolve", "decisions"))
	newest := filepath.Base(h.logPath(cycle))
	for _, entry := range entries {
		if name := entry.Name(); name > newest && isDecision(name) {
			err = errors.Join(err, os.MkdirAll(h.Path("evolve", "earlier_decisions"), 0o700),
				os.Rename(h.Path("evolve", "decisions", name), h.Path("evolve", "earlier_decisions", name)))
		}
	}
	return err
}

var isDecision = regexp.MustCompile(`^\d+\.json$`).MatchString

// Decisions returns the latest decisions, up to limit, oldest first.
func (h Home) Decisions(limit int) ([]state.Decision, error) {
	entries, err := os.ReadDir(h.Path("evolve", "decisions"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	log := []state.Decision{}
	for _, entry := range slices.Backward(entries) {
		if len(log) == limit {
			break
		}
		if !isDecision(entry.Name()) {
			continue
		}
		d, found, err := ReadJSON[state.Decision](h.Path("evolve", "decisions", entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("%w: delete it to read the rest of the log", err)
		}
		if found {
			log = append(log, d)
		}
	}
	slices.Reverse(log)
	return log, nil
}

// Record returns a change's last saved record, which outlives its place in the state.
func (h Home) Record(id string) (state.Change, bool, error) {
	return ReadJSON[state.Change](h.RecordPath(id))
}

// RecordPath is where an ended change's record lives.
func (h Home) RecordPath(id string) string { return h.Change(id, recordFile) }

// Answers returns what people have answered to a change, oldest first.
func (h Home) Answers(change string) []state.Answer {
	answers, _, _ := ReadJSON[[]state.Answer](h.Change(change, answersFile)) // nothing depends on them
	return answers
}

// appendAnswers keeps every answer, of which the state holds only each change's last.
func (h Home) appendAnswers(open []*state.TrackedChange) (err error) {
	for _, c := range open {
		if answer, kept := c.Orders.Answer, h.Answers(c.ID); answer.ID != "" && !slices.Contains(kept, answer) {
			err = errors.Join(err, WriteJSON(h.Change(c.ID, answersFile), append(kept, answer)))
		}
	}
	return err
}
