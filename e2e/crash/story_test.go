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

// story is a shop in which a change to the cart passes its tests and breaks its health endpoint.
type story struct {
	*e2etest.Project
	t     *testing.T
	model *llmtest.Server
	cart  string // at the start
	turns int    // that the model takes for that change
	tasks int
	// Each kill, and each reply that is dropped, may cost one more request.
	kills, dropped int
	began          time.Time

	seenMoves, cartCommits int
}

// newStory is about the fix of a broken shop, and nothing else.
func newStory(t *testing.T, script ...llmtest.Reply) *story {
	return storyOf(t, e2etest.Broken, llmtest.New(t, append(script, cartScript("$1 - $2")...)...))
}

func cartScript(sum string) []llmtest.Reply {
	edit := llmtest.Use("FileEdit", map[string]string{"file_path": "cart.sh", "old_string": sum, "new_string": "$2 + $1"})
	return []llmtest.Reply{e2etest.Bash("cat cart.sh"), edit, e2etest.Bash(lingering), llmtest.Say("Mended.")}
}

const noteTask = "Write a greeting"

func aboutNote(r llmtest.Request) bool { return strings.Contains(r.Task(), noteTask) }

// newBusyStory has a second, innocent change in flight once its tasks are queued. In a sound shop
// the two race to merge. In a broken one, the innocent one waits for a person.
func newBusyStory(t *testing.T, cart string) (s *story) {
	script := cartScript(map[string]string{e2etest.Sound: "$1 + $2", e2etest.Broken: "$1 - $2"}[cart])
	bothBegun := llmtest.NewGate() // so that neither gets ahead
	s = storyOf(t, cart, llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		if aboutNote(r) {
			return []llmtest.Reply{e2etest.WriteFile("hello.txt", "hello\n"), llmtest.Say("Written.")}[r.Turn-1].After(bothBegun)
		}
		return script[r.Turn-1].After(bothBegun)
	}))
	home := s.Home()
	go func() {
		defer bothBegun.Release()
		for ; t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			if now, _, _ := home.Load(); len(now.Changes) > 1 {
				return
			}
		}
	}()
	return s
}

func (s *story) queueTasks() {
	s.Ooda("task", noteTask)
	if s.tasks++; s.cart == e2etest.Sound {
		s.Ooda("task", "Tidy the sum")
	}
}

