package activities

import (
	"context"
	"fmt"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// builtinAuthor is our own agent. Its turn is one model call, whose tool calls RunTool then runs.
type builtinAuthor struct{ *stepEnv }

func (s builtinAuthor) begin(ctx context.Context, in StepInput, brief devcycle.Brief, begun BeginResult) (BeginResult, error) {
	brief, err := s.prepareBrief(ctx, in.Change, brief, &begun.Work)
	if err != nil {
		return begun, err
	}
	skill, _ := s.skills.Find(engine.AuthorSkill(&in.Change))
	return begun, s.beginConversation(ctx, in.folder(), skill.Body, brief.Text, false, devcycle.Tools()...)
}

func (s builtinAuthor) takeTurn(ctx context.Context, in Conversation, progress *CallResult) error {
	if turns := s.cfg.LLM.MaxTurns; in.Cursor.Turn-in.Cursor.Since >= turns {
		progress.GiveUp = fmt.Sprintf("the model had not finished after %d turns (llm.max_turns)", turns)
		return nil
	}
	client, limit, err := s.openModel(in)
	if err != nil {
		return err
	}
	if in.Change != "" && in.Cursor.Turn == 0 {
		if err := s.checkSetup(ctx, in); err != nil {
			return err
		}
	}
	conversation := s.conversation(in.Folder)
	conversation.Diff = func() ([]byte, error) { return s.readPatch(in.Folder, in.Work.Patch) }
	reply, err := conversation.Ask(ctx, client, in.Cursor.Turn+1, limit)
	switch {
	case err != nil:
		return err
	case reply.Stuck:
		progress.GiveUp = "the model kept repeating the same calls"
		return nil
	case reply.GiveUp != "":
		progress.GiveUp = reply.GiveUp
		return nil
	case reply.Need > 0:
		return s.stopAtLimit(in, reply.Need, progress)
	}
	progress.Cursor = state.Cursor{Turn: in.Cursor.Turn + 1, Calls: reply.Calls, Since: in.Cursor.Since}
	progress.Finished = reply.Calls == 0 && !reply.Unfinished
	if progress.Finished && in.Change != "" && in.Cursor.Turn == 0 { // small models describe the edit instead
		progress.Finished = false
		return conversation.Tell(progress.Cursor.Turn+1, "no-call", devcycle.NoCall)
	}
	return s.keepReply(in, reply.Text, progress)
}
