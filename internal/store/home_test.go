package store

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func sample() state.State {
	action := state.Action{ID: "a1", Title: "Fix <it>", Status: state.InProgress, Task: "all of it", QueuedAt: noon, Origin: state.Origin{Source: "issue:1"}}
	return state.State{
		Project: "shop", CycleCount: 7, LastCycle: noon, Policy: state.Policy{Interval: time.Minute, Threshold: 60}, Halt: state.Halt{Pending: true},
		Domains: map[string]state.Domain{"backlog": {Confidence: 29, Summary: "fine"}}, Actions: []state.Action{action}, Barred: []state.BarredWork{{Work: "issue:2"}},
		Cascades: []state.Cascade{{Pending: []string{"backlog"}}},
		Changes: []state.TrackedChange{{
			Change: state.Change{ID: "c1", Stage: state.Following, Action: action, Spent: 7, Approval: state.Approval{ID: "q"}},
			Orders: state.Orders{Serial: 2, Answer: state.Answer{ID: "q", Approved: true}},
		}},
		Ledger: state.Ledger{Day: state.Day(noon), Settled: 100001, Grants: []state.Grant{{ID: "g", Day: state.Day(noon), Amount: 3}}},
		Log:    []state.Decision{{Cycle: 7, EndedAt: noon}},
	}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func TestASnapshotComesBackWholeInAnyFolder(t *testing.T) {
	dir, saved := t.TempDir(), sample()
	folder := HomeOf(dir)
	_, found, err := folder.Load()
	require.NoError(t, err)
	require.False(t, found)
	require.NoError(t, folder.Save(&saved))
	before, err := os.Stat(folder.SnapshotPath())
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), before.Mode())
	require.NoError(t, folder.Save(&saved))
	after, err := os.Stat(folder.SnapshotPath())
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after), "the same state is not written twice")

	data, err := os.ReadFile(folder.SnapshotPath())
	require.NoError(t, err)
	assert.NotContains(t, string(data), dir)
	elsewhere := HomeOf(t.TempDir())
	put(t, elsewhere.SnapshotPath(), string(data))
	loaded, found, err := elsewhere.Load()
	require.NoError(t, err)
	assert.True(t, found)
	assert.Equal(t, sample(), loaded)
}

func keptAside(t *testing.T, folder Home) (texts []string) {
	t.Helper()
	paths, err := filepath.Glob(folder.SnapshotPath() + ".damaged-*")
	require.NoError(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		texts = append(texts, string(data))
	}
	return texts
}

func TestADamagedSnapshotIsKeptAndNeverTakenForABlankOne(t *testing.T) {
	for _, text := range []string{"", "null", "{}", "[]", "\x00\x00", `{"format_version": 1, "cycle_c`, `{"format_version": 1, "actions": 3}`} {
		folder := HomeOf(t.TempDir())
		put(t, folder.SnapshotPath(), text)
		for range 2 {
			_, found, err := folder.Load()
			assert.False(t, found)
			assert.ErrorContains(t, err, "a copy is kept", text)
		}
		assert.Equal(t, []string{text}, keptAside(t, folder))
	}
}

func TestWhatIsKeptAsideIsWhatWasRead(t *testing.T) {
	for _, text := range []string{"{cut", "{}", `{"format_version": 1, "actions": 3}`} {
		folder := HomeOf(t.TempDir())
		path, sound := folder.SnapshotPath(), folder.Path("evolve", "sound.json")
		put(t, sound, `{"format_version": 1}`)
		// A pipe holds the read open while a sound snapshot takes the damaged one's place.
		require.NoError(t, syscall.Mkfifo(path, 0o600))
		loaded := make(chan error)
		go func() {
			_, _, err := folder.Load()
			loaded <- err
		}()
		pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
		require.NoError(t, err)
		_, err = pipe.WriteString(text)
		require.NoError(t, errors.Join(err, os.Rename(sound, path), pipe.Close()))
		assert.ErrorAs(t, <-loaded, new(*CorruptError), text)
		assert.Equal(t, []string{text}, keptAside(t, folder))
	}
}

