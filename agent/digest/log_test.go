package digest

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/agent/units"
)

func TestTheLogFoldsCyclesAndHidesNoTrouble(t *testing.T) {
	cycle := func(n int, result state.Result, reason string) state.Entry {
		return state.Entry{Cycle: &state.Decision{Cycle: n, Result: result, Reason: reason}}
	}
	down := state.ActiveAlert{Domain: "health", Alert: state.Alert{Severity: state.Critical, Detail: "the shop is down"}}
	lines := Log([]state.Entry{
		cycle(1, state.Succeeded, ""), {Spend: &state.Spend{Amount: units.Dollar}}, cycle(2, state.Idle, ""),
		{Alert: &state.AlertChange{ActiveAlert: down}},
		cycle(3, state.Skipped, "no network"), cycle(4, state.Skipped, "no network"), cycle(5, state.Errored, "exit 127"),
		{Halt: &state.HaltChange{Reason: "lunch"}}, {Halt: &state.HaltChange{Lifted: true}},
		{Outcome: &state.ChangeStatus{ID: "c1", Status: "reverted", Title: "A note"}},
		{Alert: &state.AlertChange{ActiveAlert: down, Cleared: true}},
	}, func(time.Time) string { return "noon" })
	for i, line := range lines[:len(lines)-1] {
		_, lines[i], _ = strings.Cut(line, "  ")
	}
	assert.Equal(t, []string{
		"2 quiet cycles, until noon", "critical in health: the shop is down", "cycles 3 to 4, skip: no network", "cycle 5, error: exit 127",
		"halted: lunch", "resumed", "change c1: reverted · A note", "cleared in health: the shop is down", "Spent in that time: $1.00.",
	}, lines)
}
