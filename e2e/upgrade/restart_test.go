package upgrade_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"google.golang.org/grpc"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/embedded"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/worker"
	"github.com/ooda/ooda/workflows"
)

// fresh is a shop that no release has run, whose one cycle an hour will go to a task.
func fresh(t *testing.T) *upgraded {
	u := takeOver(t, e2etest.New(t, e2etest.Shop(e2etest.Sound)))
	u.Set("safety.first_cycle_observe_only", "false", "safety.min_cycle_interval_minutes", "60")
	return u
}

// dial reaches the project's running server.
func (u *upgraded) dial(options ...grpc.DialOption) client.Client {
	info, found := embedded.Find(u.Home().Path())
	require.True(u.t, found)
	c, err := client.DialContext(u.t.Context(), client.Options{
		HostPort: info.Address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler)),
		ConnectionOptions: client.ConnectionOptions{DialOptions: options},
	})
	require.NoError(u.t, err)
	u.t.Cleanup(c.Close)
	return c
}

// serve runs the project's server in this process, with no worker.
func (u *upgraded) serve() (stop func()) {
	server, err := embedded.Start(u.t.Context(), embedded.Options{Dir: u.Home().Path()})
	require.NoError(u.t, err)
	u.t.Cleanup(server.Stop)
	return server.Stop
}

func (u *upgraded) ensure(ctx context.Context, c client.Client) error {
	return worker.Ensure(ctx, c, worker.ProjectRef{Name: "shop", Dir: u.Dir}, projectID)
}

func (u *upgraded) snapshot() state.State {
	return u.Await("there is a snapshot", func(*state.State) bool { return true })
}

func TestKillsDuringTheUpgradeLoseAndRepeatNothing(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	u := open(t, "busy")
	exists := func(path string) func() bool {
		return func() bool { _, err := os.Stat(path); return err == nil }
	}
	private := u.Path(".git/ooda")
	for _, reached := range []func() bool{
		exists(filepath.Join(private, "home.json")), // the move has begun
		exists(filepath.Join(private, "changes")),
		exists(filepath.Join(private, "temporal.db")),
		func() bool { return !exists(u.Path(releaseState + "/temporal.db"))() },
		func() bool { s, _, _ := u.Home().Load(); return s.Position.Number >= 1 }, // the histories have been read
		func() bool { s, _, _ := u.Home().Load(); return s.Position.Number >= 2 }, // the new Project runs
	} {
		up := u.Start("up")
		for deadline := time.Now().Add(3 * time.Minute); !reached(); time.Sleep(100 * time.Microsecond) {
			require.True(t, time.Now().Before(deadline), up.Output())
		}
		up.Kill()
	}
	end := u.finishBusy(true)
	assert.True(t, changeFor(&end, mergingTask).AutoMerge)
	assert.Empty(t, u.Git("ls-files", "--others", releaseState), "no file is left in the working tree")
}

// Each attempt gets one call further than the last, and loses that call's reply.
func TestAnUpgradeCutShortAtEachCallLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	u := open(t, "busy")
	u.serve()
	var calls, limit int
	var cut context.CancelFunc
	c := u.dial(grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, in, out any, conn *grpc.ClientConn, call grpc.UnaryInvoker, options ...grpc.CallOption) error {
			err := call(ctx, method, in, out, conn, options...)
			if calls++; calls == limit {
				cut()
				return context.Canceled
			}
			return err
		}))
	for err := context.Canceled; err != nil; {
		var ctx context.Context
		ctx, cut = context.WithCancel(t.Context())
		calls, limit = 0, limit+1
		err = u.ensure(ctx, c)
		cut()
		require.Less(t, limit, 100, err)
	}
	require.Greater(t, limit, 10)
	s := u.snapshot()
	assert.Len(t, s.Actions, len(u.before.Actions)+1)
	assert.Len(t, s.OpenChanges(), 3)
	assert.Equal(t, u.before.Totals, s.Totals)
	assert.Len(t, s.Notes, len(u.before.Notes)+1, "the unread signal is taken once")
	assert.True(t, changeFor(&s, mergingTask).Merging)
}

