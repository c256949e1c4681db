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

const alreadyThere = "the default branch has it already"

// rebase moves a version to another base. The result has no patch if the base holds all of it.
func (co checkout) rebase(ctx context.Context, in StepInput, v state.Version, base string) (moved state.Version, conflicts []string, err error) {
	patch, err := co.env.readPatch(in.folder(), v.Patch)
	if err != nil {
		return moved, nil, err
	}
	if patch, conflicts, err = co.Rebase(ctx, v.Base, patch, base); err != nil {
		return moved, nil, err
	}
	moved = state.Version{Base: base, Message: v.Message}
	moved.Patch, err = co.env.savePatch(in.folder(), patch)
	return moved, conflicts, err
}

func (co checkout) retest(ctx context.Context, in StepInput, base string, update bool) (t testOutcome, err error) {
	c, s := in.Change, co.env
	moved, conflicts, err := co.rebase(ctx, in, c.Pushed, base)
	switch {
	case err != nil:
		return t, err
	case moved.Patch == "":
		return obsolete(alreadyThere), nil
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
