package loop_test

import (
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

// One change meets each fault in turn, and the operator mends the config under a running `up`.
func TestAChangeWaitsOutAFaultyModel(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := withTask(t, nil)
	p.Commit("Add a test", map[string]string{"cart_test.go": "package cart\n\nfunc TestTotal(t *testing.T) {\n}\n"})
	waitsWith := func(party state.WaitKind, part string) {
		t.Helper()
		c := awaitChange(p, "the change waits with "+part, func(c *state.TrackedChange) bool {
			return !c.Open() || c.Idle() && c.Wait.For == party && strings.Contains(c.Wait.Why, part)
		})
		require.True(t, c.Open(), c.Reason)
		assert.Zero(t, c.Spent)
	}

	denied := llmtest.New(t, llmtest.Status(http.StatusUnauthorized, `{"error": {"message": "bad key"}}`))
	p.Set("llm", denied.Config())
	upWithTask(t, p)
	waitsWith(state.ForPerson, "llm.api_key")
	assert.Len(t, denied.Requests(), 1)

	broke := llmtest.New(t, llmtest.Status(http.StatusTooManyRequests, `{"error": {"message": "pay up", "code": "insufficient_quota"}}`))
	p.Set("llm", broke.Config())
	waitsWith(state.ForPerson, "pay up")
	assert.Len(t, broke.Requests(), 1)

	skip := e2etest.WriteFile("cart_test.go", "package cart\n\nfunc TestTotal(t *testing.T) {\n\tt.Skip()\n}\n")
	skip.Usage = nil
	busy := llmtest.Status(http.StatusServiceUnavailable, "busy")
	model := llmtest.New(t, busy, busy, skip, llmtest.Say("Done."))
	p.Set("llm", `{"model": "scripted", "base_url": `+strconv.Quote(model.URL)+`}`)
	waitsWith(state.ForPerson, "llm.price")
	assert.Empty(t, model.Requests())

	p.Set("llm", model.Config())
	c := awaitChange(p, "the change asks or ends", func(c *state.TrackedChange) bool { return asks(c) || ended(c) })
	assert.Len(t, model.Requests(), 4, "three for the first turn")
	assert.Greater(t, c.Spent, 5*llmtest.CallCost, "a reply without usage is booked at its reservation")
	assert.Equal(t, state.ApproveMerge, c.Approval.Kind)
	assert.Regexp(t, `(?i)skip`, c.Reasons)
	s := p.Await("the money is booked", func(s *state.State) bool { return s.Totals.Spent == c.Spent })
	assert.Zero(t, s.Failures)
}

func TestARunEndsWithOneMessageWhenTheModelIsOutOfReach(t *testing.T) {
	t.Parallel()
	testenv.NeedLong(t)
	p := withTask(t, llmtest.New(t))
	gone, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, gone.Close())
	p.Set("llm.base_url", strconv.Quote("http://"+gone.Addr().String()+"/v1"))
	p.Ooda("task", "Write a note")

	assert.Contains(t, p.Ooda("run"), "llm.base_url")
	status := p.Status()
	require.Len(t, status.Changes, 1)
	assert.Equal(t, state.ForRemote, status.Changes[0].WaitsFor)
	assert.Zero(t, status.SpentToday)
}