func TestWorkersThatStartTogetherUpgradeOnce(t *testing.T) {
	t.Parallel()
	u := open(t, "busy")
	u.serve()
	c := u.dial()

	older := flock.New(u.Home().Path("server.workers.lock"))
	require.NoError(t, older.RLock())
	require.ErrorContains(t, u.ensure(t.Context(), c), "an older ooda still serves shop")
	want := u.before
	want.ToldOf = []string{"halt", changeFor(&want, waitingTask).Approval.ID} // the release had told of these
	assert.Equal(t, want, u.snapshot())
	require.NoError(t, older.Unlock())

	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() { assert.NoError(t, u.ensure(t.Context(), c)) })
	}
	workers.Wait()
	s := u.snapshot()
	assert.Equal(t, 1, s.Position.Number, "no new run was replaced")
	assert.Equal(t, 1, strings.Count(strings.Join(s.Learned, "\n"), "ooda was upgraded"))
	for _, change := range s.OpenChanges() {
		described, err := c.DescribeWorkflowExecution(t.Context(), workflows.ChangeID("shop", change.ID), "")
		require.NoError(t, err)
		assert.Equal(t, "Terminated", described.GetWorkflowExecutionInfo().GetStatus().String())
	}
}

func TestARunOfNewerRulesIsRefused(t *testing.T) {
	t.Parallel()
	u := fresh(t)
	u.serve()
	c := u.dial()
	run, err := c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{
		ID: projectID, TaskQueue: projectID, Memo: map[string]any{"repository": u.Head(), "rules": workflows.Rules + 1},
	}, "Project")
	require.NoError(t, err)

	require.ErrorContains(t, u.ensure(t.Context(), c), "upgrade ooda")
	described, err := c.DescribeWorkflowExecution(t.Context(), projectID, run.GetRunID())
	require.NoError(t, err)
	assert.Equal(t, "Running", described.GetWorkflowExecutionInfo().GetStatus().String())
}

func TestARunningWorkerStopsAtASnapshotOfANewerFormat(t *testing.T) {
	t.Parallel()
	u := fresh(t)
	up := u.Up()
	u.Await("the cycle ends", func(s *state.State) bool { return s.CycleCount == 1 })
	c := u.dial()
	_, err := worker.Query[state.State](t.Context(), c, "shop", workflows.QueryState) // so no save is under way
	require.NoError(t, err)

	const newer = `{"format_version": 999}`
	require.NoError(t, os.WriteFile(u.Home().SnapshotPath(), []byte(newer), 0o600))
	_ = c.SignalWorkflow(t.Context(), projectID, "", "task", queuedTask) // it may have stopped already
	result := up.Wait()
	assert.NotZero(t, result.Code)
	assert.Contains(t, result.Stderr, "upgrade ooda")
	kept, err := os.ReadFile(u.Home().SnapshotPath())
	require.NoError(t, err)
	assert.Equal(t, newer, string(kept))
}

func TestAProjectThatIsEndedUnderItsWorkerStartsAgain(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	u := fresh(t)
	u.Ooda("task", waitingTask)
	up := u.Up()
	s := u.Await("the change asks", asks(waitingTask))
	c := u.dial()
	for _, end := range []func() error{
		func() error { return c.CancelWorkflow(t.Context(), projectID, "") },
		func() error { return c.TerminateWorkflow(t.Context(), projectID, "", "by mistake") },
	} {
		require.NoError(t, end())
		run := s.Position.Number
		s = u.Await("it runs again", func(s *state.State) bool { return s.Position.Number > run && asks(waitingTask)(s) })
	}
	e2etest.Eventually(t, "the status says that it runs", func() bool { return *u.Status().Running })
	assert.Contains(t, u.Try("doctor").Stdout, "a worker runs the project")
	u.Ooda("approve", changeFor(&s, waitingTask).Approval.ID)
	u.assertSpend(u.Await("it is merged", func(s *state.State) bool { return s.Totals.Merged == 1 }))
	assert.Equal(t, map[string][]int{waitingTask: {1, 2}}, u.turns())
	assert.Contains(t, up.Output(), "started again from its snapshot")
}

