package checktests

import (
	"context"
	"errors"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

// maxPending is how many commits whose CI has not finished are passed over.
const maxPending = 10

// greenInCI explains a failure here on a commit that the forge's CI has passed, or returns "".
func (in Input) greenInCI(ctx context.Context, m Memory) (string, error) {
	if in.CI == nil || m.Result.Counts.Green || in.Project.Config.TestSource == config.TestsForge {
		return "", nil
	}
	if m.Result.Failures.OnlyChecks() { // which CI need not run
		return "", nil
	}
	checks, err := in.CI.Checks(ctx, m.Commit)
	if _, unreadable := errors.AsType[*fault.Final](err); unreadable || checks.Verdict != forge.Green && err == nil {
		return "", nil
	}
	if doubt := m.Result.Doubt(); doubt != "" {
		return withLog(doubt, m.Result, m.Log), err
	}
	const advice = `The tests fail here but CI is green on this commit. Mend setup_command or the sandbox keys, or set test_source to "forge". Failing: `
	return advice + plain.List(m.Result.Failing(), 220), err
}

// fromForge asks each time, since a person may have run CI again.
func (in Input) fromForge(ctx context.Context) (state.Report, Memory, error) {
	if in.CI == nil {
		return setupFinding(in.Head, `This forge runs no CI. Set test_source to "local", or forge.kind to "github" or "gitea".`), in.Memory, nil
	}
	checks, err := in.CI.Checks(ctx, in.Head)
	switch {
	case err != nil:
		return state.Report{}, in.Memory, err
	case checks.Verdict == forge.Pending:
		report, memory, err := in.newestFinished(ctx)
		report.Pending = in.Head
		return report, memory, err
	case !finished(checks):
		return undecided(in.Head, `CI has reported nothing on this commit; if it never does, set test_source to "local"`), in.Memory, nil
	}
	return in.fromChecks(ctx, checks)
}

func finished(checks forge.Checks) bool {
	return checks.Verdict == forge.Green || checks.Verdict == forge.Red
}

// newestFinished judges an ancestor in the head's place, since on a busy branch CI may never be done with the head.
func (in Input) newestFinished(ctx context.Context) (state.Report, Memory, error) {
	parents, err := in.recentParents(ctx)
	for commit, passed := in.Head, 0; err == nil && passed < maxPending && len(parents[commit]) > 0; passed++ {
		commit = parents[commit][0]
		var checks forge.Checks
		if checks, err = in.CI.Checks(ctx, commit); err == nil && finished(checks) {
			in.Head = commit
			return in.fromChecks(ctx, checks)
		}
	}
	return undecided(in.Head, "CI is still running"), in.Memory, err
}

func (in Input) recentParents(ctx context.Context) (map[string][]string, error) {
	w, err := workspace.Open(ctx, in.Project, slot)
	if err != nil {
		return nil, err
	}
	defer func() { _ = w.Close() }()
	return in.history(ctx, w, in.Head)
}

func (in Input) fromChecks(ctx context.Context, checks forge.Checks) (state.Report, Memory, error) {
	if in.reusable() && in.Memory.Result.Counts.Green == (checks.Verdict == forge.Green) {
		return in.Memory.report(in.Project.Config), in.Memory, nil
	}
	result, err := in.resultInCI(ctx, in.Head, checks)
	if err != nil {
		return state.Report{}, in.Memory, err
	}
	report, memory := in.conclude(result)
	return report, memory, nil
}

func (in Input) resultInCI(ctx context.Context, commit string, checks forge.Checks) (testrun.Result, error) {
	switch {
	case checks.Verdict == forge.Green:
		return testrun.PassedInCI(), nil
	case checks.Verdict != forge.Red:
		return testrun.Unknown("CI has no result"), nil
	}
	log, err := FailureLog(ctx, in.CI, commit)
	return testrun.FailedInCI(in.Project.Mask(log), checks.Failed), err
}

// FailureLog goes on without a log that may not be read: the names of the checks can be enough.
func FailureLog(ctx context.Context, ci forge.CI, commit string) (string, error) {
	log, err := ci.FailureLog(ctx, commit)
	if refused, ok := errors.AsType[*fault.Final](err); ok {
		return "The log could not be read: " + refused.Reason, nil
	}
	return log, err
}
