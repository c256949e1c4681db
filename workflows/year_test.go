package workflows_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/workflows"
)

const (
	yearCycles = 17520
	// yearSlice keeps each test environment small: its costs grow with every child that it has run.
	yearSlice = 48 * time.Hour
	// yearPatience is the most cycles that a usable domain may go without a run.
	yearPatience = 150
)

// TestAYear runs the real Project, Cycle and Change workflows, in skipped time,
// against a seeded random repository and operator. After each slice the Project
// continues as new or is cancelled, and its open changes start again from its state as after a restore.
func TestAYear(t *testing.T) {
	cycles := 400
	if testenv.Long() {
		cycles = yearCycles
	}
	y := newYear(t, 1)
	in, idle := workflows.ProjectInput{State: state.State{Project: "shop"}}, 0
	for in.State.CycleCount < cycles {
		before := in.State.CycleCount
		in = y.runSlice(in)
		require.False(t, t.Failed(), "stopped at cycle %d", in.State.CycleCount)
		if idle++; in.State.CycleCount > before {
			idle = 0
		}
		require.Less(t, idle, 3, "it has come to a stand at cycle %d: %s", before, engine.Stopped(&in.State))
	}
	t.Logf("%d cycles in %s; largest state %d bytes; longest wait of a domain %d cycles; %+v; %v",
		in.State.CycleCount, engine.FormatDuration(y.now.Sub(yearEpoch)), y.largest, y.longestWait, in.State.Totals, y.seen)
	needed := []string{"merge", "approval", "spent day", "skill error", "cancelled project", "panic", "need"}
	if cycles == yearCycles {
		needed = append(needed, "rejection", "revert", "rollback", "critical alert", "timeout", "outage",
			"halt signal", "halt file", "breaker", "work cut short by a halt",
			"cancelled change", "long outage", "an hour not green", "an hour's wait for a person")
	}
	for _, kind := range needed {
		assert.Positive(t, y.seen[kind], "no %s happened, so nothing was shown about it", kind)
	}
}

var yearEpoch = time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)

// yearLedger is what the checks remember, apart from anything that the Project says.
type yearLedger struct {
	cycling     bool
	lastEnd     time.Time
	lastRun     map[string]int
	spentByDay  map[string]units.Money
	confidence  map[string]units.Confidence
	counted     map[string]bool // changes whose outcome has moved it
	restoring   bool
	reverting   string // the change that was last reverted
	measured    int
	largest     int
	longestWait int
}

func (y *year) runSlice(in workflows.ProjectInput) workflows.ProjectInput {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	env.SetStartTime(y.now)
	env.SetTestTimeout(3 * time.Minute)
	env.SetDetachedChildWait(false)
	env.SetStartWorkflowOptions(client.StartWorkflowOptions{ID: workflows.ProjectID("shop")})
	env.SetWorkerOptions(worker.Options{
		DeadlockDetectionTimeout: 3 * time.Minute, Interceptors: []interceptor.WorkerInterceptor{&yearWorker{y: y}},
	})
	env.RegisterWorkflow(workflows.Cycle)
	env.RegisterWorkflow(workflows.Change)
	for at := y.span(time.Hour); at < yearSlice; at += y.span(3 * time.Hour) {
		env.RegisterDelayedCallback(func() { y.operate(env) }, at)
	}
	cancelled := y.happens("cancelled project", 0.4)
	env.RegisterDelayedCallback(func() {
		if cancelled {
			env.CancelWorkflow()
			return
		}
		env.SetContinueAsNewSuggested(true)
		env.SignalWorkflow(workflows.SignalLook, nil)
	}, yearSlice+y.span(time.Hour))

	y.env, y.cycling, y.running = env, false, map[string]bool{}
	engine.PrepareRestart(&in.State, y.tally[engine.CycleGrant(in.State.CycleCount+1)], y.now)
	env.ExecuteWorkflow(workflows.Project, in)
	if y.now = env.Now(); cancelled { // a worker goes on from the snapshot
		require.True(y.t, temporal.IsCanceledError(env.GetWorkflowError()), "the Project ended: %v", env.GetWorkflowError())
		var out workflows.ProjectInput
		data, err := json.Marshal(y.saved)
		require.NoError(y.t, errors.Join(err, json.Unmarshal(data, &out.State)))
		return out
	}
	next, ok := errors.AsType[*workflow.ContinueAsNewError](env.GetWorkflowError())
	require.True(y.t, ok, "the Project ended: %v", env.GetWorkflowError())
	var out workflows.ProjectInput
	require.NoError(y.t, converter.GetDefaultDataConverter().FromPayloads(next.Input, &out))
	return out
}

