package digest

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

func TestADigestCountsOnlyWhatFallsInItsTime(t *testing.T) {
	at := func(hour int) time.Time { return time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC) }
	entries := []state.Entry{
		{At: at(1), Cycle: &state.Decision{}},
		{At: at(3), Incident: &state.Incident{Start: at(0), End: at(3), Remedy: "a push", Breakage: state.Breakage{Tests: []string{"adds"}}}},
		{At: at(4), Cycle: &state.Decision{}},
		{At: at(4), Spend: &state.Spend{Amount: units.Dollar}},
		{At: at(5), Outcome: &state.ChangeStatus{ID: "c1", Status: "merged"}},
		{At: at(6), Outcome: &state.ChangeStatus{ID: "c1", Status: "reverted"}},
		{At: at(11), Spend: &state.Spend{Amount: units.Dollar}},
	}
	d := Of(entries, state.Main{Verdict: state.Red}, &state.Incident{Start: at(8)}, at(2), at(10))
	assert.Equal(t, 3*3600, d.RedSeconds)
	assert.Equal(t, []string{"adds failed, mended by a push", "The tests failed, and that is not mended yet"}, d.Why())
	assert.Equal(t, "1 cycle, 1 change reverted", d.Done())
	assert.Equal(t, units.Dollar, d.Spent)
}

func TestABranchThatNothingJudgedIsNotCalledNeverRed(t *testing.T) {
	now, unknown := time.Now(), state.Main{Verdict: state.Unknown}
	for verdict, want := range map[state.Verdict]string{state.Unknown: "no test run judged it", state.Green: "never"} {
		d := Of([]state.Entry{{At: now, Cycle: &state.Decision{Main: &state.Main{Verdict: verdict}}}}, unknown, nil, now.Add(-time.Hour), now)
		assert.Contains(t, d.Red(), want)
		assert.Contains(t, d.String(), want)
	}
}

func TestADigestThatIsSentLateKeepsToItsTime(t *testing.T) {
	at := func(hour int) time.Time { return time.Date(2030, 1, 1, hour, 0, 0, 0, time.UTC) }
	ended := []state.Entry{state.Incident{Start: at(3), End: at(6)}.Entry()}
	for name, open := range map[string]*state.Incident{"none": nil, "the same": {Start: at(3)}, "a later one": {Start: at(8)}} {
		d := Of(ended, state.Main{}, open, at(0), at(4))
		assert.Len(t, d.Incidents, 1, name)
		assert.Equal(t, 3600, d.RedSeconds, name)
	}
}
