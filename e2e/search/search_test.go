// Package search_test follows a red default branch to its culprit and its remedy, with the real binary.
package search_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

// shop is a project at level 3, and the messages that it has sent.
type shop struct {
	*e2etest.Project
	mu       sync.Mutex
	messages []string
}

func newShop(t *testing.T, cart string, model *llmtest.Server) *shop {
	t.Parallel()
	s := &shop{Project: e2etest.New(t, e2etest.Shop(cart))}
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&message))
		s.mu.Lock()
		defer s.mu.Unlock()
		s.messages = append(s.messages, strings.TrimPrefix(message.Text, "[shop] "))
	}))
	t.Cleanup(hook.Close)
	s.Env = append(s.Env, "HOOK="+hook.URL)
	s.Autonomous(model)
	s.Set("notifications.webhook.url", `"$HOOK"`, "saturation.auto_halt", "false")
	return s
}

func (s *shop) sent() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// breakAmong makes nine commits, of which the fourth breaks a test, and returns that.
func (s *shop) breakAmong() (culprit string) {
	for n := 1; n <= 9; n++ {
		if n == 4 {
			culprit = s.Commit("Tidy the total", gittest.Files{"cart.sh": e2etest.Broken})
		} else {
			s.Commit(fmt.Sprint("Note ", n), gittest.Files{"notes": fmt.Sprint(n)})
		}
	}
	return culprit
}

func TestACulpritIsNamedAndMendedInTwoMessages(t *testing.T) {
	s := newShop(t, e2etest.Sound, llmtest.New(t, e2etest.Fix(), llmtest.Say("total subtracted.")))
	s.Ooda("run")
	culprit := s.breakAmong()
	card := s.Ooda("run")
	assert.NotContains(t, card, "staleness", "the arithmetic is in the log")
	s.Ooda("run")

	sent := s.sent()
	require.Len(t, sent, 2)
	assert.Regexp(t, `^Tests are red\nCulprit: `+culprit[:7]+` "Tidy the total" by .*\n.*adds`, sent[0])
	assert.Regexp(t, `^Recovered(?s).*Mended by change`, sent[1])
	log := s.Ooda("log")
	assert.Regexp(t, `(?s)Cycle 2 .* main red .*staleness.*Incident.*`+culprit[:7], log)
}

func TestWithNoModelTheRevertWaitsForAPerson(t *testing.T) {
	testenv.NeedLong(t)
	s := newShop(t, e2etest.Sound, nil)
	s.Set("on_red", `"fix_then_revert"`)
	s.Ooda("run")
	culprit := s.breakAmong()
	assert.Contains(t, s.Ooda("run"), "Broken by "+culprit[:7])
	status := s.Status()
	assert.Equal(t, culprit, status.Main.Culprit)
	require.Len(t, status.Approvals, 1)
	assert.Equal(t, e2etest.Broken, s.Read("cart.sh"))
	assert.Regexp(t, `(?s)red at.*Culprit: `+culprit[:7], s.Ooda("show", status.Approvals[0].ID))

	s.Ooda("approve", status.Approvals[0].ID)
	assert.Contains(t, s.Git("log", "-1"), "This reverts commit "+culprit)
	s.Ooda("run")
	status = s.Status()
	assert.True(t, status.Main.Verdict == state.Green && status.Incident == nil && status.Totals.Spent == 0)
}

func TestAHaltAndAKillCostASearchOneTrialEach(t *testing.T) {
	testenv.NeedLong(t)
	s := newShop(t, e2etest.Sound, nil)
	s.Set("progressive_complexity.current_level", "1", "test_command", `"sleep 0.5; sh test.sh"`, "safety.lock_timeout_minutes", "0.1")
	s.Ooda("run")
	culprit := s.breakAmong()
	trials := func(n int) func(*state.State) bool {
		return func(now *state.State) bool { return now.Search != nil && now.Search.Trials >= n }
	}
	run := s.Start("run")
	s.Await("the search is under way", trials(3))
	s.Ooda("halt")
	assert.Equal(t, 3, run.Wait().Code)
	assert.NotNil(t, s.Status().Search)

	s.Ooda("resume")
	run = s.Start("run", "--cycles", "0")
	s.Await("the search goes on", trials(7))
	run.Kill()
	assert.Contains(t, s.Ooda("run", "--cycles", "0"), "git revert "+culprit[:12])
	end := s.Await("it has ended", func(now *state.State) bool { return now.Search == nil })
	assert.Equal(t, []int{2, 0}, []int{end.CycleCount, end.Failures}, "it outlived the cycle's timer, and counts toward no breaker")

	var memory struct{ Episode string }
	require.NoError(t, json.Unmarshal(s.Home().Saved("test_coverage", "check-tests").Memory, &memory))
	journal, err := s.Home().Trials(memory.Episode)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(journal), 3+4+10+5, "head, control and head; the bisection; five pairs; five more failures")
	assert.Equal(t, 1, strings.Count(strings.Join(s.sent(), "\n"), "Culprit: "+culprit[:7]))
}

