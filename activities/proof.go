package activities

import (
	"context"
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// mendedBy returns the failures of a base that pass with a patch, and not merely on a second try.
func mendedBy(base, head testrun.Result, flaky []state.Flake) testrun.Failures {
	return base.Failures.Where(func(f testrun.Failure) bool {
		known := slices.ContainsFunc(flaky, func(flake state.Flake) bool { return flake.Name == f.Name })
		return head.Outcome(f) == search.Passed && (known || !slices.Contains(head.Flaky, f.Name))
	})
}

// failsWithout runs the tests that a fix has mended on its base, straight after they have passed with it. It
// reports whether any still fails there. If none does, chance or the surroundings have changed, and not the fix.
func (s *stepEnv) failsWithout(ctx context.Context, c state.Change, base string, before, head testrun.Result, command string) (bool, error) {
	memory := s.testMemory(engine.TestDomain(s.cfg))
	detailed := len(before.Failures)
	if before.Failures = mendedBy(before, head, memory.Flaky); len(before.Failures) == 0 {
		return len(before.Failing()) > detailed, nil // it mends failures beyond those kept in detail, and so many are not chance
	}
	again, err := withCheckout(ctx, s, workspace.Search, []string{base}, func(co checkout) (testrun.Result, error) {
		trial := workspace.Trial{Source: workspace.Source{Commit: base, Owner: c.ID}, Command: command, Log: s.home.Change(c.ID, "tests", "without.log")}
		return co.Repeat(ctx, trial, before, memory.Flaky, head.Trial("", search.Step{Commit: "fixed"}, before.Failures))
	})
	if err != nil || slices.ContainsFunc(before.Failures, func(f testrun.Failure) bool { return !slices.Contains(again.Flaky, f.Name) }) {
		return true, err
	}
	if memory.Commit == base { // or its red would queue the same work again
		err = s.markTestsStale()
	}
	return false, err
}

// proveFlakesMended runs the flaky tests that a change is for, until their old
// rate cannot explain the passes. It returns their number, or why the proof failed.
func (co checkout) proveFlakesMended(ctx context.Context, c state.Change, d draft, command string) (runs int, failed testOutcome, err error) {
	s := co.env
	brief, _, _ := store.ReadJSON[devcycle.Brief](s.home.Change(c.ID, store.BriefFile)) // only a task needs it
	memory := s.testMemory(engine.TestDomain(s.cfg))
	trial, err := s.trialOf(c, d, command, s.home.Change(c.ID, "tests", "flaky.log"))
	trial.Step.Alone = true
	for _, flake := range memory.FlakesFor(c.Action, brief.Task) {
		test := memory.FlakyTest(flake.Name)
		runs, trial.Failures = max(runs, search.PassesNeeded(flake)), append(trial.Failures, test)
		trial.Step.Alone = trial.Step.Alone && flake.Alone && test.Alone
	}
	for n := 1; n <= runs && err == nil; n++ {
		var result testrun.Result
		result, err = co.Run(ctx, trial)
		for _, test := range trial.Failures {
			if err == nil && result.Outcome(test) != search.Passed {
				failed.Failure = fmt.Sprintf("%s did not pass in run %d of %d", plain.Line(test.Name, titleBytes), n, runs)
				failed.feedback = devcycle.TestsFailed(failed.Failure, result.Evidence)
				return 0, failed, nil
			}
		}
	}
	return runs, failed, err
}
