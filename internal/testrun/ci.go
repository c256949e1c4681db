package testrun

import (
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// FromCI is the result of a red CI run, from the ends of its failed jobs' logs.
// Those give names but no whole counts; where they name no test, the jobs' names stand in.
func FromCI(log string, failedJobs []string) Result {
	r := Read(Run{Output: log, ExitCode: 1}).Result
	r.Counts, r.Setup = state.Tests{}, "" // our keys mend nothing in CI
	if len(r.Failing) == 0 {
		for _, job := range failedJobs {
			r.Failing = append(r.Failing, plain.Line("CI job "+job, maxNameBytes))
		}
		r.Failing = sortedSet(r.Failing)
	}
	return r
}
