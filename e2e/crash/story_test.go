package crash_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

// lingering has its effect at once, runs on long enough to be killed, and tries to leave a daemon behind.
const lingering = "setsid sleep 600 >/dev/null 2>&1 & echo mended >> README.md; sleep 0.3"

// story is a shop whose fix passes its tests and breaks its health endpoint.
type story struct {
	*e2etest.Project
	t     *testing.T
	model *llmtest.Server
	turns int // that the model takes
	// Each kill, and each reply that is dropped, may cost one more request.
	kills, dropped int
	began          time.Time
}

func newStory(t *testing.T, p *e2etest.Project, script ...llmtest.Reply) *story {
	s := &story{Project: p, t: t, turns: 4, began: time.Now(), model: llmtest.New(t, append(script,
		e2etest.Bash("cat cart.sh"), e2etest.Fix(), e2etest.Bash(lingering), llmtest.Say("Mended."))...)}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if cart, _ := p.Repo.Try("show", "HEAD:cart.sh"); strings.Contains(cart, "+") {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(service.Close)
	p.Autonomous(s.model)
	p.Set("health_endpoints", fmt.Sprintf("[%q]", service.URL), "safety.enable_rollback", "true",
		"saturation.auto_halt", "false", "safety.min_cycle_interval_minutes", "0.01", "cost.daily_limit_usd", "0")
	// Scans that ran on while the merge's step recovers would find the endpoint down, and start a change of their own.
	p.Set("domains.service_health.min_interval_hours", "1")
	p.Write(map[string]string{".agent/settings.toml": "[permissions]\ndefault_mode = \"allow\"\n"})
	return s
}

func glob(pattern string) []string {
	found, _ := filepath.Glob(pattern)
	return found
}

func (s *story) exists(pattern string) bool { return len(glob(s.Path(pattern))) > 0 }

func (s *story) home() string { return strings.TrimPrefix(s.Env[0], "HOME=") }

func (s *story) cache() string { return filepath.Join(s.home(), "cache") }

// moves counts the default branch's moves without starting a process, so that it can be polled tightly.
func (s *story) moves() int {
	log, _ := os.ReadFile(s.Path(".git/logs/refs/heads/main"))
	return strings.Count(string(log), "\n") - 1
}

// effect is something that the story does to the world outside Temporal.
type effect struct {
	name     string
	happened func() bool
}

// effects are the story's, in order.
func (s *story) effects() []effect {
	asked := func(turn int) effect {
		return effect{fmt.Sprint("model request ", turn), func() bool { r := s.model.Requests(); return len(r) > 0 && r[len(r)-1].Turn >= turn }}
	}
	file := func(name, pattern string) effect { return effect{name, func() bool { return s.exists(pattern) }} }
	return []effect{
		file("database", ".git/ooda/temporal.db"),
		file("snapshot", ".git/ooda/evolve/state.json"),
		file("alert", ".git/ooda/test_coverage/check-tests.report.json"),
		file("brief", ".git/ooda/changes/*"),
		asked(1), asked(2),
		file("patch", ".git/ooda/changes/*/patches/*.patch"),
		asked(3),
		{"shell command", func() bool { return s.commandHasWritten() || asked(4).happened() }},
		asked(4),
		file("test verdict", ".git/ooda/changes/*/tests/*.json"),
		{"push", func() bool { return s.exists(".git/refs/heads/auto/dev-cycle/*") || s.moves() >= 1 }},
		{"merge", func() bool { return s.moves() >= 1 }},
		{"push of the revert", func() bool { return s.exists(".git/refs/heads/auto/revert/*") || s.moves() >= 2 }},
		{"revert", func() bool { return s.moves() >= 2 }},
		file("record", ".git/ooda/changes/*/change.json"),
		file("HALT", "agent/safety/HALT"),
	}
}

func (s *story) commandHasWritten() bool {
	for _, file := range glob(s.cache() + "/ooda/*/write/tree/README.md") {
		if text, _ := os.ReadFile(file); strings.Contains(string(text), "mended") {
			return true
		}
	}
	return false
}

// finish lets the story end, and checks that everything in it happened once.
func (s *story) finish(up *e2etest.Process) {
	t := s.t
	end := s.Await("the revert has halted the project", func(now *state.State) bool { return now.Halt.File && now.Running == nil })
	require.Zero(t, up.Stop().Code)

	require.Len(t, end.Changes, 1, end.Halt.Reason)
	change := end.Changes[0]
	assert.Equal(t, state.Reverted, change.Outcome, change.Reason)
	assert.Equal(t, state.Totals{Proposed: 1, Merged: 1, Reverted: 1, Spent: change.Spent}, end.Totals)
	assert.Equal(t, "3", s.Git("rev-list", "--count", "HEAD"), "the first commit, one merge and one revert")
	if readme := s.Git("show", "HEAD~:README.md"); e2etest.HostConfinement().Strength == sandbox.None {
		assert.LessOrEqual(t, strings.Count(readme, "mended"), 1, "an unconfined command that was cut short is not repeated")
	} else {
		assert.Equal(t, "# Shop\nmended", readme, "the shell command took effect once")
	}
	assert.Equal(t, e2etest.Broken, s.Read("cart.sh"))
	assert.Empty(t, s.Git("status", "--porcelain", "--untracked-files=all"))
	assert.Empty(t, s.Git("branch", "--list", "auto/*"))

	folder := s.Home()
	decisions, err := folder.Decisions(end.CycleCount)
	require.NoError(t, err)
	require.Len(t, decisions, end.CycleCount)
	learned := end.Learned
	for _, d := range decisions {
		learned = append(learned, d.Learned...)
	}
	assert.Equal(t, 1, strings.Count(strings.Join(learned, "\n"), "confidence in test_coverage"), "confidence moved once: %v", learned)
	assert.Equal(t, "0.70", end.Domain("test_coverage").Confidence.String(), "and was restored")

	usage, err := llm.Open(folder.Change(change.ID, store.Transcript), nil).Usage()
	require.NoError(t, err)
	requests := s.model.Requests()
	assert.Equal(t, usage.Cost, change.Spent, "all that was spent is booked, once")
	assert.GreaterOrEqual(t, usage.Calls, len(requests), "no request went unbooked")
	assert.LessOrEqual(t, usage.Calls, len(requests)+s.kills, "only a kill books a request that never arrives")
	assert.LessOrEqual(t, len(requests), s.turns+s.kills+s.dropped, "only a lost reply is asked for again")
	if state.Day(s.began) == state.Day(time.Now()) {
		assert.Equal(t, usage.Cost, end.Ledger.Settled, "the day's spend")
	}
	assert.Equal(t, s.turns*llmtest.DefaultUsage().Output, usage.OutputTokens, "each turn was answered once")
	assert.Empty(t, end.Ledger.Grants)
	s.awaitNoStrays()
}

// awaitNoStrays looks for processes that work in, or were started with, the story's home folder. Without /proc it finds none.
func (s *story) awaitNoStrays() {
	e2etest.Eventually(s.t, "no process of the project is left", func() bool {
		return !slices.ContainsFunc(glob("/proc/[0-9]*"), func(process string) bool {
			environment, _ := os.ReadFile(process + "/environ")
			dir, _ := os.Readlink(process + "/cwd")
			return strings.Contains(string(environment), s.home()) || strings.HasPrefix(dir, s.home())
		})
	})
}
