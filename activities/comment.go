package activities

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
)

// UpdateComment has the proposal's status comment say how the change has ended, or which question holds it up.
func (a *Activities) UpdateComment(ctx context.Context, in StepInput) (None, error) {
	return withHalt(ctx, a, in.Project, func(ctx context.Context, s *stepEnv) (None, error) {
		if in.Change.Open() {
			return None{}, s.postComment(ctx, in.Change, askingComment(in.Change.Approval))
		}
		return None{}, s.postComment(ctx, in.Change, lastComment(in.Change))
	})
}

// postComment keeps the one status comment. A conversation that takes none, such as a locked one, holds nothing up.
func (s *stepEnv) postComment(ctx context.Context, c state.Change, markdown string) error {
	f, err := s.forgeOf(ctx, c)
	if err != nil {
		return err
	}
	err = f.SetStatus(ctx, proposalOf(c), s.scrub(markdown))
	if _, refused := errors.AsType[*fault.Final](err); refused {
		return nil
	}
	return err
}

func waitingComment(move engine.Move) string {
	text := "**ooda is waiting:** " + sentence(move.Wait.Why)
	if len(move.Reasons) > 0 {
		text += "\n"
	}
	for _, reason := range move.Reasons {
		text += "\n- " + plain.Markdown(reason)
	}
	if move.Approval.ID != "" {
		text += fmt.Sprintf("\n\nMerge or approve this pull request, or run `ooda approve %s`. Close it to reject it.", move.Approval.ID)
	}
	return text
}

func askingComment(question state.Approval) string {
	about := question.Summary
	if question.Kind == state.ApproveTool { // a tool's input is for the operator alone
		about = "The model asks to use a tool."
	}
	return fmt.Sprintf("**ooda is waiting for an answer.** %s\n\nRun `ooda approve %[2]s` or `ooda reject %[2]s`.", plain.Markdown(about), question.ID)
}

// lastComment leaves out what the health check found, since that names endpoints which may be private.
func lastComment(c state.Change) string {
	text := "**ooda is done:** "
	switch {
	case c.Commit == "":
		return text + sentence(endSentence(c))
	case c.Outcome == state.Reverted:
		text += "it was merged, broke what was healthy, and was reverted."
	case c.Alarm != "":
		text += "it was merged and broke what was healthy, so all work has stopped."
	case c.Deploy.Failure != "":
		text += "it was merged, but its deploy did not succeed."
	case c.Reason != "":
		text += "it was merged and deployed, but the health check then failed."
	case !c.Deploy.SentAt.IsZero():
		return text + "it was merged and deployed."
	default:
		return text + "it was merged."
	}
	return text + fmt.Sprintf(" `ooda show %s` says more.", c.ID)
}

// endSentence says why a change was not merged.
func endSentence(c state.Change) string {
	if c.Reason == "" {
		return string(c.Outcome)
	}
	return fmt.Sprintf("%s (%s)", c.Outcome, strings.TrimSuffix(c.Reason, "."))
}

// sentence makes a clause inert and ends it. What it has in backticks stays code.
func sentence(clause string) string {
	parts := strings.Split(strings.TrimSuffix(clause, "."), "`")
	if len(parts)%2 == 0 {
		parts = []string{strings.Join(parts, "`")}
	}
	for i, part := range parts {
		if parts[i] = plain.Markdown(part); i%2 == 1 {
			parts[i] = codeSpan(part)
		}
	}
	return strings.TrimSpace(strings.Join(parts, " ")) + "."
}
