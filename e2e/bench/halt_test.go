//go:build linux

package bench_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/workflows"
)

// BenchmarkHalt times HALT until the kernel reports the project's command dead.
// One project alone is the baseline.
func BenchmarkHalt(b *testing.B) {
	for _, projects := range []int{1, sized(200)} {
		b.Run(fmt.Sprintf("projects=%d", projects), func(b *testing.B) {
			f := newSleepers(b, projects)
			f.measure(b, "file", sized(200), func(i int) samples { return f.haltOne(i, f.touch) })
			f.measure(b, "signal", sized(200), func(i int) samples { return f.haltOne(i, f.signal) })
			if projects > 1 {
				f.measure(b, "shared-file", sized(3), func(int) samples { return f.haltAll() })
			}
		})
	}
}

// sleepers is a fleet in which each project's tests sleep for ever.
type sleepers struct {
	*rig
	dirs   []string
	shared string // a second HALT file, of them all
	prefix string // of the name under which each command runs
	pids   map[string]int
}

func newSleepers(b *testing.B, n int) *sleepers {
	f := &sleepers{
		rig: newRig(b, e2etest.New(b, e2etest.Shop(e2etest.Sound))), shared: filepath.Join(b.TempDir(), "HALT"),
		prefix: fmt.Sprintf("sleeper-%d-", os.Getpid()), pids: map[string]int{},
	}
	f.dirs = f.copies(n, func(name string) string {
		return fmt.Sprintf(`{"test_command": "exec -a %s sleep 7200", "test_timeout_seconds": 7200, "saturation": {"auto_halt": false},
			"safety": {"min_cycle_interval_minutes": 0, "lock_timeout_minutes": 120, "halt_file": %q}}`, f.prefix+name, f.shared)
	})
	f.worker(f.dirs...)
	f.awaitRunning(f.dirs...)
	return f
}

func (f *sleepers) measure(b *testing.B, by string, rounds int, halt func(round int) samples) {
	b.Run("by="+by, func(b *testing.B) {
		f.b = b
		var took samples
		for round := range rounds {
			took = append(took, halt(round)...)
		}
		figures{"p50-ms": took.median(), "p99-ms": took.ms(99)}.report(b)
	})
}

func (f *sleepers) awaitRunning(dirs ...string) {
	for _, dir := range dirs {
		await(f.b, dir+" runs its command", func() bool { return f.running(filepath.Base(dir)) })
	}
}

func (f *sleepers) running(name string) bool {
	if f.pids[name] != 0 {
		return true
	}
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		line, _ := os.ReadFile(process + "/cmdline") // it may have ended
		if rest, ours := strings.CutPrefix(string(line), f.prefix); ours {
			project, _, _ := strings.Cut(rest, "\x00")
			f.pids[project], _ = strconv.Atoi(filepath.Base(process))
		}
	}
	return f.pids[name] != 0
}

func (f *sleepers) touch(dir string) {
	file := filepath.Join(dir, safety.HaltFile)
	require.NoError(f.b, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(f.b, os.WriteFile(file, nil, 0o600))
}

func (f *sleepers) signal(dir string) {
	require.NoError(f.b, f.temporal.SignalWorkflow(f.b.Context(), workflows.ProjectID(filepath.Base(dir)), "", workflows.SignalHalt, nil))
}

// haltOne halts one project, and has it running again before it returns.
func (f *sleepers) haltOne(i int, halt func(dir string)) samples {
	dir := f.dirs[i%len(f.dirs)]
	took := f.timeDeaths(func() { halt(dir) }, dir)
	f.resume(filepath.Join(dir, safety.HaltFile), dir)
	return took
}

func (f *sleepers) haltAll() samples {
	took := f.timeDeaths(func() { require.NoError(f.b, os.WriteFile(f.shared, nil, 0o600)) }, f.dirs...)
	f.resume(f.shared, f.dirs...)
	return took
}

func (f *sleepers) resume(file string, dirs ...string) {
	for _, dir := range dirs {
		await(f.b, dir+" has settled", func() bool { return settled(snapshot(f.b, dir)) })
	}
	require.NoError(f.b, os.Remove(file))
	for _, dir := range dirs { // so as not to wait for the slow round of idle projects
		require.NoError(f.b, f.temporal.SignalWorkflow(f.b.Context(), workflows.ProjectID(filepath.Base(dir)), "", workflows.SignalLook, nil))
	}
	f.awaitRunning(dirs...)
}

func settled(s state.State) bool { return s.Halt.File && !s.Halt.Pending && s.Running == nil }

// timeDeaths returns how long each project's command outlives the call of halt.
func (f *sleepers) timeDeaths(halt func(), dirs ...string) (took samples) {
	var living []unix.PollFd
	for _, dir := range dirs {
		fd, err := unix.PidfdOpen(f.pids[filepath.Base(dir)], 0)
		require.NoError(f.b, err)
		delete(f.pids, filepath.Base(dir))
		living = append(living, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	time.Sleep(rand.N(50 * time.Millisecond)) // out of step with the worker's polling
	early, _ := unix.Poll(living, 0)
	require.Zero(f.b, early, "a command has died before the halt")

	began := time.Now()
	halt()
	for len(took) < len(dirs) {
		require.Less(f.b, time.Since(began), time.Minute, "a command outlives the halt")
		if _, err := unix.Poll(living, 1000); err != nil {
			require.ErrorIs(f.b, err, unix.EINTR)
			continue
		}
		now := time.Since(began)
		for i, process := range living {
			if process.Revents != 0 {
				took, living[i] = append(took, now), unix.PollFd{Fd: -1}
				require.NoError(f.b, unix.Close(int(process.Fd)))
			}
		}
	}
	return took
}
