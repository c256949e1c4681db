package workflows_test

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/workflows"
)

func TestTheIntervalRunsFromTheEndOfACycleAndNothingWaivesIt(t *testing.T) {
	r := newProjectRig(t)
	r.signalAt(10*time.Minute, workflows.SignalTask, "Hurry")
	r.signalAt(11*time.Minute, workflows.SignalWake, nil)
	r.signalAt(12*time.Minute, workflows.SignalHalt, nil)
	r.signalAt(13*time.Minute, workflows.SignalResume, nil)
	last := r.run(state.State{}, 80*time.Minute)
	assert.Equal(t, []time.Duration{0, 35 * time.Minute, 70 * time.Minute}, r.starts)

	r.restart(projectEpoch.Add(85 * time.Minute))
	last = r.run(last, 30*time.Minute)
	assert.Equal(t, []time.Duration{20 * time.Minute}, r.starts, "a restart does not shorten it")

	r.restart(projectEpoch.Add(72 * time.Hour))
	r.run(last, 30*time.Minute)
	assert.Equal(t, []time.Duration{0}, r.starts, "downtime brings one cycle")
}

func TestANewIntervalAppliesToTheWaitUnderWay(t *testing.T) {
	r := newProjectRig(t)
	r.at(7*time.Minute, func() {
		r.set("safety.min_cycle_interval_minutes", "4")
		r.env.SignalWorkflow(workflows.SignalWake, nil)
	})
	r.run(state.State{}, 15*time.Minute)
	assert.Equal(t, []time.Duration{0, 9 * time.Minute}, r.starts)
}

func TestAUsedUpBudgetHoldsCyclesUntilMidnight(t *testing.T) {
	r := newProjectRig(t)
	r.restart(state.Midnight(projectEpoch).Add(-47 * time.Minute))
	r.run(state.State{Ledger: state.Ledger{Day: state.Day(projectEpoch), Settled: 10 * units.Dollar}}, time.Hour)
	assert.Equal(t, []time.Duration{47 * time.Minute}, r.starts)
}

func TestNoCycleStartsWithoutLeaveOrWithABrokenConfig(t *testing.T) {
	r := newProjectRig(t)
	r.leave = false
	r.at(15*time.Minute, func() {
		r.leave = true
		require.NoError(t, os.WriteFile(store.ConfigPath(r.halt.Tree), []byte(`{"safety": {"lock_timeout_minutes": "long"}}`), 0o600))
		r.env.SignalWorkflow(workflows.SignalWake, nil)
	})
	r.at(29*time.Minute, func() {
		assert.Contains(t, r.now().Problem, "safety.lock_timeout_minutes")
		assert.NotContains(t, r.now().Problem, r.halt.Tree)
		require.NoError(t, os.WriteFile(store.ConfigPath(r.halt.Tree), []byte(`{}`), 0o600))
		r.env.SignalWorkflow(workflows.SignalWake, nil)
	})
	assert.Empty(t, r.run(state.State{}, 40*time.Minute).Problem)
	assert.Equal(t, []time.Duration{29 * time.Minute}, r.starts)
}

func TestTheLockTimerEndsHungCyclesAndTheBreakerThenHalts(t *testing.T) {
	r := newProjectRig(t)
	r.set("safety.min_cycle_interval_minutes", "0")
	r.cycle = func(ctx workflow.Context) { _ = workflow.Sleep(ctx, 1000*time.Hour) }
	last := r.run(state.State{}, 3*time.Hour)

	assert.Equal(t, []time.Duration{0, 30 * time.Minute, 60 * time.Minute}, r.starts)
	for _, d := range last.Log {
		assert.Equal(t, state.TimedOut, d.Result)
		assert.Contains(t, d.Reason, "safety.lock_timeout_minutes")
	}
	assert.Contains(t, r.halt.Read().Reason, "3 skill errors in a row")
}

func TestACycleThatIgnoresItsCancellationHoldsTheLockForAMinuteMore(t *testing.T) {
	r := newProjectRig(t)
	r.set("safety.min_cycle_interval_minutes", "0")
	r.cycle = func(ctx workflow.Context) {
		ctx, _ = workflow.NewDisconnectedContext(ctx)
		_ = workflow.Sleep(ctx, 1000*time.Hour)
	}
	last := r.run(state.State{}, 40*time.Minute)
	assert.Equal(t, []time.Duration{0, 31 * time.Minute}, r.starts)
	assert.Equal(t, state.TimedOut, last.Log[0].Result)
}

func TestTimeThatPassedWithTheWorkerAwayIsNoSkillError(t *testing.T) {
	r := newProjectRig(t)
	r.awake = time.Second
	r.cycle = func(ctx workflow.Context) { _ = workflow.Sleep(ctx, 1000*time.Hour) }
	last := r.run(state.State{}, 40*time.Minute)
	assert.Equal(t, state.Interrupted, last.Log[0].Result)
	assert.Zero(t, last.Failures)
}