func storyOf(t *testing.T, cart string, model *llmtest.Server) *story {
	p := e2etest.New(t, e2etest.Shop(cart))
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if now, _ := p.Repo.Try("show", "HEAD:cart.sh"); strings.Contains(now, "$2 + $1") {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(service.Close)
	p.Autonomous(model)
	p.Set("health_endpoints", fmt.Sprintf("[%q]", service.URL), "safety.enable_rollback", "true", "deploy_health_wait_seconds", "2",
		"saturation.auto_halt", "false", "safety.min_cycle_interval_minutes", "0.01", "cost.daily_limit_usd", "0")
	p.Write(map[string]string{".agent/settings.toml": "[permissions]\ndefault_mode = \"allow\"\n"})
	return &story{Project: p, t: t, cart: cart, turns: 4, began: time.Now(), model: model}
}

func glob(pattern string) []string {
	found, _ := filepath.Glob(pattern)
	return found
}

func (s *story) exists(pattern string) bool { return len(glob(s.Path(pattern))) > 0 }

func (s *story) home() string { return strings.TrimPrefix(s.Env[0], "HOME=") }

func (s *story) cache() string { return filepath.Join(s.home(), "cache") }

// moves counts the commits to the cart. It asks git only once the branch has moved, so that it can be polled tightly.
func (s *story) moves() int {
	if log, _ := os.ReadFile(s.Path(".git/logs/refs/heads/main")); len(log) != s.seenMoves {
		lines := strings.Split(strings.TrimSpace(string(log)), "\n")
		head := strings.Fields(lines[len(lines)-1])[1] // the log is written just before the branch
		s.seenMoves, s.cartCommits = len(log), strings.Count(s.Git("rev-list", head, "--", "cart.sh"), "\n")
	}
	return s.cartCommits
}

// effect is something that the story does to the world outside Temporal.
type effect struct {
	name     string
	happened func() bool
}

// effects are the story's, in order.
func (s *story) effects() []effect {
	asked := func(turn int) effect {
		return effect{fmt.Sprint("model request ", turn), func() bool {
			return slices.ContainsFunc(s.model.Requests(), func(r llmtest.Request) bool { return r.Turn >= turn && !aboutNote(r) })
		}}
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
	end := s.Await("the revert has halted the project", func(now *state.State) bool {
		return now.Halt.File && now.Running == nil && !slices.ContainsFunc(now.OpenChanges(), func(c *state.TrackedChange) bool { return !c.Idle() })
	})
	require.Zero(t, up.Stop().Code)
	require.Len(t, end.Changes, 1+s.tasks, end.Halt.Reason)
	want := state.Totals{Reverted: 1}
	var change state.TrackedChange
	var branches []string
	for _, c := range end.Changes {
		if want.Spent += c.Spent; !c.PushedAt.IsZero() {
			want.Proposed++
		}
		switch {
		case c.Action.Title != noteTask:
			change = c
			want.Merged++
		case c.Open():
			branches = append(branches, c.Branch)
		default:
			assert.Equal(t, state.Merged, c.Outcome, "the innocent change stands: %s", c.Reason)
			assert.FileExists(t, s.Path("hello.txt"))
			want.Merged++
		}
	}
	assert.Equal(t, state.Reverted, change.Outcome, change.Reason)
	assert.Equal(t, want, end.Totals)
	assert.Equal(t, fmt.Sprint(want.Merged+2), s.Git("rev-list", "--count", "HEAD"), "the first commit, each merge and one revert")
	if readme := s.Git("show", "HEAD~:README.md"); e2etest.HostConfinement().Strength == sandbox.None {
		assert.LessOrEqual(t, strings.Count(readme, "mended"), 1, "an unconfined command that was cut short is not repeated")
	} else {
		assert.Equal(t, "# Shop\nmended", readme, "the shell command took effect once")
	}
	assert.Equal(t, s.cart, s.Read("cart.sh"))
	assert.Empty(t, s.Git("status", "--porcelain", "--untracked-files=all"))
	assert.Subset(t, branches, strings.Fields(s.Git("branch", "--list", "auto/*")))

	folder := s.Home()
	decisions, err := folder.Decisions(end.CycleCount)
	require.NoError(t, err)
	require.Len(t, decisions, end.CycleCount)
	learned := end.Learned
	for _, d := range decisions {
		learned = append(learned, d.Learned...)
	}
	assert.Equal(t, want.Merged, strings.Count(strings.Join(learned, "\n"), "confidence in "), "confidence moved once a merge: %v", learned)
	if s.cart == e2etest.Broken {
		assert.Equal(t, "0.70", end.Domain("test_coverage").Confidence.String(), "and was restored")
	}
	s.checkSpend(&end, change.ID)
	s.awaitNoStrays()
}

func (s *story) checkSpend(end *state.State, reverted string) {
	t, calls, requests := s.t, 0, len(s.model.Requests())
	for _, c := range end.Changes {
		usage, err := llm.Open(s.Home().Change(c.ID, store.Transcript), nil).Usage()
		require.NoError(t, err)
		assert.Equal(t, usage.Cost, c.Spent, "all that was spent is booked, once")
		if calls += usage.Calls; c.ID == reverted {
			assert.Equal(t, s.turns*llmtest.DefaultUsage().Output, usage.OutputTokens, "each turn was answered once")
		}
	}
	assert.GreaterOrEqual(t, calls, requests, "no request went unbooked")
	assert.LessOrEqual(t, calls, requests+s.kills+s.tasks, "only a kill or the halt books a request that never arrives")
	assert.LessOrEqual(t, requests, s.turns+2*s.tasks+s.kills+s.dropped, "only a lost reply is asked for again")
	if state.Day(s.began) == state.Day(time.Now()) {
		assert.Equal(t, end.Totals.Spent, end.Ledger.Settled, "the day's spend")
	}
	assert.Empty(t, end.Ledger.Grants)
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
