// Package search judges a failure by experiment. Its functions go from the trials
// so far to the next trial or to the conclusion. It runs nothing.
package search

import (
	"slices"
	"time"

	"github.com/ooda/ooda/agent/state"
)

// The failures that belong to no test.
const (
	Setup     = "(setup)"
	TimeLimit = "(the time limit)"
	Varying   = "(tests whose names vary from run to run)"
)

// Outcome is what a trial says of one test.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Absent  Outcome = "absent"  // the commit has no such test, or skips it
	Blocked Outcome = "blocked" // it could not run, as when the commit does not build
)

// Step asks for a trial.
type Step struct {
	Commit string `json:"commit"`
	// Onto is set for a commit that was never the default branch's head. It is that
	// branch as it stood before the merge, whose setup the trial uses.
	Onto  string          `json:"onto,omitempty"`
	Alone bool            `json:"alone,omitempty"`    // only the failing tests
	Limit time.Duration   `json:"limit_ns,omitempty"` // in place of the configured time limit
	Held  []state.Release `json:"held,omitempty"`     // packages that setup keeps at their old versions
	Why   string          `json:"why,omitempty"`
}

// full reports whether the trial is of the configured command, with its whole time.
func (s Step) full() bool { return !s.Alone && s.Limit == 0 }

// IsRerunOf reports whether the trial is of all the tests of a commit, with a setup like any other.
func (s Step) IsRerunOf(commit string) bool {
	return s.Commit == commit && !s.Alone && len(s.Held) == 0
}

// Trial is one run on a clean tree.
type Trial struct {
	Step
	Search   string             `json:"search"`
	Green    bool               `json:"green,omitempty"`
	Outcomes map[string]Outcome `json:"outcomes"`         // of the tests in question, and of those that failed
	Errors   map[string]uint32  `json:"errors,omitempty"` // a checksum of each failure's error
	Took     time.Duration      `json:"took_ns"`
	Ran      time.Duration      `json:"ran_ns,omitempty"` // without setup
	// Moved is what setup installed in other versions than at the last green. Only a trial of that commit or of the head has it.
	Moved []state.Release `json:"moved,omitempty"`
}

// Failure is something that has failed on the head.
type Failure struct {
	Name          string
	Alone         bool // the runner can run it without the passing tests
	Environmental bool // its error points to the surroundings
}

// Input is all that is known.
type Input struct {
	ID       string
	Head     string
	Parents  map[string][]string // of the head's recent ancestors
	Reverts  []string            // those of them that say that they revert something
	Green    string              // the newest commit that was green, if any
	Failures []Failure
	Flaky    []state.Flake
	// Trials are oldest first. Those of earlier searches count too, so that none is a second chance to blame a commit.
	Trials  []Trial
	Timeout time.Duration // of one run
	Budget  time.Duration // of this search
	// FromCI means that a trial reads a result of the forge's CI, so to repeat it tells nothing.
	FromCI bool
}

// run is a trial as one test saw it.
type run struct {
	*Trial
	outcome Outcome
}

type runs []run

func (r runs) where(keep func(run) bool) runs {
	return slices.DeleteFunc(slices.Clone(r), func(one run) bool { return !keep(one) })
}

func (r runs) on(commit string) runs {
	return r.where(func(one run) bool { return one.Commit == commit })
}

func (r runs) with(outcome Outcome) runs {
	return r.where(func(one run) bool { return one.outcome == outcome })
}

func (r runs) has(outcome Outcome) bool {
	return slices.ContainsFunc(r, func(one run) bool { return one.outcome == outcome })
}

func (r runs) alone() runs { return r.where(func(one run) bool { return one.Alone }) }

func (r runs) full() runs { return r.where(run.full) }

// outcomes sums up the runs of each commit. A pass outweighs any number of failures, which may be chance.
func (r runs) outcomes() map[string]Outcome {
	weights := []Outcome{Blocked, Absent, Failed, Passed}
	outcomes := map[string]Outcome{}
	for _, one := range r {
		if slices.Index(weights, one.outcome) > slices.Index(weights, outcomes[one.Commit]) {
			outcomes[one.Commit] = one.outcome
		}
	}
	return outcomes
}

func (r runs) took() (total time.Duration) {
	for _, one := range r {
		total += one.Took
	}
	return total
}

// longestPass is how long the tests need.
func (r runs) longestPass() (longest time.Duration) {
	for _, one := range r.with(Passed) {
		longest = max(longest, one.Ran)
	}
	return longest
}

// runsOf leaves out the trials that held packages back, which say nothing of a commit as it is.
func runsOf(trials []Trial, name string) runs {
	all := make(runs, 0, len(trials))
	for i := range trials {
		if outcome := trials[i].Outcomes[name]; outcome != "" && len(trials[i].Held) == 0 {
			all = append(all, run{&trials[i], outcome})
		}
	}
	return all
}
