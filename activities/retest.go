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
func (a *Activities) Retest(ctx context.Context, in Step) (Tested, error) {
	return judging(ctx, a, in, func(ctx context.Context, s *site) (Tested, error) {
		c := in.Change
		standing, seen, err := s.look(ctx, c)
		if err != nil || seen.Commit != "" || seen.Closed != "" || standing.Head != c.Pushed.Head {
			return Tested{Next: state.Following, Proof: c.Proof}, err
		}
		return atBench(ctx, s, slotVerify, []string{c.Pushed.Base, standing.BaseHead}, func(b bench) (Tested, error) {
			return b.retest(ctx, in, standing.BaseHead, standing.Conflict || standing.Behind || standing.Checks.Verdict == forge.Red)
		})
	})
}

func (b bench) retest(ctx context.Context, in Step, base string, update bool) (Tested, error) {
	c, s := in.Change, b.site
	patch, err := s.readPatch(in.folder(), c.Pushed.Patch)
	if err != nil {
		return Tested{}, err
	}
	patch, conflicts, err := b.Rebase(ctx, c.Pushed.Base, patch, base)
	if err != nil {
		return Tested{}, err
	}
	moved := state.Version{Base: base}
	if moved.Patch, err = s.savePatch(in.folder(), patch); err != nil {
		return Tested{}, err
	}
	switch {
	case len(patch) == 0:
		return ends(state.Superseded, "the default branch has it already"), nil
	case len(conflicts) > 0 && c.Scripted:
		return ends(state.Superseded, "it conflicts with the default branch; the skill's next run makes it afresh"), nil
	case len(conflicts) > 0:
		return b.mendOn(ctx, in, moved, "it conflicts with the default branch", devcycle.Conflicted(conflicts))
	case update:
		return Tested{Next: state.Testing, Work: moved}, nil
	}
	trial, err := b.try(ctx, in, moved)
	switch {
	case err != nil || trial.Next != "" || trial.Ask.ID != "":
		return trial.Tested, err
	case trial.red != "":
		return b.mendOn(ctx, in, moved, "on the default branch as it is now, "+trial.red, trial.message())
	}
	return Tested{Next: state.Following, Proof: trial.Proof}, nil
}

// mendOn hands a version on a newer base to the model, if a round is left and there is still cause.
func (b bench) mendOn(ctx context.Context, in Step, moved state.Version, why, message string) (Tested, error) {
	c := in.Change
	if command := b.site.testCommand(); c.Action.MendsTests && command != "" {
		base, err := b.testOnce(ctx, in, draft{Version: state.Version{Base: moved.Base, Head: moved.Base}}, command)
		if err != nil || base.Counts.Green {
			return ends(state.Superseded, "the tests are green without it"), err
		}
	}
	if c.Scripted || c.Rounds >= engine.MaxRounds {
		return ends(state.Failed, why), nil
	}
	return Tested{Next: state.Writing, Work: moved}, b.site.tell(in, "moved", message)
}
