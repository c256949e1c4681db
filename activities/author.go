package activities

import (
	"context"
	"fmt"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// author is who writes a change. Whoever it is, the same tests and gates judge the diff.
type author interface {
	// begin leaves in the change's folder the first work, or what is needed to write it.
	begin(ctx context.Context, in StepInput, brief devcycle.Brief, begun BeginResult) (BeginResult, error)
}

// modelAuthor is an author that can be told things, and edits the work in turns.
type modelAuthor interface {
	author
	// takeTurn makes the conversation's next turn, inside the caps. A retry finds the saved one.
	takeTurn(ctx context.Context, in Conversation, progress *CallResult) error
}

func (s *stepEnv) authorOf(c state.Change) author {
	switch {
	case c.Action.Reverts != "":
		return revertAuthor{s}
	case isUpdate(c):
		return updateAuthor{s}
	case c.Action.Pins:
		return pinAuthor{s}
	case c.Scripted:
		return patchAuthor{s}
	}
	return s.modelAuthor()
}

// modelAuthor is the configured one. Both keep the same transcript, so either can go on from the other.
func (s *stepEnv) modelAuthor() modelAuthor {
	if s.cfg.Author.Outside() {
		return outsideAuthor{s}
	}
	return builtinAuthor{s}
}

// patchAuthor is a skill that has handed in its patch.
type patchAuthor struct{ *stepEnv }

func (s patchAuthor) begin(ctx context.Context, in StepInput, brief devcycle.Brief, begun BeginResult) (BeginResult, error) {
	patch, err := s.readPatch("", begun.Work.Patch)
	if err == nil {
		begun.Work.Patch, err = s.savePatch(in.folder(), patch)
	}
	// With no model to hand it to, a patch that fails ends as any other skill's does.
	if err != nil || !in.Change.Adaptable || s.whyNoModel() != "" || s.mayWrite(engine.DevCycle) != nil {
		return begun, err
	}
	begun.Adaptable, brief.Given = true, s.vault.RedactTracked(string(patch))
	return s.modelAuthor().begin(ctx, in, brief, begun)
}

// revertAuthor undoes a commit.
type revertAuthor struct{ *stepEnv }

// begin makes the patch that undoes a culprit on the default branch as it is now.
func (s revertAuthor) begin(ctx context.Context, in StepInput, _ devcycle.Brief, begun BeginResult) (_ BeginResult, err error) {
	if begun.Work.Base, err = s.defaultHead(ctx); err != nil {
		return begun, err
	}
	return withCheckout(ctx, s.stepEnv, slotGit, []string{begun.Work.Base}, func(co checkout) (BeginResult, error) {
		culprit := in.Change.Action.Reverts
		if kept, _ := co.IsAncestor(ctx, culprit, begun.Work.Base); !kept { // git does not know a commit that is gone
			begun.Obsolete = "the default branch no longer has that commit"
			return begun, ctx.Err()
		}
		commits := []string{culprit}
		if id := in.Change.Action.Undoes; id != "" {
			record, _, _ := s.home.Record(id) // once its files are pruned, the commit that landed has to do
			if own, err := co.ownCommits(ctx, []state.Merge{{Change: id, Base: record.Pushed.Base, Patch: record.Pushed.Patch}}); err == nil {
				commits = own
			}
		}
		patch, conflicts, err := co.Revert(ctx, begun.Work.Base, commits)
		switch {
		case err != nil:
		case len(conflicts) > 0:
			begun.Fatal = fmt.Sprintf("the revert of %.12s conflicts with later commits, so do it by hand: %s", culprit, plain.List(conflicts, namesBytes))
		case len(patch) == 0:
			begun.Obsolete = "someone has reverted it already"
		default:
			begun.Work.Patch, err = s.savePatch(in.folder(), patch)
		}
		return begun, err
	})
}
