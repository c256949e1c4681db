// These tests kill the real binary, again and again, on its way from an alert
// to a merge and on to the revert of that merge.
package crash_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

var (
	kills = flag.Int("kills", 4, "how many times to kill the binary")
	seed  = flag.Uint64("seed", 1, "seeds the moments of the kills")
)

const killsPerStory = 5

// story is a shop whose fix passes its tests and breaks its health endpoint.
type story struct {
	*e2etest.Project
	t     *testing.T
	model *llmtest.Server
	turns int // that the model takes
}

func newStory(t *testing.T, p *e2etest.Project, script ...llmtest.Reply) *story {
	s := &story{Project: p, t: t, turns: 4, model: llmtest.New(t, append(script,
		e2etest.Bash("cat cart.sh"), e2etest.Fix(), e2etest.Bash("echo mended >> README.md"), llmtest.Say("Mended."))...)}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if cart, _ := p.Repo.Try("show", "HEAD:cart.sh"); strings.Contains(cart, "+") {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(service.Close)
	p.Autonomous(s.model)
	p.Set("health_endpoints", fmt.Sprintf("[%q]", service.URL), "safety.enable_rollback", "true",
		"saturation.auto_halt", "false", "safety.min_cycle_interval_minutes", "0.01", "cost.daily_limit_usd", "0")
	p.Write(map[string]string{".agent/settings.toml": "[permissions]\ndefault_mode = \"allow\"\n"})
	return s
}

func (s *story) exists(pattern string) bool {
	found, _ := filepath.Glob(s.Path(pattern))
	return len(found) > 0
}

// moves counts the default branch's moves without starting a process, so that it can be polled tightly.
func (s *story) moves() int {
	log, _ := os.ReadFile(s.Path(".git/logs/refs/heads/main"))
	return strings.Count(string(log), "\n") - 1
}

// effects are the story's side effects, in order. Each reports whether it has happened.
func (s *story) effects() []func() bool {
	asked := func(turn int) func() bool {
		return func() bool { r := s.model.Requests(); return len(r) > 0 && r[len(r)-1].Turn >= turn }
	}
	file := func(pattern string) func() bool { return func() bool { return s.exists(pattern) } }
	return []func() bool{
		file("agent/state/temporal.db"),
		file("agent/state/evolve/state.json"),
		file("agent/state/test_coverage/check-tests.report.json"),
		file("agent/state/changes/*"),
		asked(1), asked(2),
		file("agent/state/changes/*/patches/*.patch"),
		asked(3), asked(4),
		file("agent/state/changes/*/tests/*.json"),
		func() bool { return s.exists(".git/refs/heads/auto/dev-cycle/*") || s.moves() >= 1 },
		func() bool { return s.moves() >= 1 },
		func() bool { return s.exists(".git/refs/heads/auto/revert/*") || s.moves() >= 2 },
		func() bool { return s.moves() >= 2 },
		file("agent/state/changes/*/change.json"),
		file("agent/safety/HALT"),
	}
}

// finish lets the story end, and checks that everything in it happened once.
func (s *story) finish() {
	t := s.t
	up := s.Up()
	end := s.Await("the revert has halted the project", func(now *state.State) bool { return now.Halt.File && now.Running == nil })
	require.Zero(t, up.Stop().Code)

	require.Len(t, end.Changes, 1, end.Halt.Reason)
	change := end.Changes[0]
	assert.Equal(t, state.Reverted, change.Outcome, change.Reason)
	assert.Equal(t, state.Totals{Proposed: 1, Merged: 1, Reverted: 1, Spent: change.Spent}, end.Totals)
	assert.Equal(t, "3", s.Git("rev-list", "--count", "HEAD"), "the first commit, one merge and one revert")
	assert.Equal(t, "# Shop\nmended", s.Git("show", "HEAD~:README.md"), "the shell command took effect once")
	assert.Equal(t, e2etest.Broken, s.Read("cart.sh"))
	assert.Empty(t, s.Git("status", "--porcelain"))
	assert.Empty(t, s.Git("branch", "--list", "auto/*"))

	folder := state.FolderOf(s.Dir)
	decisions, err := folder.Decisions(end.CycleCount)
	require.NoError(t, err)
	require.Len(t, decisions, end.CycleCount)
	learned := end.Learned
	for _, d := range decisions {
		learned = append(learned, d.Learned...)
	}
	assert.Equal(t, 1, strings.Count(strings.Join(learned, "\n"), "confidence in test_coverage"), "confidence moved once: %v", learned)
	assert.Equal(t, "0.70", end.Domain("test_coverage").Confidence.String(), "and was restored")

	usage, err := llm.Open(folder.Change(change.ID, state.Transcript), nil).Usage()
	require.NoError(t, err)
	requests := s.model.Requests()
	assert.Equal(t, usage.Cost, change.Spent, "all that was spent is booked, once")
	assert.GreaterOrEqual(t, usage.Calls, len(requests), "no request went unbooked")
	assert.Equal(t, s.turns*llmtest.DefaultUsage().Output, usage.OutputTokens, "each turn was answered once")
	assert.Empty(t, end.Ledger.Grants)
	e2etest.Eventually(t, "no process of the project is left", func() bool { return strays(s.Env[0]) == 0 })
}

// strays counts the processes that work in, or were started with, a home folder. Without /proc it finds none.
func strays(homeVariable string) int {
	home, count := strings.TrimPrefix(homeVariable, "HOME="), 0
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		environment, _ := os.ReadFile(process + "/environ")
		dir, _ := os.Readlink(process + "/cwd")
		if strings.Contains(string(environment), home) || strings.HasPrefix(dir, home) {
			count++
		}
	}
	return count
}

// A story's kills follow side effects chosen at random: half of them at once,
// before the step that made it can be recorded, and half a random moment later.
func TestKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	var done atomic.Int64
	t.Cleanup(func() { t.Logf("%d kills", done.Load()) })
	for n := 0; n*killsPerStory < *kills; n++ {
		t.Run(fmt.Sprintf("story %d of seed %d", n, *seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed, uint64(n)))
			s := newStory(t, e2etest.New(t, e2etest.Shop(e2etest.Broken)))
			effects, left := s.effects(), min(killsPerStory, *kills-n*killsPerStory)
			for i, happened := range effects {
				if random.IntN(len(effects)-i) >= left {
					continue
				}
				left--
				up := s.Start("up")
				for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(time.Millisecond) {
					require.True(t, time.Now().Before(deadline), "side effect %d does not come", i)
				}
				time.Sleep(time.Duration(random.IntN(2)*random.IntN(600)) * time.Millisecond)
				up.Kill()
				done.Add(1)
			}
			s.finish()
		})
	}
}

func TestACutOffReplyIsPaidForAndAskedAgain(t *testing.T) {
	t.Parallel()
	s := newStory(t, e2etest.New(t, e2etest.Shop(e2etest.Broken)), llmtest.Drop())
	s.finish()
	assert.Len(t, s.model.Requests(), 5)
	assert.Greater(t, s.Status().Totals.Spent, 5*llmtest.CallCost, "the lost reply is booked at its reservation")
}
