package activities

import (
	"context"

	"github.com/ooda/ooda/agent/engine"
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