// coin fails a test in half of all runs.
const coin = `total() { echo $(($1 + $2 + $2 * ($(od -An -N1 -tu1 /dev/urandom) % 2))); }
`

func TestAFlakyTestRaisesNoAlarmAndMergesNothing(t *testing.T) {
	testenv.NeedLong(t)
	model := llmtest.New(t, e2etest.WriteFile("notes", "no change to the code\n"), llmtest.Say("Fixed."))
	s := newShop(t, e2etest.Sound, model)
	s.Ooda("run")
	s.Commit("Cache the total", gittest.Files{"cart.sh": coin})
	s.Commit("Comment", gittest.Files{"cart.sh": coin + "# 0\n"})
	s.Up()
	for n := 1; n <= 14; n++ {
		head := s.Commit("Comment", gittest.Files{"cart.sh": fmt.Sprintf("%s# %d\n", coin, n)})
		s.Await("the head is judged", func(now *state.State) bool { return now.Branch.Tested == head && now.Search == nil })
	}
	status := s.Status()
	assert.Equal(t, state.Green, status.Main.Verdict)
	assert.Empty(t, s.sent())
	assert.Empty(t, model.Requests())
	require.Len(t, status.Flaky, 1)
	assert.Equal(t, "adds", status.Flaky[0].Name)

	// Asked for, an edit that changes nothing fails its proof.
	s.Ooda("approve", status.Actions[0].ID)
	ended := s.Await("the change has ended", func(now *state.State) bool { return len(now.Changes) > 0 && !now.Changes[0].Open() })
	assert.Equal(t, state.Failed, ended.Changes[0].Outcome)
	assert.Empty(t, ended.Merges)
}

func TestTheFixOfAFlakyTestIsProvedAndNeedsAPerson(t *testing.T) {
	testenv.NeedLong(t)
	s := newShop(t, e2etest.Flaky, llmtest.New(t, e2etest.WriteFile("cart.sh", e2etest.Sound), llmtest.Say("Fixed.")))
	s.Ooda("run")
	s.Ooda("approve", s.Status().Actions[0].ID)
	s.Ooda("run")
	approvals := s.Status().Approvals
	require.Len(t, approvals, 1)
	assert.Contains(t, approvals[0].Summary, "has passed 20 runs in a row")
}

func TestAFixThatOnlyOutlivedAnOutageIsNotMerged(t *testing.T) {
	testenv.NeedLong(t)
	outside := t.TempDir()
	cart := fmt.Sprintf("total() { [ -f %q/up ] && echo $(($1 + $2)); }\n", outside)
	s := newShop(t, cart, llmtest.New(t, e2etest.WriteFile("notes", "no change to the code\n"), llmtest.Say("Fixed.")))
	s.Set("sandbox.read_paths", fmt.Sprintf("[%q]", outside))
	s.Ooda("run")
	require.Equal(t, state.Red, s.Status().Main.Verdict)
	require.NoError(t, os.WriteFile(outside+"/up", nil, 0o644))
	s.Ooda("run", "--cycles", "3")
	status := s.Status()
	require.Len(t, status.Changes, 1)
	assert.Equal(t, string(state.Superseded), status.Changes[0].Status)
	assert.Equal(t, state.Green, status.Main.Verdict)
}

func TestUnderLandlockAloneAProcessPoolIsNoBug(t *testing.T) {
	testenv.NeedLong(t)
	if _, err := exec.LookPath("python3"); err != nil || e2etest.HostConfinement().Strength != sandbox.Full {
		t.Skip("it needs python3, and a host with the full sandbox to limit")
	}
	s := newShop(t, e2etest.Sound, nil)
	s.Env = append(s.Env, "OODA_SANDBOX_LIMIT=landlock")
	s.Set("test_command", `"python3 -m unittest"`)
	s.Commit("Test", gittest.Files{"test_a.py": "import multiprocessing, unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        with multiprocessing.Pool(1) as pool: pool.map(abs, [1])\n"})
	s.Ooda("run")
	status := s.Status()
	assert.Equal(t, state.Unknown, status.Main.Verdict)
	assert.Contains(t, status.Main.Cause, "user namespaces")
	assert.Empty(t, status.Actions)
}
