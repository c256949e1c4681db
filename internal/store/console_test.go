package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

func TestAFleetKeepsItsLinksAsProjectsComeAndGo(t *testing.T) {
	a, b, c := Place{Private: t.TempDir()}, Place{Private: t.TempDir()}, Place{Private: t.TempDir()}
	links := func(queue string, places ...Place) []Link {
		dir, err := SharedConsole(places, queue)
		require.NoError(t, err)
		links, err := dir.Links()
		require.NoError(t, err)
		return links
	}
	require.Empty(t, links("ooda", b, c))
	link, err := c.ConsoleDirs()[0].Link("on-call")
	require.NoError(t, err)
	assert.Equal(t, []Link{link}, links("ooda", a, b, c), "made in one project, it holds for a fleet that has grown")
	assert.Empty(t, links("other/queue", b), "and not for another queue")
	assert.Empty(t, links("ooda", a, c), "it goes with the project that kept it")
}

func TestAConsoleIsFoundOnlyWhileItIsServed(t *testing.T) {
	place := Place{Private: t.TempDir()}
	left := filepath.Join(string(place.OwnConsole()), "served-by-a-crash.json")
	require.NoError(t, WriteJSON(left, Console{Port: 1}))
	assert.Empty(t, place.Consoles())
	withdraw, err := place.OwnConsole().Announce(Console{Port: 2})
	require.NoError(t, err)
	assert.Equal(t, []int{2}, place.ConsolePorts())
	assert.NoFileExists(t, left)
	withdraw()
	assert.Empty(t, place.Consoles())
}

func TestAWorkerSeesItsOwnWork(t *testing.T) {
	home := Home(t.TempDir())
	activity, err := home.Serve()
	require.NoError(t, err)
	for _, working := range []bool{true, false} {
		activity.SetWorking(working)
		_, found := home.Working()
		assert.Equal(t, working, found)
	}
	activity.Close()
	_, found := home.Serving()
	assert.False(t, found)
}

func TestASummaryIsNeverOlderThanItsSnapshot(t *testing.T) {
	home := Home(t.TempDir())
	cache := home.Path("evolve", "summary.json")
	require.NoError(t, home.Save(&state.State{}))
	old, err := os.ReadFile(cache)
	require.NoError(t, err)
	require.NoError(t, home.Save(&state.State{Halt: state.Halt{File: true}}))
	for name, spoil := range map[string]func() error{
		"sound": func() error { return nil },
		"torn":  func() error { return os.WriteFile(cache, old[:5], 0o600) },
		"stale": func() error {
			_ = os.WriteFile(cache, old, 0o600)
			return os.Chtimes(cache, time.Unix(1, 0), time.Unix(1, 0))
		},
	} {
		require.NoError(t, spoil())
		summary, err := home.Summary()
		require.NoError(t, err)
		assert.Equal(t, []string{"Halted"}, summary.Due(time.Now()), name)
	}
}

func TestAnIncidentHasItsOwnTrials(t *testing.T) {
	home, start := Home(t.TempDir()), time.Date(2025, 3, 1, 0, 0, 30, 0, time.UTC)
	for n, trial := range []struct {
		search, commit string
		minute         time.Duration
	}{{"earlier", "red", -60}, {"first", "red", -2}, {"first", "green", -1}, {"first", "middle", 1}, {"second", "later", 30}, {"next", "other", 90}} {
		require.NoError(t, home.AddTrial("e", n, search.Trial{Search: trial.search, Step: search.Step{Commit: trial.commit}}, start.Add(trial.minute*time.Minute)))
	}
	trials, err := home.IncidentTrials(state.Incident{Start: start, End: start.Add(time.Hour), Commit: "red"})
	require.NoError(t, err)
	var commits []string
	for _, trial := range trials {
		commits = append(commits, trial.Commit)
	}
	assert.Equal(t, []string{"red", "green", "middle", "later"}, commits)
}
