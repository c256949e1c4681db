package checktests_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	checktests "github.com/ooda/ooda/skills/check-tests"
)

// failures is a script with so many failing tests.
func failures(n int) string {
	return fmt.Sprintf(`i=0; while [ $i -lt %d ]; do i=$((i+1)); echo "not ok $i - t$i"; done; exit 1`, n)
}

func TestAFailingTestThatGoesIsToldAndIsNoRecovery(t *testing.T) {
	const others = `echo 'not ok 1 - bad'; i=1; while [ $i -lt 39 ]; do i=$((i+1)); echo "ok $i - t$i"; done; `
	const stays = "echo 'ok 1 - stays'"
	p := newProject(t, others+stays)
	require.Equal(t, state.Red, p.cycle().Verdict)
	require.Equal(t, state.Red, p.commit("Hide them behind another failure", "echo 'a.c:1:1: error: no'; false").Verdict)

	r := p.commit("Rename the file", stays)
	require.Equal(t, "warning tests_gone", alerts(r))
	assert.Equal(t, "Not mended, but skipped or gone: bad. In all, 39 tests went.", r.Alerts[0].Detail)
	assert.Equal(t, state.Green, r.Verdict, "as the runner says")
	assert.Equal(t, r.Alerts[0].Detail, r.Cause)
	assert.Empty(t, p.commit("Move on", stays).Alerts)
}

func TestEveryFailureIsCounted(t *testing.T) {
	p := newProject(t, failures(5000))
	p.LogName = "the.log"
	r := p.cycle()
	assert.Equal(t, "Fix 5000 failing tests", r.Findings[0].Title)
	assert.Contains(t, r.Findings[0].Detail, "The whole log: the.log")
	stored, err := json.Marshal(r)
	require.NoError(t, err)
	assert.Less(t, len(stored), 10_000, "a report holds no list of tests")
}

func TestNoTestsIsUnknown(t *testing.T) {
	p := newProject(t, "echo 1..0")
	p.LogName = "the.log"
	r := p.cycle()
	assert.Equal(t, state.Unknown, r.Verdict)
	assert.Regexp(t, "^No test ran.*the.log$", r.Cause)
}

func TestAnEarlierReleasesMemoryLoadsAndProvesNothing(t *testing.T) {
	p := newProject(t, suite(90, "a"))
	p.cycle()
	old := fmt.Sprintf(`{"commit": %q, "config": %q, "at": "2026-01-01T01:00:00Z", "last_green": %[1]q, "result":
		{"counts": {"green": true, "counted": true}, "failing": ["x"], "incomplete": true, "duration": 1}}`, p.Head, p.Memory.Config)
	p.Memory = checktests.Memory{}
	require.NoError(t, json.Unmarshal([]byte(old), &p.Memory))
	assert.Equal(t, state.Red, p.cycle().Verdict)
	assert.Equal(t, p.Head, p.Memory.LastGreen)
}
