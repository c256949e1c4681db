package testrun

import (
	"hash/crc32"
	"slices"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
)

// Failure is a failed Test, with its error and the way to run it again.
type Failure struct {
	Test
	Error  string `json:"error,omitempty"`
	Output string `json:"output,omitempty"` // all that the runner says of it
	Advice string `json:"advice,omitempty"` // if the error points to the surroundings
	Alone  bool   `json:"alone,omitempty"`  // the command can run it without the passing tests

	Runner   string `json:"runner,omitempty"`
	Selector string `json:"selector,omitempty"` // what the runner's filter calls it
	Package  string `json:"package,omitempty"`  // in Go
}

// Failures is a list in which no name stands twice.
type Failures []Failure

// Named returns the failure of a name, or nil.
func (all Failures) Named(name string) *Failure {
	return state.Find(all, func(f Failure) bool { return f.Name == name })
}

func (all Failures) has(name string) bool { return all.Named(name) != nil }

// Where returns those that match.
func (all Failures) Where(keep func(Failure) bool) Failures {
	return slices.DeleteFunc(slices.Clone(all), func(f Failure) bool { return !keep(f) })
}

// With adds the new failures of a later run. They do not run alone, so that the command for the others stays the same.
func (all Failures) With(later Failures) Failures {
	all = slices.Clone(all)
	for _, f := range later {
		if f.Alone = false; !all.has(f.Name) {
			all = append(all, f)
		}
	}
	return all
}

// AfterRerun is With for another whole run of the same tree. If failures have gone from it and others have
// come, their names hold a seed, a port or a time, and from then on one failure stands for them all.
func (all Failures) AfterRerun(r Result) Failures {
	gone := all.Where(func(f Failure) bool { return r.Outcome(f) == search.Absent })
	switch {
	case all.has(search.Varying):
		return all
	case len(gone) == 0 || !r.failsBeyond(all):
		return all.With(r.Failures)
	}
	varying := Failure{Test: Test{Name: search.Varying, Outcome: Failed, Kind: Suite}, Error: gone[0].Name + ": " + gone[0].Error, Advice: gone[0].Advice}
	return append(all.Where(func(f Failure) bool { return !gone.has(f.Name) }), varying)
}

// failsBeyond reports whether a test that is none of those known has failed.
func (r Result) failsBeyond(known Failures) bool {
	return slices.ContainsFunc(r.Failures, func(f Failure) bool { return f.isTest() && f.Kind != Check && !known.has(f.Name) })
}

// ToJudge returns the failures as a search takes them.
func (all Failures) ToJudge() (failures []search.Failure) {
	for _, f := range all {
		failures = append(failures, search.Failure{Name: f.Name, Alone: f.Alone, Environmental: f.Advice != ""})
	}
	return failures
}

// SetupFailed is the result of a run whose setup failed. With advice, no commit can mend that.
func SetupFailed(problem, advice string) Result {
	failure := Failure{Test: Test{Name: search.Setup, Outcome: Failed, Kind: Suite}, Error: plain.BothEnds(problem, maxError), Advice: advice, Alone: true}
	return Result{Verdict: state.Unknown, Cause: problem, Failures: Failures{failure}}
}

// NothingRun is the result of a run that got through setup, and was to run no test.
func NothingRun() Result { return Unknown(noTestRan) }

// Doubt returns why a run that is not green may say nothing of the code, or "".
func (r Result) Doubt() string {
	if r.Verdict != state.Red || len(r.Failures) == 0 || slices.ContainsFunc(r.Failures, func(f Failure) bool { return f.Advice == "" }) {
		return r.Cause
	}
	return r.Failures[0].Advice
}

// Outcome says how something that has failed in another run did in this one.
func (r Result) Outcome(f Failure) search.Outcome {
	var test Test
	if at, listed := slices.BinarySearchFunc(r.Tests, f.Test, inOrder); listed {
		test = r.Tests[at]
	}
	whole := r.whole()
	switch {
	case test.Outcome == Failed, r.Failures.has(f.Name):
		return search.Failed
	case test.Outcome == Passed:
		return search.Passed
	case test.Outcome == Skipped, whole && f.isTest():
		return search.Absent
	case f.isTest():
		return search.Blocked
	case r.testsVerdict() == state.Green,
		f.Name == search.Setup && (r.NoTests() || r.Duration > 0),
		f.Name == search.TimeLimit && whole && r.testsVerdict() != state.Unknown,
		f.Kind == Build && r.built(f, whole),
		f.Covers != "" && hasPrefixed(names(r.Tests, Test.ran), f.Covers):
		return search.Passed
	}
	return search.Blocked
}

// whole reports whether every test that there is has had its turn.
func (r Result) whole() bool {
	return r.Verdict == state.Green || r.NoTests() || r.BeforeChecks == state.Unknown || r.Verdict == state.Red && !r.partial()
}

// built reports whether a build failure that the run does not list is gone. Go lists each package that does not build.
func (r Result) built(f Failure, whole bool) bool {
	return whole || r.Verdict == state.Red && f.Runner == "go" && slices.ContainsFunc(r.Failures, func(other Failure) bool { return other.Runner == "go" })
}

// Trial returns the run as a search takes it: with the outcomes of the tests in question, and all that failed.
func (r Result) Trial(id string, step search.Step, asked Failures) search.Trial {
	trial := search.Trial{
		Step: step, Search: id, Green: r.Verdict == state.Green, Took: r.Duration, Ran: r.Duration,
		Outcomes: map[string]search.Outcome{}, Errors: map[string]uint32{},
	}
	trial.Why = ""
	told := asked.With(r.Failures)
	if step.Alone {
		told = asked.Where(func(f Failure) bool { return f.Alone })
	}
	for _, f := range told {
		trial.Outcomes[f.Name] = r.Outcome(f)
		if failed := r.Failures.Named(f.Name); failed != nil {
			trial.Errors[f.Name] = crc32.ChecksumIEEE([]byte(failed.Error))
		}
	}
	switch {
	case !told.has(search.Varying) || r.Failures.has(search.Varying):
	case r.failsBeyond(asked):
		trial.Outcomes[search.Varying] = search.Failed
	case r.whole():
		trial.Outcomes[search.Varying] = search.Passed
	}
	return trial
}

// WithFlaky returns the result with some tests as passed, since they have passed in another run of
// the same tree. That does not make it green: a failure may have kept something else from running.
func (r Result) WithFlaky(flaky []string) Result {
	r.Flaky, r.Tests = flaky, slices.Clone(r.Tests)
	r.Failures = r.Failures.Where(func(f Failure) bool { return !slices.Contains(flaky, f.Name) })
	for i, t := range r.Tests {
		if t.fails() && slices.Contains(flaky, t.Name) {
			r.Tests[i].Outcome = Passed
			if t.Kind == Check {
				r.Counts.FailedChecks--
			} else {
				r.Counts.Passed, r.Counts.Failed = r.Counts.Passed+1, max(r.Counts.Failed-1, 0)
			}
		}
	}
	if r.Verdict == state.Red && len(r.Failing()) == 0 {
		r.Verdict, r.Cause = state.Unknown, "In each run one of these flaky tests failed: "+plain.List(flaky, maxNameBytes)
	}
	return r
}
