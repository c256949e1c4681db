package engine

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
)

func TestNothingLandsOrStartsWhileAMergeIsWatched(t *testing.T) {
	r, ids := rigWithChanges(2, everyMinute)
	for _, id := range ids {
		r.move(id, func(c *state.Change) { c.MergeTurn = "turn" })
	}
	require.Equal(t, "turn", r.Change(ids[0]).Orders.MergeTurn)
	r.move(ids[0], func(c *state.Change) { c.MergeTurn, c.AutoMerge, c.Commit, c.Stage = "", true, "abc", state.Verifying })
	assert.Empty(t, r.Change(ids[1]).Orders.MergeTurn)
	r.win(health, found("The endpoint is down"))
	assert.Nil(t, r.Change(r.work("a3")))

	r.finish(ids[0], state.Merged)
	assert.Equal(t, "turn", r.Change(ids[1]).Orders.MergeTurn)
	assert.NotNil(t, r.Change(r.work("a3")))
}

func TestAWatchThatWasMissedIsNoSuccess(t *testing.T) {
	const wait = 30 * time.Second
	for down, doubted := range map[time.Duration]bool{0: false, time.Minute: false, 6 * time.Minute: true} {
		r, ids := rigWithChanges(1, everyMinute)
		r.move(ids[0], func(c *state.Change) {
			c.Stage, c.AutoMerge, c.Commit, c.Outcome, c.FirstProbePassed = state.Verifying, true, "abc", state.Merged, true
			c.ProbedAt, c.MergedAt, c.Deploy.Since = r.now, r.now, r.now
		})
		r.now = r.now.Add(wait + down)
		r.move(ids[0], func(c *state.Change) { Verified(c, Health{Doubt: WatchDoubt(c, wait, r.now)}) })
		assert.Equal(t, doubted, r.told("Merged, but not watched") == 1, down)
		assert.Equal(t, doubted, strings.Contains(r.forYou(), "ooda revert "+ids[0]), down)
	}
}

func TestAMissedWatchNeedsNobodyOnceItsMergeIsReverted(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.move(ids[0], func(c *state.Change) { c.Doubt = "nothing ran" })
	r.finish(ids[0], state.Merged)
	require.Contains(t, r.forYou(), "ooda revert")
	r.apply(state.Event{Revert: &state.RevertRequest{ID: ids[0]}})
	r.finish(r.OpenChanges()[0].ID, state.Merged)
	assert.Empty(t, r.forYou())
}

func TestHarmIsToldAtOnceIfItsRevertHasToWait(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.move(ids[0], func(c *state.Change) {
		c.Stage, c.Commit, c.AutoMerge, c.Alarm = state.Reverting, "abc", true, "the shop is down"
	})
	assert.Zero(t, r.told("the shop is down"), "the halt that follows a quick revert says so")
	for range 3 {
		r.move(ids[0], func(c *state.Change) { c.Wait = state.Wait{For: state.ForRemote, Why: "the forge answers 502"} })
		r.move(ids[0], func(c *state.Change) { c.Wait = state.Wait{} })
	}
	assert.Regexp(t, "the shop is down.*502", r.forYou())
	assert.Equal(t, 1, r.told("the shop is down"))
}

func TestAChangeThatIsLostWithAnAlarmEndsAndHalts(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.move(ids[0], func(c *state.Change) { c.Commit, c.AutoMerge, c.Alarm = "abc", true, "the shop is down" })
	r.apply(state.Event{Lost: ids[0]})
	assert.Contains(t, r.forYou(), "the shop is down")
	r.removeHaltFile()
	assert.Empty(t, Stopped(r.State))
}

func TestAnyMergeCanBeRevertedAtAnyLevel(t *testing.T) {
	r, ids := rigWithChanges(1)
	revert := func(request state.RevertRequest) state.Note {
		r.apply(state.Event{Revert: &request})
		return r.lastNote()
	}
	assert.True(t, revert(state.RevertRequest{ID: ids[0]}).Refused, "it is not merged")
	r.finish(ids[0], state.Merged)
	r.configure(atLevel(0))
	require.False(t, revert(state.RevertRequest{ID: ids[0]}).Refused)
	assert.Contains(t, revert(state.RevertRequest{ID: ids[0]}).Text, "already")
	require.Len(t, r.OpenChanges(), 1)
	r.finish(r.OpenChanges()[0].ID, state.Merged)
	assert.Equal(t, state.Reverted, r.Change(ids[0]).Outcome)
	assert.True(t, revert(state.RevertRequest{ID: ids[0]}).Refused)
	assert.False(t, revert(state.RevertRequest{ID: "0123abcd", Title: "Long ago", Commit: strings.Repeat("a", 40)}).Refused)
}

func TestARevertThatFailedIsTriedAgainByTheSameCommand(t *testing.T) {
	r, ids := rigWithChanges(1, everyMinute)
	r.finish(ids[0], state.Merged)
	r.apply(state.Event{Revert: &state.RevertRequest{ID: ids[0]}})
	revert := r.OpenChanges()[0].Change
	r.finish(revert.ID, state.Failed)
	assert.Equal(t, 1, r.told("`ooda revert "+ids[0]+"` tries again"))
	assert.True(t, r.say(revert.Action.ID, true, "").Refused)
	assert.Empty(t, r.ids(state.Pending))
	r.apply(state.Event{Revert: &state.RevertRequest{ID: ids[0]}})
	assert.Len(t, r.OpenChanges(), 1)
}
