package store

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
)

func TestSaveLeavesANewerSnapshot(t *testing.T) {
	for text, want := range map[string]error{
		`{"format_version": 999}`:                                       ErrNewerFormat,
		`{"format_version": 2, "position": {"number": 3, "event": 1}}`:  ErrNewerState,
		`{"format_version": 2, "position": {"number": 2, "event": 51}}`: ErrNewerState,
	} {
		home, s := Home(t.TempDir()), sample()
		put(t, home.SnapshotPath(), text)
		s.Position = state.Position{Number: 2, Event: 50}
		require.ErrorIs(t, home.Save(&s), want)
		kept, err := os.ReadFile(home.SnapshotPath())
		require.NoError(t, err)
		assert.Equal(t, text, string(kept))
		assert.NoDirExists(t, home.Path(journalFolder))
	}
}

func TestTheFirstFormatReadsAsTheEarliestPosition(t *testing.T) {
	home := Home(t.TempDir())
	put(t, home.SnapshotPath(), `{"format_version": 1, "project": "shop", "cycle_count": 7}`)
	s, _, err := home.Load()
	require.NoError(t, err)
	assert.Equal(t, state.State{Project: "shop", CycleCount: 7}, s)

	s.Position = state.Position{Number: 1, Run: "run", Event: 3, At: noon, Read: map[string]int{"task": 1}}
	require.NoError(t, home.Save(&s))
	head, _, err := ReadJSON[snapshot](home.SnapshotPath())
	require.NoError(t, err)
	assert.Equal(t, snapshot{2, s}, head, "which the first release refuses, rather than drop the position")
}
