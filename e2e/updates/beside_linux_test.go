package updates_test

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/deps/depstest"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
	updatedeps "github.com/ooda/ooda/skills/update-deps"
)

// skillCache names the cache folder of a test binary that is to run the skill in its folder, and nothing else.
const skillCache = "OODA_BENCH_SKILL_CACHE"

func TestMain(m *testing.M) {
	cache := os.Getenv(skillCache)
	if cache == "" {
		os.Exit(m.Run())
	}
	dir := must(os.Getwd())
	out := must(updatedeps.Run(context.Background(), updatedeps.Input{
		Project: workspace.Options{CacheDir: cache, ProjectDir: dir, Config: must(e2etest.LoadConfig(dir)), Remote: git.Remote{URL: dir}, Mask: strings.Clone},
		Head:    strings.TrimSpace(string(must(exec.Command("git", "rev-parse", "HEAD").Output()))), Now: time.Now(), ReadOnly: "it only looks",
	}))
	if out.Report.Partial || out.Report.Updates.Outdated == 0 {
		panic(strings.Join(out.Report.Updates.Lines(), "\n"))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// BenchmarkFindingUpdatesBesideRenovate has each look up the updates of the repositories in OODA_BENCH_REPOS, with empty
// caches. "skill" is update-deps in a process of its own, with its checkout and its scan for advisories. "run" is a whole
// `ooda run`, which also starts a Temporal server.
func BenchmarkFindingUpdatesBesideRenovate(b *testing.B) {
	repos := filepath.SplitList(os.Getenv("OODA_BENCH_REPOS"))
	if len(repos) == 0 {
		b.Skip("set OODA_BENCH_REPOS to a list of clones")
	}
	// The linker leaves its output cached in huge pages, which Linux maps whole. A copy counts as one read from disk does.
	installed := filepath.Join(b.TempDir(), "ooda")
	require.NoError(b, exec.Command("cp", e2etest.Binary(b), installed).Run())
	for _, dir := range repos {
		b.Run(filepath.Base(dir), func(b *testing.B) {
			for b.Loop() {
				p := e2etest.In(b, gittest.At(b, dir).Clone())
				report := filepath.Join(b.TempDir(), "report.json")
				measure(b, "renovate", renovate(b, p.Dir, "--platform=local", "--dry-run=lookup", "--report-type=file", "--report-path="+report))

				p.Env = append(p.Env, "RUSTUP_HOME="+filepath.Join(os.Getenv("HOME"), ".rustup"))
				p.Set("updates.min_age_days", "0", "updates.offline_database", strconv.Quote(depstest.New(b).Dir))
				p.Ooda("skill", "enable", "update-deps")
				skill := p.Command()
				skill.Path, skill.Env = must(os.Executable()), append(skill.Env, skillCache+"="+b.TempDir())
				measure(b, "skill", skill)
				run := p.Command("run")
				run.Path = installed
				measure(b, "run", run)
				found := p.Status().Updates
				require.NotNil(b, found)
				var ours []string
				for _, d := range found.Packages {
					ours = append(ours, d.Name+" "+d.Newer)
				}
				b.Logf("ooda: %s %q\nRenovate: %s", strings.Join(slices.Sorted(slices.Values(ours)), ", "), found.Unchecked, strings.Join(reported(b, report), ", "))
			}
		})
	}
}

// measure reports the CPU time of a command and its descendants, and the most memory that they held together:
// in all, and without the pages of files, which the kernel can drop.
func measure(b *testing.B, name string, command *exec.Cmd) {
	var printed bytes.Buffer
	command.Stdout, command.Stderr = &printed, &printed
	require.NoError(b, command.Start())
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	for peak, peakAnon := uint64(0), uint64(0); ; {
		select {
		case err := <-ended:
			require.NoError(b, err, printed.String())
			b.ReportMetric((command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), name+"-cpu-s")
			b.ReportMetric(float64(peak)/(1<<20), name+"-MiB")
			b.ReportMetric(float64(peakAnon)/(1<<20), name+"-anon-MiB")
			return
		case <-time.After(20 * time.Millisecond):
			all, anon := treeMemory(command.Process.Pid)
			peak, peakAnon = max(peak, all), max(peakAnon, anon)
		}
	}
}

// treeMemory sums proportional set sizes, so that what processes share counts once. One that ends meanwhile counts for nothing.
func treeMemory(root int) (sum, anon uint64) {
	all, _ := procfs.AllProcs()
	children := map[int][]int{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && !sharesMemory(stat.PPID, stat.PID) {
			children[stat.PPID] = append(children[stat.PPID], stat.PID)
		}
	}
	for pids := []int{root}; len(pids) > 0; pids = append(pids[1:], children[pids[0]]...) {
		if process, err := procfs.NewProc(pids[0]); err == nil {
			memory, _ := process.ProcSMapsRollup()
			sum, anon = sum+memory.Pss, anon+memory.Anonymous
		}
	}
	return sum, anon
}

// sharesMemory reports a child between vfork and exec, whose figures are its parent's over again.
func sharesMemory(parent, child int) bool {
	const compareMemory = 1 // KCMP_VM
	order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(parent), uintptr(child), compareMemory)
	return errno == 0 && order == 0
}

// reported lists the updates in Renovate's report.
func reported(b *testing.B, file string) (updates []string) {
	var report struct {
		Repositories map[string]struct {
			PackageFiles map[string][]struct {
				Deps []struct {
					DepName string
					Updates []struct{ NewVersion string }
				}
			}
		}
	}
	data, err := os.ReadFile(file)
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(data, &report))
	for _, files := range report.Repositories["local"].PackageFiles {
		for _, file := range files {
			for _, dep := range file.Deps {
				for _, update := range dep.Updates {
					updates = append(updates, dep.DepName+" "+update.NewVersion)
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(updates)))
}
