package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
)

func TestRecoverTakesTheNewestRecordOnce(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.move(ids[0], func(c *state.Change) { c.Stage = state.Following })
	record := r.Change(ids[0]).Change

	older := record
	older.Seq, older.Stage = record.Seq-1, state.Writing
	Recover(r.State, older, r.now)
	assert.Equal(t, state.Following, r.Change(ids[0]).Stage)

	record.Commit, record.OrdersSeen = "merged", 40
	for range 2 {
		Recover(r.State, record, r.now)
	}
	assert.Equal(t, "merged", r.Change(ids[0]).Commit)
	assert.Equal(t, 1, r.Totals.Merged)
	assert.GreaterOrEqual(t, r.Change(ids[0]).Orders.Serial, 40, "or later orders would count as heard")
}
