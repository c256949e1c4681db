package engine

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

func (r *rig) rollBack(cycle int) {
	r.apply(state.Event{Rollback: &cycle})
	r.apply(state.Event{Undone: &state.RevertResult{Landed: true}})
}

func TestTheLastFiveCyclesThatActedHaveCheckpoints(t *testing.T) {
	r := newRig(withRollback)
	for _, title := range numbered(7) {
		r.order(title)
		r.finish(r.work(r.ids(state.Pending)[0]), state.Merged)
	}
	for range 50 {
		r.win(health, state.Report{})
	}
	merges, err := PlanRollback(r.State, 7)
	require.NoError(t, err)
	assert.Len(t, merges, 1, "idle cycles use up no checkpoint")
	merges, err = PlanRollback(r.State, 20)
	require.NoError(t, err)
	assert.Empty(t, merges)
	r.apply(state.Event{Rollback: new(2)})
	assert.Contains(t, r.lastNote().Text, "cycles 3 to 57")
	assert.False(t, r.Halt.On())

	r.configure(func(cfg *config.Config) { cfg.Safety.EnableRollback = false })
	r.turn(state.Succeeded)
	_, err = PlanRollback(r.State, 7)
	assert.ErrorContains(t, err, "enable_rollback")
}

func TestARollbackRestoresWithoutRaisingDroppingOrRequeueing(t *testing.T) {
	r := newRig(withRollback)
	r.win(backlog, found("early", "merged", "withdrawn"))
	r.win(health, found("rejected"))
	early := r.work("a1")
	r.askTurn(early, dollar, 0)
	r.spend(early, dollar)
	r.finish(early, state.Merged)

	late := r.work("a2") // the fourth cycle
	r.finish(late, state.Merged)
	r.finish(r.work("a4"), state.Rejected)
	r.win(backlog, found("merged", "later"))
	r.order("a task")
	r.apply(state.Event{Folder: &state.FolderStatus{Halted: true}})
	merges, err := PlanRollback(r.State, 4)
	require.NoError(t, err)
	require.Len(t, merges, 1)
	assert.Equal(t, late, merges[0].Change)

	r.rollBack(4)
	assert.True(t, r.Halt.On())
	assert.EqualValues(t, 80, r.Domain(backlog).Confidence)
	assert.EqualValues(t, 50, r.Domain(health).Confidence)
	assert.Equal(t, []string{"a3", "a6"}, r.ids(state.Pending))
	assert.Equal(t, state.Reverted, r.Change(late).Outcome)
	assert.Equal(t, dollar, r.Ledger.Spent(r.now))
	merges, _ = PlanRollback(r.State, 4)
	assert.Empty(t, merges, "nothing is reverted twice")

	r.removeHaltFile()
	r.win(backlog, found("merged"))
	assert.Equal(t, []string{"a6"}, r.ids(state.Pending))
	assert.False(t, r.say("a2", true, "").Refused, "a person may ask for it again")
}

func TestARollbackThatDidNotLandRestoresNothingAndStaysHalted(t *testing.T) {
	r, ids := rigWithChanges(1, withRollback)
	r.finish(ids[0], state.Merged)
	r.apply(state.Event{Rollback: new(1)})
	r.apply(state.Event{Rollback: new(2)})
	assert.Contains(t, r.lastNote().Text, "under way")
	r.apply(state.Event{Undone: &state.RevertResult{Summary: "it conflicts"}})
	assert.True(t, r.lastNote().Refused && r.Halt.On())
	assert.EqualValues(t, 80, r.Domain(backlog).Confidence)
}

func TestAnAlarmStopsOtherWorkThenRestoresAndHalts(t *testing.T) {
	for outcome, confidence := range map[state.Outcome]int{state.Reverted: 70, state.Merged: 80} {
		r, ids := rigWithChanges(2, withRollback)
		r.apply(state.Event{Began: true}) // all of it happens before this cycle gives its account
		r.move(ids[0], func(c *state.Change) { c.Commit, c.Alarm = "abc", "the shop is down" })
		assert.NotEmpty(t, Stopped(r.State))
		assert.Equal(t, []bool{false, true}, []bool{r.Change(ids[0]).Orders.Hold, r.Change(ids[1]).Orders.Hold})
		r.finish(ids[0], outcome)
		assert.Contains(t, r.Halt.Reason, "the shop is down", outcome)
		assert.EqualValues(t, confidence, r.Domain(backlog).Confidence, outcome)
	}
}

func TestARestoreDoesNotRequeueAMergeThatStands(t *testing.T) {
	r := newRig(withRollback)
	r.win(backlog, found("harmful"))
	harmful := r.work("a1")
	r.win(coverage, redTests("tests:1"))
	r.finish(r.work("a2"), state.Merged)
	r.move(harmful, func(c *state.Change) { c.Commit, c.Alarm = "abc", "down" })
	r.finish(harmful, state.Reverted)
	assert.Empty(t, r.ids(state.Pending))
}

func TestARollbackNeverMissesAMergeThatWasForgotten(t *testing.T) {
	r := newRig(withRollback, func(cfg *config.Config) { cfg.Safety.MaxPRsPerCycle = 10 })
	for cycle := range 3 {
		r.begin()
		for i := range keptMerges / 2 {
			r.order(fmt.Sprint(cycle, " ", i))
			r.finish(r.request(r.ids(state.Pending)[0]), state.Merged)
		}
		r.end(state.Decision{})
	}
	_, err := PlanRollback(r.State, 1)
	require.Error(t, err)
	merges, _ := PlanRollback(r.State, 2)
	assert.Len(t, merges, keptMerges)
}
