package loop_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	workflowpb "go.temporal.io/api/workflow/v1"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/workflows"
)

func TestAnApprovalAndARejectionAtOnceEachHearTheirOwnFate(t *testing.T) {
	t.Parallel()
	p := withTask(t, writesProtected(t))
	upWithTask(t, p)
	id := awaitChange(p, "the change asks", asks).Approval.ID
	yes, no := p.Start("approve", id), p.Start("reject", id)
	approved, rejected := yes.Wait(), no.Wait()
	assert.ElementsMatch(t, []int{0, 1}, []int{approved.Code, rejected.Code}, approved.All()+rejected.All())
	assert.Equal(t, approved.Code == 0, awaitChange(p, "the change ends", ended).Outcome == state.Merged)
}

func TestHaltReturnsOnlyOnceASuspendedWorkersCommandIsDead(t *testing.T) {
	t.Parallel()
	p, hung := withHungTests(t)
	up := p.Up()
	hung.awaitStart()
	require.NoError(t, syscall.Kill(up.PID(), syscall.SIGSTOP))
	assert.Contains(t, p.Ooda("halt"), "Halted")
	assert.Zero(t, hung.processes())
}

func TestAWorkerThatStallsInAModelCallPaysOnce(t *testing.T) {
	t.Parallel()
	testenv.NeedLong(t)
	gate := llmtest.NewGate()
	model := llmtest.New(t, e2etest.WriteFile("AGENTS.md", "Be brief.\n").After(gate), llmtest.Say("Done."))
	p := withTask(t, model)
	server, _ := outside(t, p) // whose clock goes on
	up := upWithTask(t, p)
	<-gate.Reached()
	id := workflows.ChangeID("shop", awaitChange(p, "the change is recorded", func(*state.TrackedChange) bool { return true }).ID)
	require.NoError(t, syscall.Kill(up.PID(), syscall.SIGSTOP))
	e2etest.Eventually(t, "Temporal gives up the attempt", func() bool {
		described, err := server.DescribeWorkflowExecution(t.Context(), id, "")
		require.NoError(t, err)
		return slices.ContainsFunc(described.GetPendingActivities(), func(a *workflowpb.PendingActivityInfo) bool { return a.GetAttempt() > 1 })
	})
	require.NoError(t, syscall.Kill(up.PID(), syscall.SIGCONT))
	time.Sleep(2 * activities.HeartbeatInterval) // it learns that its attempt was given up
	gate.Release()
	assert.Equal(t, 2*llmtest.CallCost, awaitChange(p, "the change asks", asks).Spent)
	assert.Len(t, model.Requests(), 2)
}

func TestATerminatedChangeIsFoundAndEnded(t *testing.T) {
	t.Parallel()
	p := withTask(t, writesProtected(t))
	upWithTask(t, p)
	id := awaitChange(p, "the change asks", asks).ID
	require.NoError(t, dial(t, p.Dir).TerminateWorkflow(t.Context(), workflows.ChangeID("shop", id), "", "by mistake"))
	assert.Contains(t, awaitChange(p, "the change ends", ended).Reason, "terminated")
}

func TestAMergeIsRevertedLongAfterAndTheJournalTellsOfIt(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	var beats atomic.Int32
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	t.Cleanup(monitor.Close)
	p := withTask(t, llmtest.New(t, e2etest.WriteFile("hello.txt", "hello\n"), llmtest.Say("Done.")))
	p.Env = append(p.Env, "BEAT="+monitor.URL)
	p.Set("safety.min_cycle_interval_minutes", "0", "notifications.heartbeat_url", `"$BEAT"`, "cost.daily_limit_usd", "0")
	p.Ooda("task", "Write a note")
	p.Ooda("run", "--cycles", "7")
	merged := awaitChange(p, "the change ends", ended)
	require.Equal(t, state.Merged, merged.Outcome)
	assert.GreaterOrEqual(t, beats.Load(), int32(7))
	assert.False(t, *p.Status().Running)
	assert.NotContains(t, p.Try("doctor").All(), "no change can start", "0 is no daily limit")

	p.Ooda("level", "1")
	assert.Contains(t, p.Ooda("revert", merged.ID), "awaiting_approval")
	assert.FileExists(t, p.Path("hello.txt"))
	p.Ooda("approve", p.Status().Approvals[0].ID)
	assert.NoFileExists(t, p.Path("hello.txt"))
	assert.Equal(t, 1, p.Try("revert", merged.ID).Code)

	assert.Contains(t, p.Ooda("digest"), "7 cycles, 1 change reverted, 1 change merged")
	assert.Regexp(t, `(?s)quiet cycles.*approved by.*Spent in that time: \$0\.0`, p.Ooda("log", "--since", "1d"))
	assert.Equal(t, 2, p.Try("log", "--since", "soon").Code)
}

func TestTenChangesApprovedTogetherAreTestedAboutTenTimes(t *testing.T) {
	t.Parallel()
	testenv.NeedLong(t)
	const changes = 10
	var files atomic.Int32
	p := withTask(t, llmtest.Func(t, func(r llmtest.Request) llmtest.Reply {
		if r.Turn == 1 {
			return e2etest.WriteFile(fmt.Sprintf("note%d.txt", files.Add(1)), "hello\n")
		}
		return llmtest.Say("Done.")
	}))
	tally := filepath.Join(t.TempDir(), "runs")
	p.Set("sandbox.mode", `"off"`, "test_command", strconv.Quote("echo >> "+tally+"; sh test.sh"), "safety.enable_auto_merge", "false",
		"safety.max_open_prs", "10", "safety.min_cycle_interval_minutes", "0", "saturation.auto_halt", "false", "forge.poll_seconds", "60")
	runs := func() int {
		lines, err := os.ReadFile(tally)
		require.NoError(t, err)
		return len(lines)
	}
	p.Up()
	server := dial(t, p.Dir)
	for i := range changes {
		server.signal("task", fmt.Sprint("job", i))
	}
	for i := range changes {
		p.Await("one more asks", func(s *state.State) bool { return len(engine.StatusOf(s, time.Now()).Approvals) > i })
	}
	p.Set("safety.min_cycle_interval_minutes", "60")
	s := p.Await("the cycles rest", func(s *state.State) bool { return s.Policy.Interval > 0 && s.Running == nil })
	before := runs()
	for _, c := range s.Changes {
		server.signal("approve", c.Approval.ID)
	}
	for i := range changes {
		p.Await("one more is merged", func(s *state.State) bool { return s.Totals.Merged > i })
	}
	assert.LessOrEqual(t, runs()-before, changes)
}
