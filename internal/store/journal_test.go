package store

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

func saveEntries(t *testing.T, h Home, entries ...state.Entry) {
	t.Helper()
	require.NoError(t, h.Save(&state.State{Journal: entries}))
}

func cycleAt(n int, at time.Time) state.Entry {
	return state.Decision{Cycle: n, StartedAt: at, EndedAt: at}.Entry()
}

func cycles(t *testing.T, h Home, limit int) (numbers []int) {
	t.Helper()
	decisions, err := h.Decisions(limit)
	require.NoError(t, err)
	for _, d := range decisions {
		numbers = append(numbers, d.Cycle)
	}
	return numbers
}

func entries(t *testing.T, h Home, kinds ...string) (all []state.Entry) {
	t.Helper()
	for e, err := range h.Journal(kinds...) {
		require.NoError(t, err)
		all = append(all, e)
	}
	return all
}

func TestTheJournalKeepsEachEntryOnce(t *testing.T) {
	h := Home(t.TempDir())
	assert.Empty(t, cycles(t, h, 9))
	saveEntries(t, h, cycleAt(1, noon), cycleAt(2, noon))
	again := cycleAt(2, noon)
	again.At = noon.AddDate(0, 1, 0) // as after a restart, in another month
	saveEntries(t, h, again, cycleAt(3, again.At), cycleAt(10, again.At))
	assert.Len(t, entries(t, h, "cycle"), 4)
	assert.Equal(t, []int{1, 2, 3, 10}, cycles(t, h, 9))
	assert.Equal(t, []int{3, 10}, cycles(t, h, 2))
	assert.Empty(t, cycles(t, h, 0))
	saved, _, err := h.Load()
	require.NoError(t, err)
	assert.Empty(t, saved.Journal)

	saveEntries(t, h, cycleAt(3, noon.AddDate(-1, 0, 0)))
	assert.Equal(t, []int{1, 2, 3}, cycles(t, h, 9), "after a restore, and with the clock set back, the latest is the one that has just run")
}

func TestATornLineLosesNoOtherEntry(t *testing.T) {
	h := Home(t.TempDir())
	saveEntries(t, h, cycleAt(1, noon), cycleAt(2, noon))
	file := h.Path(journalFile(noon))
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(file, info.Size()-20))
	assert.Equal(t, []int{1}, cycles(t, h, 9))
	saveEntries(t, h, cycleAt(2, noon), cycleAt(3, noon))
	assert.Equal(t, []int{1, 2, 3}, cycles(t, h, 9))
}

func TestWhatTheJournalCannotTakeStaysInTheSnapshot(t *testing.T) {
	h := Home(t.TempDir())
	put(t, h.Path(journalFolder), "a file in a folder's place")
	require.Error(t, h.Save(&state.State{Journal: []state.Entry{cycleAt(1, noon)}}))
	saved, _, err := h.Load()
	require.NoError(t, err)
	require.NoError(t, os.Remove(h.Path(journalFolder)))
	require.NoError(t, h.Save(&saved))
	assert.Equal(t, []int{1}, cycles(t, h, 9))
}

func TestTheJournalKeepsAYearWhateverTheRetention(t *testing.T) {
	h := Home(t.TempDir())
	saveEntries(t, h, cycleAt(1, noon.AddDate(-2, 0, 0)), cycleAt(2, noon.AddDate(-1, 0, -1)), cycleAt(3, noon))
	require.NoError(t, h.Prune(nil, config.Retention{}, noon))
	assert.Equal(t, []int{2, 3}, cycles(t, h, 9))
}

func TestACycleHasTheVerdictOfItsSearch(t *testing.T) {
	h := Home(t.TempDir())
	red := state.Main{Verdict: state.Red, Culprit: "c"}
	saveEntries(t, h, cycleAt(1, noon), cycleAt(2, noon), state.Entry{Key: "verdict:1", At: noon, Verdict: &state.CycleVerdict{Cycle: 1, Main: red}})
	log, err := h.Decisions(9)
	require.NoError(t, err)
	assert.Equal(t, []*state.Main{&red, nil}, []*state.Main{log[0].Main, log[1].Main})
}

func TestTrialsAreKeptOnceAndByEpisode(t *testing.T) {
	h := Home(t.TempDir())
	for _, n := range []int{0, 1, 1, 10} {
		require.NoError(t, h.AddTrial("1-1", n, search.Trial{Search: "s", Took: time.Duration(n)}, noon))
	}
	require.NoError(t, h.AddTrial("1-12", 0, search.Trial{Search: "s"}, noon))
	trials, err := h.Trials("1-1")
	require.NoError(t, err)
	assert.Equal(t, []search.Trial{{Search: "s"}, {Search: "s", Took: 1}, {Search: "s", Took: 10}}, trials)
}

func TestTheJournalIsFilledFromWhatCameBefore(t *testing.T) {
	h := Home(t.TempDir())
	hour := func(n int) time.Time { return noon.Add(time.Duration(n) * time.Hour) }
	for n, green := range []bool{true, false, false, true} {
		d := state.Decision{Cycle: n + 1, StartedAt: hour(n), EndedAt: hour(n), Cost: 5, Runs: []state.Run{{Tests: &state.Tests{Green: green}}}}
		require.NoError(t, WriteJSON(h.Path("evolve", "decisions", fmt.Sprintf("%08d.json", d.Cycle)), d))
	}
	fix := state.Change{ID: "0000000a", Stage: state.Done, Outcome: state.Merged, Commit: "c", Spent: 70, StartedAt: hour(2)}
	fix.Action.MendsTests = true
	require.NoError(t, WriteJSON(h.RecordPath(fix.ID), fix))
	open := state.TrackedChange{Change: state.Change{ID: "0000000b", Stage: state.Writing, Spent: 900, Turn: state.TurnRequest{ID: "t", From: 300}, StartedAt: hour(3)}}
	open.Orders.Answer = state.Answer{ID: "q", By: "first"}
	s := state.State{Changes: []state.TrackedChange{open}}
	require.NoError(t, WriteJSON(h.SnapshotPath(), snapshot{1, s}))
	put(t, h.Path("evolve", "decisions", "notes.txt"), "the user's")

	check := func(when string) {
		assert.Equal(t, []int{1, 2, 3, 4}, cycles(t, h, 9), when)
		spent := 0
		for _, e := range entries(t, h, "spend") {
			spent += int(e.Spend.Amount)
		}
		assert.Equal(t, 4*5+70+300, spent, when)
		assert.Equal(t, []state.Answer{open.Orders.Answer}, h.Answers(open.ID), when)
		assert.Len(t, entries(t, h, "outcome"), 1, when)
		incidents, err := h.Incidents()
		require.NoError(t, err)
		assert.Equal(t, []state.Incident{{Start: hour(1), End: hour(3), Cost: 70, Remedy: fix.Remedy()}}, incidents, when)
	}
	check("before anything is written")
	assert.NoDirExists(t, h.Path(journalFolder))
	require.NoError(t, h.appendLines(linesOf(h.earlierEntries(&s)[:5]), h.recentJournal)) // as a kill leaves it
	require.NoError(t, h.Save(&s))
	check("after the first save")
	assert.Equal(t, []string{"evolve/decisions/notes.txt"}, h.glob("evolve/decisions/*"))
}
