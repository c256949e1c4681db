package state

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func sample() State {
	action := Action{ID: "a1", Title: "Fix <it>", Status: InProgress, Task: "all of it", QueuedAt: noon, Origin: Origin{Source: "issue:1"}}
	return State{
		Project: "shop", CycleCount: 7, LastCycle: noon, Policy: Policy{Interval: time.Minute, Threshold: 60}, Halt: Halt{Pending: true},
		Domains: map[string]Domain{"backlog": {Confidence: 29, Summary: "fine"}}, Actions: []Action{action}, Barred: []BarredWork{{Work: "issue:2"}},
		Cascades: []Cascade{{Pending: []string{"backlog"}}},
		Changes: []TrackedChange{{
			Change: Change{ID: "c1", Stage: Following, Action: action, Spent: 7, Approval: Approval{ID: "q"}},
			Orders: Orders{Serial: 2, Answer: Answer{ID: "q", Approved: true}},
		}},
		Ledger: Ledger{Day: Day(noon), Settled: 100001, Grants: []Grant{{ID: "g", Day: Day(noon), Amount: 3}}},
		Log:    []Decision{{Cycle: 7, EndedAt: noon}},
	}
}

func TestTheStateForScoringLeavesOutTextsAndSharesNothing(t *testing.T) {
	s := sample()
	scoring := s.ForScoring()
	assert.Equal(t, Domain{Confidence: 29}, scoring.Domains["backlog"])
	assert.Empty(t, scoring.Actions[0].Task)
	assert.Empty(t, scoring.Barred)
	scoring.Cascades[0].Pending[0], scoring.Domains["backlog"] = "", Domain{}
	assert.Equal(t, sample(), s)
}

func TestTheDayIsUTCs(t *testing.T) {
	late := time.Date(2030, 1, 1, 23, 0, 0, 0, time.FixedZone("", -5*3600))
	assert.Equal(t, "2030-01-02", Day(late))
	assert.Equal(t, time.Date(2030, 1, 3, 0, 0, 0, 0, time.UTC), Midnight(late))
}
