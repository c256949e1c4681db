package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

// Trial is one run of the tests and the checks on a clean tree. Every verdict rests on such runs: on a head, in a search and on a change.
type Trial struct {
	Source
	Command  string           // as configured, so it may be "auto"
	Step     search.Step      // how much to run, and for how long
	Failures testrun.Failures // of which Step.Alone runs those that can run alone
	Log      string           // a path, or none
	Watched  []string         // files of which the result says whether the tests wrote to them
}

// Run prepares the tree and makes the trial.
func (w *Workspace) Run(ctx context.Context, t Trial) (result testrun.Result, err error) {
	problem, err := w.Prepare(ctx, t.Source)
	defer func() { result.Versions = w.versions }()
	if err != nil || problem != "" {
		return resultOfProblem(problem), err
	}
	command, checks := t.Command, w.project.Config.LocalChecks()
	if command == config.Auto {
		command = w.commands.Test
	}
	if t.Step.Alone {
		alone := t.Failures.Where(func(f testrun.Failure) bool { return f.Alone })
		if alone.Named(search.Setup) != nil {
			return testrun.NothingRun(), nil
		}
		checks = slices.DeleteFunc(checks, func(check string) bool { return !alone.HasCheck(check, w.project.Mask) })
		if only, _ := alone.Only(command); only != "" || alone.OnlyChecks() && len(checks) > 0 {
			command = only
		}
	}
	return w.test(ctx, command, checks, t)
}

func resultOfProblem(problem string) testrun.Result {
	switch {
	case problem == "":
		return testrun.Result{}
	case strings.HasPrefix(problem, setupProblem):
		return testrun.SetupFailed(problem, environmentCause(problem))
	}
	return testrun.Unknown(problem)
}

// Repeat runs a tree again until each failure of its first run is known to be real
// or flaky. It returns the last whole run, in which the flaky tests count as passed.
// Other trials, of other trees, say only how long the tests should take.
func (w *Workspace) Repeat(ctx context.Context, t Trial, first testrun.Result, flaky []state.Flake, others ...search.Trial) (testrun.Result, error) {
	const tree = "this"
	last, log := first, strings.TrimSuffix(t.Log, ".log")
	t.Failures, t.FreshSetup = first.Failures, false
	in := search.Input{Head: tree, Flaky: flaky, Trials: others, Timeout: w.project.Config.TestTimeout.Duration()}
	in.Trials = append(in.Trials, first.Trial("", search.Step{Commit: tree}, t.Failures))
	for n := 2; ; n++ {
		in.Failures = t.Failures.ToJudge()
		passed, step := search.Repeat(in)
		if step == nil {
			return last.WithFlaky(passed), nil
		}
		if t.Step = *step; log != "" {
			t.Log = fmt.Sprintf("%s-%d.log", log, n)
		}
		result, err := w.Run(ctx, t)
		if err != nil {
			return first, err
		}
		in.Trials = append(in.Trials, result.Trial("", *step, t.Failures))
		if !step.Alone && result.Verdict != state.Unknown {
			result.Rewritten = slices.Compact(slices.Sorted(slices.Values(slices.Concat(last.Rewritten, result.Rewritten))))
			last, t.Failures = result, t.Failures.AfterRerun(result)
		}
	}
}