func TestARunThatCannotReplayStartsAgain(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	u := fresh(t)
	stop := u.serve()
	c := u.dial()
	require.NoError(t, u.ensure(t.Context(), c))
	other := sdk.New(c, projectID, sdk.Options{StickyScheduleToStartTimeout: time.Second, DeadlockDetectionTimeout: time.Minute})
	other.RegisterWorkflowWithOptions(func(ctx workflow.Context) error {
		return workflow.ExecuteActivity(
			workflow.WithStartToCloseTimeout(ctx, time.Hour), "Unheard").Get(ctx, nil)
	}, workflow.RegisterOptions{Name: "Project"})
	require.NoError(t, other.Start())
	e2etest.Eventually(t, "other code has run it", func() bool {
		described, _ := c.DescribeWorkflowExecution(t.Context(), projectID, "")
		return len(described.GetPendingActivities()) > 0
	})
	other.Stop()
	require.NoError(t, c.SignalWorkflow(t.Context(), projectID, "", "task", queuedTask))
	stop()

	u.Up()
	u.Await("the task is done", func(s *state.State) bool { return s.Totals.Merged == 1 })
	assert.Equal(t, map[string][]int{queuedTask: {1, 2}}, u.turns())
}

// backUp copies the database, and returns what puts the copy back.
func (u *upgraded) backUp() (restore func()) {
	files, _ := filepath.Glob(u.Home().Path("temporal.*"))
	copies := map[string][]byte{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(u.t, err)
		copies[filepath.Base(file)] = data
	}
	return func() {
		u.loseDatabase()
		for name, data := range copies {
			require.NoError(u.t, os.WriteFile(u.Home().Path(name), data, 0o600))
		}
	}
}

func (u *upgraded) assertNothingGoesBack(before state.State) {
	requests := len(u.model.Requests())
	u.Set("safety.min_cycle_interval_minutes", "0")
	u.Ooda("run")
	now := u.snapshot()
	assert.Equal(u.t, before.Totals, now.Totals)
	assert.Greater(u.t, now.CycleCount, before.CycleCount)
	assert.Len(u.t, now.Actions, len(before.Actions))
	assert.False(u.t, slices.ContainsFunc(now.Actions, func(a state.Action) bool { return a.Open() }))
	assert.Len(u.t, u.model.Requests(), requests)
}

func TestANewerSnapshotWinsOverAnOldDatabase(t *testing.T) {
	t.Parallel()
	u := fresh(t)
	u.Ooda("task", queuedTask)
	restore := u.backUp()
	u.Ooda("run")
	done := u.snapshot()
	require.Equal(t, state.Totals{Proposed: 1, Merged: 1, Spent: 2 * llmtest.CallCost}, done.Totals)
	for range 2 { // the database is of the snapshot's run, and then of an earlier one
		restore()
		u.assertNothingGoesBack(done)
	}
}

func TestADatabaseOfAnEarlierSchemaIsSetAside(t *testing.T) {
	t.Parallel()
	u := open(t, string(state.Following))
	require.NoError(t, os.WriteFile(u.Home().Path("temporal.schema"), []byte("0.1/0.1\n"), 0o600))
	u.Ooda("run", "--cycles", "0")
	assert.Equal(t, 1, u.snapshot().Totals.Merged)
	assert.FileExists(t, u.Home().Path("temporal.retired", "temporal.db"))
}

func TestARestartFromTheSnapshotKnowsItsOwnMergeAndDeploy(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	u := fresh(t)
	github := hub.New(t, u.Dir)
	github.OnPush(func(hub.Commit) []hub.Job { return []hub.Job{{Name: "test", Result: hub.Success}} })
	u.Env = append(u.Env, "SHOP_TOKEN="+github.Token)
	u.Set("forge.repo", strconv.Quote(hub.Repo), "forge.kind", `"github"`, "forge.base_url", strconv.Quote(github.URL),
		"forge.token", `"$SHOP_TOKEN"`, "forge.checks_settle_seconds", "0", "deploy_workflow", `"deploy.yml"`)
	writes, victims := []hub.Op{hub.MergePull, hub.Dispatch}, make(chan *e2etest.Process, 1)
	github.AfterWrite(func(r hub.Request) {
		if slices.Contains(writes, r.Op) && len(victims) > 0 {
			(<-victims).Kill()
		}
	})
	u.Ooda("task", queuedTask)
	for range writes {
		up := u.Start("up")
		victims <- up
		require.Equal(t, -1, up.Wait().Code, "killed")
		u.loseDatabase()
	}
	u.Up()
	end := u.Await("the change ends", func(s *state.State) bool { return len(s.OpenChanges()) == 0 })
	assert.True(t, end.Changes[0].AutoMerge, "the merge is known as our own")
	for _, op := range writes {
		assert.Equal(t, 1, github.Count(op), op)
	}
}
