package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

func autoHalting(cfg *config.Config) { cfg.Saturation.AutoHalt = true }

func (r *rig) removeHaltFile() {
	r.apply(state.Event{Written: true})
	r.apply(state.Event{Folder: &state.FolderStatus{}})
}

func TestTheIntervalRunsFromTheEndOfACycle(t *testing.T) {
	r := newRig()
	assert.Zero(t, r.NextCycleAt(r.now))
	r.begin()
	r.now = noon.Add(7 * time.Minute)
	r.apply(state.Event{Ended: &state.Decision{Result: state.Halted}})
	r.order("hurry")
	r.apply(state.Event{Resume: true})
	assert.Equal(t, noon.Add(37*time.Minute), r.NextCycleAt(r.now), "nothing waives it")

	r.now = noon.AddDate(0, 1, 0)
	r.turn(state.Succeeded)
	assert.Equal(t, r.now, r.NextCycleAt(r.now), "a month's downtime brings one cycle")
}

func TestQuietCyclesWarnThenBoostThenHalt(t *testing.T) {
	r := newRig(autoHalting)
	same := alerting(state.Warning, "a")
	same.Findings = found("One known job").Findings
	r.win(health, same)
	for quiet := 1; quiet <= 15; quiet++ {
		require.False(t, r.Halt.On())
		same.Alerts[0].Detail += "reworded"
		r.win(health, same)
		require.Equal(t, quiet, r.Quiet)
		warned := strings.Contains(strings.Join(r.Log[len(r.Log)-1].Learned, " "), "Observation saturation detected")
		assert.Equal(t, quiet == 5, warned, quiet)
		score := r.scoreOf(state.Implementation)
		assert.Equal(t, map[bool][]float64{false: {0, 1}, true: {5, 1.05}}[quiet >= 10], []float64{score.Memo, score.RICE}, quiet)
	}
	require.True(t, r.Halt.On())
	assert.Contains(t, r.Halt.Reason, "ooda resume")
	assert.Contains(t, r.Halt.Reason, "saturation.auto_halt")

	r.removeHaltFile()
	r.win(health, same)
	assert.False(t, r.Halt.On())
	assert.Equal(t, 1, r.Quiet)
	assert.Contains(t, strings.Join(StatusOf(r.State, r.now).Warnings, " "), "after 14 more cycles (about 7.0 h)")
}

func TestOnlyNewsEndsARunOfQuietCycles(t *testing.T) {
	for name, c := range map[string]struct {
		happen func(r *rig, change string)
		want   int
	}{
		"a new alert":  {func(r *rig, _ string) { r.win(health, alerting(state.Warning, "b")) }, 0},
		"a new action": {func(r *rig, _ string) { r.win(health, found("Something else")) }, 0},
		"a proposal":   {func(r *rig, id string) { r.move(id, func(c *state.Change) { c.PushedAt = r.now }) }, 0},
		"a rejection":  {func(r *rig, id string) { r.finish(id, state.Rejected) }, 0},
		"a failure":    {func(r *rig, id string) { r.finish(id, state.Failed) }, 20},
		"an outage":    {func(r *rig, _ string) { r.turn(state.Skipped) }, 20},
	} {
		r := newRig()
		r.win(backlog, found("A job"))
		change := r.work("a1")
		for range 20 {
			r.win(health, state.Report{})
		}
		require.False(t, r.Halt.On(), "auto_halt is off")
		c.happen(r, change)
		assert.Equal(t, c.want, r.Quiet, name)
	}
}

func TestThreeSkillErrorsInARowHalt(t *testing.T) {
	const bad, ok = state.Errored, state.Succeeded
	for _, c := range []struct {
		results []state.Result
		halts   bool
	}{
		{[]state.Result{bad, bad}, false},
		{[]state.Result{bad, bad, bad}, true},
		{[]state.Result{bad, state.TimedOut, bad}, true},
		{[]state.Result{bad, bad, ok, bad, bad}, false},
		{[]state.Result{bad, bad, state.Skipped, state.Halted, state.Interrupted, state.Idle}, false},
		{[]state.Result{bad, bad, state.Skipped, bad}, true},
	} {
		r := newRig()
		for _, result := range c.results {
			r.turn(result)
		}
		require.Equal(t, c.halts, r.Halt.On(), c.results)
		if c.halts {
			r.removeHaltFile()
			r.turn(bad)
			assert.False(t, r.Halt.On(), "resuming zeroes the count")
		}
	}
}

func TestAHaltHoldsBeforeItsFileIsWritten(t *testing.T) {
	r := newRig()
	r.order("a job")
	r.begin()
	r.apply(state.Event{Halt: new("")})
	r.apply(state.Event{Folder: &state.FolderStatus{}})
	assert.Equal(t, "halted", Stopped(r.State))
	r.request("a1")
	assert.Empty(t, r.Changes)

	r.apply(state.Event{Resume: true})
	assert.True(t, r.Halt.On() && r.Halt.Lifting, "the signal only asks for the file to go")
	r.apply(state.Event{Halt: new("again")})
	assert.False(t, r.Halt.Lifting, "a later halt cancels that")
	assert.Equal(t, []string{"Halted"}, r.notices())
	r.removeHaltFile()
	assert.Empty(t, Stopped(r.State))
	r.apply(state.Event{Resume: true})
	assert.Zero(t, r.Halt, "a resume with nothing to lift is not saved up")
}

func TestAnApprovalUnderHaltIsKeptForTheResume(t *testing.T) {
	r := newRig()
	r.order("a job")
	id := r.work("a1")
	r.move(id, func(c *state.Change) { c.Approval = state.Approval{ID: "q"} })
	r.apply(state.Event{Folder: &state.FolderStatus{Halted: true}})
	r.askTurn(id, 1, 0)
	assert.True(t, r.say("stale", true, "").Refused)
	assert.True(t, r.say("a1", true, "").Refused, "an action's id answers no question")
	assert.False(t, r.say("q", true, "").Refused)
	assert.True(t, r.say("q", false, "").Refused, "it is answered once")
	orders := r.Change(id).Orders
	assert.True(t, orders.Hold)
	assert.Empty(t, orders.Grant)

	r.apply(state.Event{Folder: &state.FolderStatus{}})
	orders = r.Change(id).Orders
	assert.Equal(t, state.Answer{ID: "q", Approved: true, By: "signal", At: r.now}, orders.Answer)
	assert.False(t, orders.Hold)
	assert.NotEmpty(t, orders.Grant)
}

func TestABrokenConfigPausesUnderTheLastPolicy(t *testing.T) {
	r := newRig()
	policy := r.Policy
	r.apply(state.Event{Folder: &state.FolderStatus{Problem: "config.json: line 3"}})
	assert.Equal(t, "config.json: line 3", Stopped(r.State))
	assert.Equal(t, policy, r.Policy)
	r.apply(state.Event{Folder: &state.FolderStatus{}})
	assert.Empty(t, Stopped(r.State))
}
