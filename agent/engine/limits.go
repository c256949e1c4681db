package engine

import (
	"fmt"
	"math"
	"time"

	"github.com/ooda/ooda/agent/config"
)

const (
	// modelTime is what a round leaves for the model's own calls.
	modelTime = 10 * time.Minute
	// searchRuns find a culprit among 64 commits and prove it.
	searchRuns = 20
)

// LimitAdvice is a time limit that is too low, and a value that is enough.
type LimitAdvice struct {
	Key  string
	To   int // in the key's own unit
	Why  string
	Hard bool // the limit is passed already, not merely close
}

// LimitsToRaise says which time limits are too low for a setup and a suite that take so long.
func LimitsToRaise(cfg config.Config, setup, suite time.Duration) []LimitAdvice {
	var raises []LimitAdvice
	step := func(key string, limit, took time.Duration) {
		if limit < took*3/2 { // a busy machine is slower
			why := fmt.Sprintf("one run took %s, and the limit is %s", FormatDuration(took), FormatDuration(limit))
			raises = append(raises, LimitAdvice{Key: key, To: 60 * roundUp(2*took, 1), Why: why, Hard: limit <= took})
		}
	}
	step("setup_timeout_seconds", cfg.SetupTimeout.Duration(), setup)
	step("test_timeout_seconds", cfg.TestTimeout.Duration(), suite)

	// A red run is repeated. A round tests the base, then each try, which the model has run once itself.
	perTry := 3
	if cfg.TestCommandQuick != "" {
		perTry = 2
	}
	runs, setups := 2+MaxRounds*perTry, 2+MaxRounds
	round := time.Duration(runs)*suite + time.Duration(setups)*setup + modelTime
	if limit := cfg.Safety.LockTimeout.Duration(); limit < round {
		why := fmt.Sprintf("a round of a change may run the suite %d times and setup %d times, and the limit is %s", runs, setups, FormatDuration(limit))
		raises = append(raises, LimitAdvice{Key: "safety.lock_timeout_minutes", To: roundUp(round, 10), Why: why, Hard: limit <= setup+suite})
	}
	if limit := cfg.Search.MaxMinutes.Duration(); limit > 0 && limit < searchRuns*suite {
		why := fmt.Sprintf("to prove a culprit may take %d runs of the suite, and the limit is %s", searchRuns, FormatDuration(limit))
		raises = append(raises, LimitAdvice{Key: "search.max_minutes", To: roundUp(searchRuns*suite, 10), Why: why})
	}
	return raises
}

// roundUp returns d in minutes, as a multiple of step.
func roundUp(d time.Duration, step int) int { return step * int(math.Ceil(d.Minutes()/float64(step))) }
