//go:build linux

package bench_test

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

var soak = flag.Bool("soak", false, "have the fleet wait out its 30-minute interval, and run its second round too")

// BenchmarkFleet starts projects on one worker, all due at once, at the default
// interval. Each makes its checkout and runs its tests. Then they sleep.
func BenchmarkFleet(b *testing.B) {
	scale(b, "projects", sized(100), func(b *testing.B, projects int) figures {
		r := newRig(b, e2etest.New(b, e2etest.Shop(e2etest.Sound)))
		dirs := r.copies(projects, func(string) string { return `{"test_command": "sh test.sh"}` })
		began := time.Now()
		worker := r.worker(dirs...)
		awaitCycles(b, 1, dirs...)
		got := figures{"round-s": time.Since(began).Seconds()}

		rest := time.Duration(sized(60)) * time.Second
		time.Sleep(rest / 4) // for the server's queues to drain
		workerBefore, serverBefore := cpuTime(b, worker.PID()), cpuTime(b, r.server.PID())
		time.Sleep(rest)
		b.ReportMetric(100*(cpuTime(b, worker.PID())-workerBefore).Seconds()/rest.Seconds(), "worker-idle-%")
		b.ReportMetric(100*(cpuTime(b, r.server.PID())-serverBefore).Seconds()/rest.Seconds(), "server-idle-%")
		if *soak {
			b.ReportMetric(latestSecondCycle(b, dirs).Seconds(), "late-s")
		}
		got["worker-MiB"], got["server-MiB"] = peakMiB(b, worker.PID()), peakMiB(b, r.server.PID())
		got["history-KiB"] = r.historyKiB()
		for _, dir := range dirs {
			d := decision(b, dir, 1)
			require.True(b, len(d.Runs) == 1 && d.Runs[0].Tests != nil && d.Runs[0].Tests.Green, "%s: %+v", dir, d)
		}
		return got
	})
}

// latestSecondCycle waits for the second round, and returns the longest time from a cycle being due to its end.
func latestSecondCycle(b *testing.B, dirs []string) (late time.Duration) {
	awaitCycles(b, 2, dirs...)
	for _, dir := range dirs {
		second := decision(b, dir, 2)
		require.Equal(b, state.Succeeded, second.Result, second.Reason)
		late = max(late, second.EndedAt.Sub(decision(b, dir, 1).EndedAt)-30*time.Minute)
	}
	return late
}

// BenchmarkTurns takes a change from its task to the check of its merge. In each turn the model reads a file of 1 KiB, edits or runs a command.
func BenchmarkTurns(b *testing.B) {
	scale(b, "turns", sized(20), func(b *testing.B, turns int) figures {
		files := e2etest.Shop(e2etest.Broken)
		var script []llmtest.Reply
		for turn := range turns - 2 {
			name := fmt.Sprintf("notes/%d.txt", turn%18)
			files[name] = strings.Repeat(name+" is a line of the notes\n", 28)
			script = append(script, []llmtest.Reply{
				llmtest.Use("FileRead", map[string]string{"file_path": name}),
				e2etest.WriteFile("README.md", fmt.Sprintf("# Shop %d\n", turn)),
				e2etest.Bash(fmt.Sprintf("cat %s; echo %d", name, turn)),
			}[turn%3])
		}
		model := llmtest.New(b, append(script, e2etest.Fix(), llmtest.Say("Mended."))...)
		p := e2etest.New(b, files)
		p.Autonomous(model)
		p.Set("llm.max_turns", fmt.Sprint(turns), "skills.dev-cycle.cost_limit_usd", "5")
		got, change := mend(newRig(b, p))
		require.Len(b, model.Requests(), turns)
		got["disk-KiB"] = kibIn(b, p.Home().Change(change.ID))
		return got
	})
}

// mend serves a broken shop until its fix has merged, and measures that change.
func mend(r *rig) (figures, state.Change) {
	b := r.b
	r.Write(gittest.Files{".agent/settings.toml": "[permissions]\ndefault_mode = \"allow\"\n"})
	worker := r.worker(r.Dir)
	now := r.Await("the change has begun", func(s *state.State) bool { return len(s.Changes) > 0 })
	began := time.Now()
	r.Set("safety.min_cycle_interval_minutes", "30") // no more cycles
	await(b, "the change has ended", func() bool {
		now = snapshot(b, r.Dir)
		return len(now.OpenChanges()) == 0
	})
	took, change := time.Since(began), now.Changes[0].Change
	require.Equal(b, state.Merged, change.Outcome, change.Reason)
	return figures{"change-s": took.Seconds(), "worker-MiB": peakMiB(b, worker.PID()), "history-KiB": r.historyKiB()}, change
}

func kibIn(b *testing.B, dir string) (kib float64) {
	require.NoError(b, filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // it was pruned meanwhile
			return nil
		}
		if err == nil && !info.IsDir() {
			kib += float64(info.Size()) / 1024
		}
		return err
	}))
	return kib
}

// BenchmarkFiles has a repository of 1 KiB files observed for the first time, and then mended by a one-line change.
func BenchmarkFiles(b *testing.B) {
	scale(b, "files", sized(1000), func(b *testing.B, count int) figures {
		files := e2etest.Shop(e2etest.Broken)
		for i := len(files); i < count; i++ {
			name := fmt.Sprintf("src/%d/%d.txt", i/20, i)
			files[name] = strings.Repeat(fmt.Sprintf("%-31s\n", name), 32)
		}
		repo := gittest.Empty(b)
		repo.Write(files)
		repo.Git("add", ".")
		repo.Commit("Import", nil)
		repo.Git("gc", "--quiet") // as a clone would be
		p := e2etest.In(b, repo)
		p.Autonomous(llmtest.New(b, llmtest.Use("Grep", map[string]string{"pattern": "total"}), e2etest.Fix(), e2etest.Bash("sh test.sh")))
		r := newRig(b, p)
		got, _ := mend(r)
		got["cycle-s"] = r.cycleTook(p.Dir, 1).Seconds()
		return got
	})
}
