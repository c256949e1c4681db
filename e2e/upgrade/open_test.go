package upgrade_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

// upgraded is a project that the release has left, for today's binary to go on with.
type upgraded struct {
	*e2etest.Project
	t      *testing.T
	before state.State // the release's last snapshot
	model  *llmtest.Server
}

// takeOver points the config at this test's servers: those that it names are long gone.
func takeOver(t *testing.T, p *e2etest.Project) *upgraded {
	u := &upgraded{Project: p, t: t, before: releasedSnapshot(p), model: newModel(t, nil)}
	u.Autonomous(u.model)
	u.Set("health_endpoints", "[]", "deploy_health_wait_seconds", "0", "safety.min_cycle_interval_minutes", "0.01",
		"domains.test_coverage.enabled", "false") // or every cycle would run the tests
	return u
}

func open(t *testing.T, fixture string) *upgraded { return takeOver(t, unpack(t, fixture)) }

func (u *upgraded) loseDatabase() {
	files, _ := filepath.Glob(u.Home().Path("temporal*"))
	require.NotEmpty(u.t, files)
	for _, file := range files {
		require.NoError(u.t, os.Remove(file))
	}
}

// turns returns those that the model was asked for, by task.
func (u *upgraded) turns() map[string][]int {
	turns := map[string][]int{}
	for _, r := range u.model.Requests() {
		turns[taskOf(r)] = append(turns[taskOf(r)], r.Turn)
	}
	return turns
}

// assertSpend checks that what the release spent is still booked, and each new call once.
func (u *upgraded) assertSpend(end state.State) {
	assert.Equal(u.t, u.before.Totals.Spent+units.Money(len(u.model.Requests()))*llmtest.CallCost, end.Totals.Spent)
}

// finishBusy checks that each of the busy project's tasks is done once.
func (u *upgraded) finishBusy(signalKept bool) (end state.State) {
	t := u.t
	tasks := []string{waitingTask, mergingTask, haltedTask, queuedTask}
	turns := map[string][]int{haltedTask: {2, 3}, queuedTask: {1, 2}}
	if signalKept {
		tasks, turns[unreadTask] = append(tasks, unreadTask), []int{1, 2}
	}

	assert.Contains(t, u.Ooda("approve", changeFor(&u.before, waitingTask).Approval.ID), "approved") // which starts no lasting worker
	status := u.Status()
	assert.True(t, status.Halted)
	assert.Equal(t, u.before.Totals.Spent, status.Totals.Spent)
	assert.Len(t, status.Actions, len(tasks))
	assert.Empty(t, u.model.Requests())

	u.Ooda("resume")
	up := u.Up()
	end = u.Await("every task is done", func(s *state.State) bool { return len(s.Changes) >= len(tasks) && len(s.OpenChanges()) == 0 })
	require.Zero(t, up.Stop().Code)

	subjects := strings.Split(u.Git("log", "--format=%s"), "\n")
	assert.ElementsMatch(t, append(tasks, "First commit"), subjects)
	assert.Equal(t, "first\nsecond\n", u.Read("halted.txt")+u.Read("halted-too.txt"))
	assert.Equal(t, turns, u.turns())
	assert.Equal(t, state.Totals{Proposed: len(tasks), Merged: len(tasks), Spent: end.Totals.Spent}, end.Totals)
	u.assertSpend(end)
	assert.Empty(t, u.Status().Approvals)
	assert.Empty(t, u.Repo.Status())
	if signalKept { // the release's snapshot does not say that the merge under way was its own
		assert.Empty(t, u.Git("branch", "--list", "auto/*"))
	}

	decisions, err := u.Home().Decisions(end.CycleCount)
	require.NoError(t, err)
	assert.Len(t, decisions, end.CycleCount, "the release's log is kept")
	assert.Contains(t, u.Ooda("show", changeFor(&end, mergingTask).ID), "merging.txt")
	return end
}

func TestABusyProjectIsFinished(t *testing.T) {
	t.Parallel()
	u := open(t, "busy")
	u.Set("domains.test_coverage.enabled", "true") // which reads the release's last report
	restore := u.backUp()
	end := u.finishBusy(true)
	assert.True(t, changeFor(&end, mergingTask).AutoMerge, "the merge is known as our own")

	restore()
	u.assertNothingGoesBack(end)
}

func TestAllButTheSignalSurviveInTheSnapshot(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	u := open(t, "busy")
	u.loseDatabase()
	u.finishBusy(false)
}

func TestWhatTheLiveReleaseLeavesIsFinished(t *testing.T) {
	t.Parallel()
	takeOver(t, playBusy(t).Project).finishBusy(true)
}

func TestAnUnreadHaltHoldsBeforeAnyWork(t *testing.T) {
	t.Parallel()
	u := open(t, "asking")
	up := u.Up()
	s := u.Await("the change holds", func(s *state.State) bool {
		c := changeFor(s, askingTask)
		return s.Halt.File && c.Orders.Hold && c.Idle()
	})
	assert.Contains(t, s.Halt.Reason, "release freeze")
	assert.Empty(t, u.model.Requests())

	u.Ooda("resume")
	end := u.Await("the change ends", func(s *state.State) bool { return len(s.OpenChanges()) == 0 })
	up.Stop()
	assert.Equal(t, "once\n", u.Read("asking.txt"), "the unread approval has let the command run")
	assert.Equal(t, map[string][]int{askingTask: {2}}, u.turns())
	u.assertSpend(end)
}

func TestAChangeGoesOnFromEachStage(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	for _, stage := range append(stagesOfAFix, state.Closing) {
		t.Run(string(stage), func(t *testing.T) {
			t.Parallel()
			u := open(t, string(stage))
			u.Set("safety.min_cycle_interval_minutes", "60", "domains.test_coverage.enabled", "true")
			u.Ooda("report") // which reads the stored reports, test runs and transcripts
			result := u.Try("run", "--cycles", "0")
			end := u.Await("there is a snapshot", func(*state.State) bool { return true })

			want, cart, commits, requests := state.Totals{Proposed: 1, Merged: 1}, e2etest.Sound, 1, 0
			switch stage {
			case state.Starting:
				requests = 2
			case state.Reverting:
				want.Reverted, cart, commits = 1, e2etest.Broken, 2
			case state.Closing:
				want, commits = state.Totals{Proposed: 1, Rejected: 1}, 0
			}
			want.Spent = 2 * llmtest.CallCost
			assert.Equal(t, want, end.Totals, result.All())
			assert.Empty(t, end.OpenChanges())
			assert.Empty(t, end.Ledger.Grants)
			assert.Equal(t, stage == state.Reverting, end.Halt.On())
			assert.Equal(t, cart, u.Read("cart.sh"))
			assert.Len(t, strings.Fields(u.Git("log", "--format=%h", "--", "cart.sh", "AGENTS.md")), 1+commits)
			assert.Len(t, u.model.Requests(), requests)
			assert.Empty(t, u.Git("branch", "--list", "auto/*"))
		})
	}
}
