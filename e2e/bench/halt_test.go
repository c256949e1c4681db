//go:build linux

package bench_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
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

// BenchmarkHalt times HALT until the kernel reports the project's command dead. The worker has the
// default --max-commands, and the commands keep every core busy.
func BenchmarkHalt(b *testing.B) {
	cores := runtime.GOMAXPROCS(0)
	b.Run("projects=cores", func(b *testing.B) {
		f := newSpinners(b, cores)
		f.measure(b, "file", sized(200), func(i int) samples { return f.haltOne(i, f.touch) })
		f.measure(b, "signal", sized(200), func(i int) samples { return f.haltOne(i, f.signal) })
	})
	b.Run(fmt.Sprintf("projects=%d", sized(200)), func(b *testing.B) {
		f := newSpinners(b, sized(200))
		f.measure(b, "shared-file", sized(10), func(int) samples { return f.haltAll(min(cores, len(f.dirs))) })
	})
}

// BenchmarkQueue has projects that are all due at once wait for the worker's command slots, for
// longer than their suites and their cycles may take. None may time out.
func BenchmarkQueue(b *testing.B) {
	const suite, limit = time.Second, 30 * time.Second
	r := newRig(b, e2etest.New(b, e2etest.Shop(e2etest.Sound)))
	dirs := r.copies(sized(200), func(string) string {
		return fmt.Sprintf(`{"test_command": "sleep %g; sh test.sh", "test_timeout_seconds": %g, "safety": {"lock_timeout_minutes": %g}}`,
			suite.Seconds(), limit.Seconds(), 3*limit.Minutes())
	})
	r.worker(dirs...)
	awaitCycles(b, 1, dirs...)
	var longest time.Duration
	for _, dir := range dirs {
		d := decision(b, dir, 1)
		require.Equal(b, state.Green, d.Main.Verdict, "%s: %+v", dir, d)
		longest = max(longest, d.EndedAt.Sub(d.StartedAt))
	}
	figures{"longest-cycle-s": longest.Seconds()}.report(b)
}

// spinners is a fleet in which each project's tests keep a core busy for ever.
type spinners struct {
	*rig
	dirs   []string
	shared string // a second HALT file, of them all
	prefix string // of the name under which each command runs
}

func newSpinners(b *testing.B, n int) *spinners {
	f := &spinners{
		rig: newRig(b, e2etest.New(b, e2etest.Shop(e2etest.Sound))), shared: filepath.Join(b.TempDir(), "HALT"),
		prefix: fmt.Sprintf("spinner-%d-", os.Getpid()),
	}
	f.dirs = f.copies(n, func(name string) string {
		return fmt.Sprintf(`{"test_command": "exec -a %s sh -c 'while :; do :; done'", "test_timeout_seconds": 7200, "saturation": {"auto_halt": false},
			"safety": {"min_cycle_interval_minutes": 0, "lock_timeout_minutes": 120, "halt_file": %q}}`, f.prefix+name, f.shared)
	})
	f.worker(f.dirs...)
	return f
}

func (f *spinners) measure(b *testing.B, by string, rounds int, halt func(round int) samples) {
	b.Run("by="+by, func(b *testing.B) {
		f.b = b
		var took samples
		for round := range rounds {
			took = append(took, halt(round)...)
		}
		figures{"p50-ms": took.median(), "p99-ms": took.ms(99)}.report(b)
	})
}

// awaitRunning waits until n commands run, and returns their processes by project.
func (f *spinners) awaitRunning(n int) (pids map[string]int) {
	await(f.b, "the commands run", func() bool {
		pids = map[string]int{}
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			line, _ := os.ReadFile(process + "/cmdline") // it may have ended
			if rest, ours := strings.CutPrefix(string(line), f.prefix); ours {
				project, _, _ := strings.Cut(rest, "\x00")
				pids[project], _ = strconv.Atoi(filepath.Base(process))
			}
		}
		return len(pids) >= n
	})
	require.Len(f.b, pids, n, "more commands run than the worker has slots")
	return pids
}

func (f *spinners) touch(dir string) {
	file := filepath.Join(dir, safety.HaltFile)
	require.NoError(f.b, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(f.b, os.WriteFile(file, nil, 0o600))
}

func (f *spinners) signal(dir string) {
	require.NoError(f.b, f.temporal.SignalWorkflow(f.b.Context(), workflows.ProjectID(filepath.Base(dir)), "", workflows.SignalHalt, nil))
}

// haltOne halts one project while all run their commands.
func (f *spinners) haltOne(i int, halt func(dir string)) samples {
	dir := f.dirs[i%len(f.dirs)]
	took := f.timeDeaths(func() { halt(dir) }, f.awaitRunning(len(f.dirs))[filepath.Base(dir)])
	f.resume(filepath.Join(dir, safety.HaltFile), dir)
	return took
}

func (f *spinners) haltAll(slots int) samples {
	for _, dir := range f.dirs {
		await(f.b, dir+" has begun its cycle", func() bool { return snapshot(f.b, dir).Running != nil })
	}
	running := slices.Collect(maps.Values(f.awaitRunning(slots)))
	took := f.timeDeaths(func() { require.NoError(f.b, os.WriteFile(f.shared, nil, 0o600)) }, running...)
	f.resume(f.shared, f.dirs...)
	return took
}

func (f *spinners) resume(file string, dirs ...string) {
	for _, dir := range dirs {
		await(f.b, dir+" has settled", func() bool { return settled(snapshot(f.b, dir)) })
	}
	require.NoError(f.b, os.Remove(file))
	for _, dir := range dirs { // so as not to wait for the slow round of idle projects
		require.NoError(f.b, f.temporal.SignalWorkflow(f.b.Context(), workflows.ProjectID(filepath.Base(dir)), "", workflows.SignalLook, nil))
	}
}

func settled(s state.State) bool { return s.Halt.File && !s.Halt.Pending && s.Running == nil }

// timeDeaths returns how long each process outlives the call of halt.
func (f *spinners) timeDeaths(halt func(), pids ...int) (took samples) {
	var living []unix.PollFd
	for _, pid := range pids {
		fd, err := unix.PidfdOpen(pid, 0)
		require.NoError(f.b, err)
		living = append(living, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	time.Sleep(rand.N(50 * time.Millisecond)) // out of step with the worker's polling
	require.Zero(f.b, f.poll(living, 0), "a command has died before the halt")

	began := time.Now()
	halt()
	for len(took) < len(pids) {
		require.Less(f.b, time.Since(began), time.Minute, "a command outlives the halt")
		f.poll(living, 1000)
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

// poll counts the processes that have ended. The Go runtime's own signals interrupt it.
func (f *spinners) poll(processes []unix.PollFd, milliseconds int) int {
	for {
		if ended, err := unix.Poll(processes, milliseconds); !errors.Is(err, unix.EINTR) {
			require.NoError(f.b, err)
			return ended
		}
	}
}
