package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

func teach(lens state.Lens, confirmed bool, items ...string) state.Lens {
	var lessons []state.Lesson
	for _, item := range items {
		lessons = append(lessons, state.Lesson{Kind: state.Focus, Item: item, Confirmed: confirmed})
	}
	lens, _ = Learn(lens, lessons, lens.Cycle+1, noon)
	return lens
}

func TestALensItemsLife(t *testing.T) {
	lens := teach(state.Lens{}, false, "x")
	assert.Empty(t, lens.Focus, "what is unknown cannot be disconfirmed")
	previous := units.Confidence(0)
	for _, want := range []units.Confidence{30, 40, 50, 60, 70, 80, 90, 100, 100, 80, 60, 40, 50, 30, 10} {
		lens = teach(lens, want >= previous, "x", "x")
		item, _ := lens.Find(state.Focus, "x")
		require.Equal(t, want, item.Confidence)
		assert.Equal(t, want >= 60, item.Applies())
		previous = want
	}
	lens = teach(lens, false, "x")
	assert.Empty(t, lens.Focus)
	assert.Len(t, lens.Deprecated, 1)
	lens = teach(lens, true, "x")
	assert.Equal(t, []state.LensItem{{Item: "x", Confidence: 30}}, lens.Focus)
	assert.Empty(t, lens.Deprecated)
}

func TestARetryCountsOnce(t *testing.T) {
	lens := teach(state.Lens{}, true, "x")
	lens, learned := Learn(lens, []state.Lesson{{Kind: state.Focus, Item: "x", Confirmed: true}}, lens.Cycle, noon)
	assert.Empty(t, learned)
	assert.EqualValues(t, 30, lens.Focus[0].Confidence)
}

func TestTheWeakestOfMoreThanFiftyArePruned(t *testing.T) {
	lens := state.Lens{Signals: []state.LensItem{{Item: "weak", Confidence: 10}, {Item: "strong", Confidence: 40}}}
	lens = teach(lens, true, numbered(60)...)
	assert.Len(t, lens.Focus, 49)
	assert.Equal(t, []state.LensItem{{Item: "strong", Confidence: 40}}, lens.Signals)
}
