package activities

import (
	"context"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// Retest judges a proposal on a default branch that has moved. The proposal
// itself changes only if it conflicts, fails there, or must be brought up to date.
func (a *Activities) Retest(ctx context.Context, in StepInput) (engine.TestResult, error) {
	return timedTest(ctx, a, in, "moved", func(ctx context.Context, s *stepEnv) (t testOutcome, err error) {
		c := in.Change
		status, result, err := s.proposalStatus(ctx, c)
		if t.ProposalChanged = result.Commit != "" || result.Closed != "" || status.Head != c.Pushed.Head; err != nil || t.ProposalChanged {
			return t, err
		}
		return withCheckout(ctx, s, slotVerify, []string{c.Pushed.Base, status.BaseHead}, func(co checkout) (testOutcome, error) {
			return co.retest(ctx, in, status.BaseHead, status.Conflict || status.Behind || status.Checks.Verdict == forge.Red)
		})
	})
}

func (co checkout) retest(ctx context.Context, in StepInput, base string, update bool) (t testOutcome, err error) {
	c, s := in.Change, co.env
	patch, err := s.readPatch(in.folder(), c.Pushed.Patch)
	if err != nil {
		return t, err
	}
	patch, conflicts, err := co.Rebase(ctx, c.Pushed.Base, patch, base)
	if err != nil {
		return t, err
	}
	moved := state.Version{Base: base, Message: c.Pushed.Message}
	if moved.Patch, err = s.savePatch(in.folder(), patch); err != nil {
		return t, err
	}
	switch {
	case len(patch) == 0:
		return obsolete("the default branch has it already"), nil
	case len(conflicts) > 0 && c.Action.NeedsNoModel():
		return obsolete("a later commit has changed the same lines"), nil
	case len(conflicts) > 0 && c.Scripted:
		return obsolete("it conflicts with the default branch; the skill's next run makes it afresh"), nil
	case len(conflicts) > 0:
		t.Failure, t.feedback = "it conflicts with the default branch", devcycle.Conflicted(conflicts)
	case update:
		t.Untested = true
	default:
		if t, err = co.testVersion(ctx, in, moved); t.Failure != "" {
			t.Failure = "on the default branch as it is now, " + t.Failure
		}
	}
	if command := s.testCommand(); err == nil && t.Failure != "" && c.Action.MendsTests && command != "" {
		onBase, err := co.testOnce(ctx, in, bareCommit(base), command)
		if err != nil || onBase.Counts.Green {
			return obsolete("the tests are green without it"), err
		}
	}
	t.Rebased = moved
	return t, err
}
