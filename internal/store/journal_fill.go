package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

// The first release had no journal. It kept a file for each decision, and each ended change's record.
var (
	decisionFolders = []string{"evolve/earlier_decisions", "evolve/decisions"}
	decisionFiles   = []string{"evolve/earlier_decisions/[0-9]*.json", "evolve/decisions/[0-9]*.json"}
)

// filledFile is there once the journal has all that came before it.
const filledFile = journalFolder + "/filled"

func (h Home) journalUnfilled() bool { return !h.has(filledFile) }

// fillJournal writes what came before the journal into it. After a kill it is done again, and the keys keep that from repeating anything.
func (h Home) fillJournal(s *state.State) error {
	if h.journalUnfilled() {
		if err := h.appendLines(linesOf(h.earlierEntries(s)), func() []string { return h.glob(journalFiles) }); err != nil {
			return err
		}
		if err := WriteFile(h.Path(filledFile), nil); err != nil {
			return err
		}
	}
	var err error
	for _, file := range h.glob(decisionFiles...) {
		if !throughLink(string(h), h.Path(file)) {
			err = errors.Join(err, os.Remove(h.Path(file)))
		}
	}
	for _, folder := range h.glob(decisionFolders...) {
		_ = syscall.Rmdir(h.Path(folder)) // unless someone has put a file of their own there
	}
	return err
}

// earlierEntries returns what a snapshot and the files beside it tell of the past, oldest first.
func (h Home) earlierEntries(s *state.State) (entries []state.Entry) {
	spend := func(id string, amount units.Money, at time.Time) {
		if amount > 0 {
			entries = append(entries, state.Entry{Key: fmt.Sprintf("spend:%s:%d:earlier", id, at.Unix()), At: at, Spend: &state.Spend{For: id, Amount: amount}})
		}
	}
	decisions := h.earlierDecisions(s)
	var latest time.Time
	for _, d := range decisions {
		entry := d.Entry()
		if entry.At.After(latest) {
			latest = entry.At
		}
		entry.At = latest // so that they stay in order, whatever the clock did
		entries = append(entries, entry)
		spend(fmt.Sprint("cycle-", d.Cycle), d.Cost, d.EndedAt)
	}
	changes := h.earlierChanges(s)
	for _, c := range changes {
		at := cmp.Or(c.PushedAt, c.StartedAt)
		if merge := state.Find(s.Merges, func(m state.Merge) bool { return m.Change == c.ID }); merge != nil {
			at = merge.At
		}
		if c.Turn.ID != "" { // the rest is booked when its turn ends
			c.Spent = c.Turn.From
		}
		spend(c.ID, c.Spent, c.StartedAt)
		if answer := c.Orders.Answer; answer.ID != "" {
			entries = append(entries, state.Entry{Key: "answer:" + answer.ID + ":earlier", At: cmp.Or(answer.At, at), Answer: &state.ChangeAnswer{Change: c.ID, Answer: answer}})
		}
		if !c.Open() {
			entries = append(entries, c.Status().Entry(at))
		}
	}
	entries = append(entries, earlierIncidents(decisions, changes)...)
	slices.SortStableFunc(entries, func(a, b state.Entry) int { return a.At.Compare(b.At) })
	return entries
}

func (h Home) earlierDecisions(s *state.State) (decisions []state.Decision) {
	for _, file := range h.glob(decisionFiles...) {
		if d, found, _ := ReadJSON[state.Decision](h.Path(file)); found { // a damaged one has nothing to tell
			decisions = append(decisions, d)
		}
	}
	filed := map[string]bool{}
	for _, d := range decisions {
		filed[d.Entry().Key] = true
	}
	return append(decisions, slices.DeleteFunc(slices.Clone(s.Log), func(d state.Decision) bool { return filed[d.Entry().Key] })...)
}

func (h Home) earlierChanges(s *state.State) []state.TrackedChange {
	changes := slices.Clone(s.Changes)
	for _, file := range h.glob(path.Join("changes/*", recordFile)) {
		if record, found, _ := ReadJSON[state.Change](h.Path(file)); found && record.ID != "" && s.Change(record.ID) == nil {
			changes = append(changes, state.TrackedChange{Change: record})
		}
	}
	return changes
}

// earlierIncidents finds the times from a red run to a green one. They have no culprit, since nothing searched for one.
func earlierIncidents(decisions []state.Decision, changes []state.TrackedChange) (entries []state.Entry) {
	var open *state.Incident
	for _, d := range decisions {
		run := state.Find(d.Runs, func(r state.Run) bool { return r.Tests != nil })
		switch {
		case run != nil && !run.Tests.Green && open == nil:
			open = &state.Incident{Start: d.EndedAt, Commit: d.Head}
		case run != nil && run.Tests.Green && open != nil:
			open.End = d.EndedAt
			for _, c := range changes {
				if !c.Action.MendsTests || c.StartedAt.Before(open.Start) || c.StartedAt.After(open.End) {
					continue
				}
				if open.Cost += c.Spent; c.Commit != "" {
					open.Remedy = c.Remedy()
				}
			}
			entries, open = append(entries, open.Entry()), nil
		}
	}
	return entries
}