func TestSavingOverADamagedSnapshotKeepsIt(t *testing.T) {
	folder := HomeOf(t.TempDir())
	put(t, folder.SnapshotPath(), "{cut")
	require.NoError(t, folder.Save(new(sample())))
	require.NoError(t, folder.Save(&state.State{}))
	assert.Equal(t, []string{"{cut"}, keptAside(t, folder))
}

func TestNewerAndForeignStateIsRefused(t *testing.T) {
	for _, c := range []struct{ file, text, remedy string }{
		{"state.json", `{"format_version": 999, "actions": 3}`, "upgrade ooda"},
		{"state.json", `{"cycle_count": 4}`, "ooda import"},
		{"state.json", `{"decision_log": []}`, "ooda import"},
		{"metrics.json", `{}`, "ooda import"},
	} {
		folder := HomeOf(t.TempDir())
		put(t, folder.Path("evolve", c.file), c.text)
		_, _, err := folder.Load()
		assert.ErrorContains(t, err, c.remedy, c)
		assert.Empty(t, keptAside(t, folder))
	}
}

func TestPruneGoesByAgeThenSizeAndSparesOpenChanges(t *testing.T) {
	folder, now := HomeOf(t.TempDir()), time.Now()
	for path, days := range map[string]int{"changes/0000000a": 90, "changes/0000000b": 31, "cycles/1-1700000000000": 3, "cycles/2-1700000000000": 2, "changes/0000000c": 1} {
		file := folder.Path(path, BriefFile)
		put(t, file, string(make([]byte, 400<<10)))
		for _, touched := range []string{file, folder.Path(path)} {
			require.NoError(t, os.Chtimes(touched, now, now.AddDate(0, 0, -days)))
		}
	}
	prune := func(stage state.Stage, megabytes int) (left []string) {
		require.NoError(t, folder.Prune([]*state.TrackedChange{{Change: state.Change{ID: "0000000a", Stage: stage}}}, config.Retention{Days: 30, MaxMB: megabytes}, now))
		paths, _ := filepath.Glob(folder.Path("*", "*"))
		for _, path := range paths {
			left = append(left, filepath.Base(path))
		}
		return left
	}
	assert.Len(t, prune(state.Starting, 0), 5, "a change that is starting has its patch in a cycle's folder")
	assert.Equal(t, []string{"0000000a", "0000000c", "1-1700000000000", "2-1700000000000"}, prune(state.Following, 9))
	assert.Equal(t, []string{"0000000a", "0000000c", "2-1700000000000"}, prune(state.Following, 1))
}

func TestAMissingOrCorruptLensIsBlank(t *testing.T) {
	folder := HomeOf(t.TempDir())
	assert.Equal(t, state.Lens{Domain: "d"}, folder.Lens("d"))
	put(t, folder.LensPath("d"), `{"focus_items": [{"item": "x", "confidence": 0.9}], "cycle": "soon"}`)
	assert.Equal(t, state.Lens{Domain: "d"}, folder.Lens("d"))
	put(t, folder.LensPath("d"), `{"focus_items": [{"item": "x", "confidence": 0.6}], "evidence": []}`)
	assert.True(t, folder.Lens("d").Focus[0].Applies())
}

func TestPruneDeletesOnlyWhatOodaMadeAndFollowsNoLink(t *testing.T) {
	home, outside := Home(t.TempDir()), t.TempDir()
	theirs := []string{home.Path("changes", "notes.md"), home.Path("changes", "20240101", "plan.md"), filepath.Join(outside, "1-1700000000000", "log")}
	for _, file := range append(theirs, home.Change("0000000a", BriefFile)) {
		put(t, file, "x")
	}
	require.NoError(t, os.Symlink(outside, home.Path("cycles")))
	require.NoError(t, home.Prune(nil, config.Retention{}, time.Now().AddDate(1, 0, 0)))
	assert.NoDirExists(t, home.Change("0000000a"))
	for _, file := range theirs {
		assert.FileExists(t, file)
	}
}