// operate is one visit of an operator who does things at random.
func (y *year) operate(env *testsuite.TestWorkflowEnvironment) {
	s := &y.saved
	for _, question := range engine.StatusOf(s, env.Now()).Approvals {
		if y.chance(0.4) {
			y.approved[question.Change], y.seen["approval"] = true, y.seen["approval"]+1
			env.SignalWorkflow(workflows.SignalApprove, question.ID)
		} else if y.chance(0.15) {
			y.rejected[question.Change] = true
			env.SignalWorkflow(workflows.SignalReject, question.ID)
		}
	}
	if len(s.Actions) > 0 && y.chance(0.4) {
		env.SignalWorkflow(workflows.SignalApprove, s.Actions[y.random.IntN(len(s.Actions))].ID)
	}
	if open := s.OpenChanges(); len(open) > 0 && y.running[workflows.ChangeID("shop", open[0].ID)] && y.happens("cancelled change", 0.03) {
		assert.NoError(y.t, env.SignalWorkflowByID(workflows.ChangeID("shop", open[0].ID), signalCancel, nil))
	}
	switch {
	case y.haltFile && y.ownHalt && y.chance(0.5):
		env.SignalWorkflow(workflows.SignalResume, nil)
	case y.haltFile && y.chance(0.8):
		y.haltFile = false
		env.SignalWorkflow(workflows.SignalLook, nil)
	case y.haltFile:
	case y.happens("halt signal", 0.03):
		y.haltSent = true
		env.SignalWorkflow(workflows.SignalHalt, "to look")
	case y.happens("halt file", 0.03):
		y.haltFile, y.ownHalt = true, false
		if y.chance(0.5) { // or else the watcher's word is lost
			env.SignalWorkflow(workflows.SignalLook, nil)
		}
	case y.chance(0.01):
		env.SignalWorkflow(workflows.SignalRollback, s.CycleCount-y.random.IntN(7))
	case y.chance(0.05):
		env.SignalWorkflow(workflows.SignalTask, fmt.Sprint("Task ", y.random.Uint32()))
	}
}

func (y *year) checkStart(now time.Time) {
	assert.False(y.t, y.haltFile || y.haltSent, "a cycle began under HALT")
	assert.False(y.t, y.cycling, "two cycles ran at once")
	assert.GreaterOrEqual(y.t, now.Sub(y.lastEnd), y.policy.Interval, "a cycle began inside the interval")
	assert.Less(y.t, y.spentByDay[state.Day(now)], y.policy.Cost.DailyLimit, "a cycle began with the budget used up")
	y.cycling = true
}

// checkSpend books a model call against the day of the grant that pays for it.
func (y *year) checkSpend(grant string, cost units.Money) {
	at := slices.IndexFunc(y.saved.Ledger.Grants, func(g state.Grant) bool { return g.ID == grant })
	if assert.GreaterOrEqual(y.t, at, 0, "the model was called with no grant") {
		day := y.saved.Ledger.Grants[at].Day
		y.spentByDay[day] += cost
		assert.LessOrEqual(y.t, y.spentByDay[day], y.policy.Cost.DailyLimit, "the spend of %s", day)
		if y.spentByDay[day]+yearCall > y.policy.Cost.DailyLimit {
			y.seen["spent day"]++
		}
	}
}

