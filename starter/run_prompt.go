package starter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/tty"
	"github.com/ooda/ooda/starter/internal/operator"
)

// askAtPrompt puts the first waiting tool call to the person at the terminal, if there is one of each.
func (r *runner) askAtPrompt(ctx context.Context, s *operator.Session, now *state.State) (answered bool, err error) {
	open := now.OpenChanges()
	at := slices.IndexFunc(open, func(c *state.TrackedChange) bool {
		return c.Asking() && c.Approval.Kind == state.ApproveTool && !slices.Contains(r.postponed, c.Approval.ID)
	})
	keyboard, present := terminal(r.in)
	if !present || r.json || at < 0 || now.Halt.On() {
		return false, nil
	}
	change := open[at]
	question, _, err := store.ReadJSON[state.Question](s.Home.QuestionPath(change.ID))
	if err != nil {
		return false, err
	}
	if err := tty.DiscardInput(int(keyboard.Fd())); err != nil { // or an earlier keystroke would answer a question that nobody saw
		return false, fmt.Errorf("clear the terminal's input: %w", err)
	}
	r.warn("the model asks to use %s:\n%s", question.Tool, strings.TrimSpace(question.Detail+"\n"+question.Warning))
	reply, err := r.prompt(ctx, "Allow it? [y]es, [a]lways, [n]o with a reason if you like, or Enter to leave it waiting:")
	if err != nil {
		return false, err
	}
	answer := state.Answer{ID: change.Approval.ID}
	if reply == "" {
		r.postponed = append(r.postponed, answer.ID)
		return true, nil
	}
	word, reason := splitReply(reply)
	switch word {
	case "y", "yes", "a", "always":
		answer.Approved = true
	case "n", "no":
		answer.Reason = cmp.Or(reason, "refused at the prompt")
	default:
		r.warn("%q is none of the answers", word) // and it is asked again
		return true, nil
	}
	receipt, err := s.SendAnswer(ctx, change, answer, strings.HasPrefix(word, "a"))
	if printReceipt(r.app, receipt); err != nil {
		r.warn("%v", err) // and it is asked again, if it still waits
	}
	return true, ctx.Err()
}

// splitReply parts the first word of a reply, without its punctuation, from the rest.
func splitReply(reply string) (word, rest string) {
	word, rest, _ = strings.Cut(reply, " ")
	return strings.TrimFunc(word, unicode.IsPunct), strings.TrimSpace(rest)
}