// checkState sees every state that the Project saves.
func (y *year) checkState(s *state.State, now time.Time) {
	if spent := s.Ledger.Spent(now); spent < y.spentByDay[state.Day(now)] || spent > y.policy.Cost.DailyLimit {
		y.t.Errorf("the ledger says %s, and %s was spent", spent, y.spentByDay[state.Day(now)])
	}
	y.checkConfidence(s)
	y.checkNeverSilent(s, now)
	y.checkToldOnce(s, now)
	if s.CycleCount == y.measured {
		return
	}
	data, err := json.Marshal(s)
	assert.NoError(y.t, err)
	assert.Less(y.t, len(data), 256<<10)
	y.measured, y.largest = s.CycleCount, max(y.largest, len(data))
	for domain := range y.cfg.Domains {
		y.longestWait = max(y.longestWait, s.CycleCount-y.lastRun[domain])
		assert.Less(y.t, s.CycleCount-y.lastRun[domain], yearPatience, "%s is starved", domain)
	}
}

// checkConfidence keeps a confidence of its own from what people and the forge did, and compares.
func (y *year) checkConfidence(s *state.State) {
	outcomes := map[string][]units.Confidence{}
	for i := range s.Changes {
		switch c := &s.Changes[i]; {
		case y.counted[c.ID]:
		case c.Commit != "":
			assert.True(y.t, y.merged[c.ID], "nobody merged %s", c.ID)
			y.counted[c.ID], outcomes[c.Action.Domain] = true, append(outcomes[c.Action.Domain], 10)
		case !c.Open() && c.Outcome == state.Rejected:
			assert.True(y.t, y.rejected[c.ID], "nobody rejected %s", c.ID)
			y.counted[c.ID], outcomes[c.Action.Domain] = true, append(outcomes[c.Action.Domain], -20)
			y.seen["rejection"]++
		}
	}
	for name, d := range s.Domains {
		want, known := y.confidence[name]
		if !known {
			want = 70
		}
		for _, step := range outcomes[name] {
			want = min(max(want+step, 10), 100)
		}
		restored := y.restoring && d.Confidence < want
		if d.Confidence != want && !restored && len(outcomes[name]) < 2 { // two may have come in either order
			y.t.Errorf("confidence in %s is %s, and its outcomes make it %s: %q", name, d.Confidence, want, s.Learned)
		}
		y.confidence[name] = d.Confidence
	}
	// The stand-in for AwaitSaved does not wait, so a revert can come before its alarm is saved.
	reverting := s.Change(y.reverting)
	y.restoring = y.restoring && (s.Rollback != nil || s.Alarmed() != "" || reverting != nil && reverting.Open())
}

func (y *year) chance(p float64) bool { return y.random.Float64() < p }

// happens is chance for what the test must have seen by its end.
func (y *year) happens(kind string, p float64) bool {
	if !y.chance(p) {
		return false
	}
	y.seen[kind]++
	return true
}

func (y *year) span(most time.Duration) time.Duration {
	return 1 + time.Duration(y.random.Int64N(int64(most)))
}

func newYear(t *testing.T, seed uint64) *year {
	cfg := yearConfig()
	return &year{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), now: yearEpoch, cfg: cfg, policy: engine.PolicyOf(cfg, 2*yearCall),
		seen: map[string]int{}, alerts: map[string][]state.Alert{}, causes: map[string][]int{}, tally: map[string]units.Money{},
		merged: map[string]bool{}, approved: map[string]bool{}, rejected: map[string]bool{}, risky: map[string]bool{},
		yearSilence: yearSilence{asking: map[string]time.Time{}, told: map[string]bool{}},
		yearLedger: yearLedger{
			lastRun: map[string]int{}, spentByDay: map[string]units.Money{},
			confidence: map[string]units.Confidence{}, counted: map[string]bool{},
		},
	}
}
