package activities

import (
	"cmp"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/llm"
	"github.com/ooda/ooda/internal/store"
	devcycle "github.com/ooda/ooda/skills/dev-cycle"
)

// endWork runs a call of Finish or GiveUp. It needs no checkout, no permission and no further model call.
func (s *stepEnv) endWork(in Conversation, call llm.Call, progress *CallResult) (err error) {
	conversation, at := s.conversation(in.Folder), in.Cursor
	earlier := make([]string, at.Done)
	for i := range earlier {
		result, _, err := conversation.Result(at.Turn, i)
		if err != nil {
			return err
		}
		earlier[i] = result.Text
	}
	result := llm.Result{Text: "Noted.", Patch: in.Work.Patch}
	progress.Cursor.Done++
	switch ending, unusable := devcycle.ReadEnding(call, earlier, at.Done+1 == at.Calls); {
	case unusable != nil:
		result.Text = "Error: " + unusable.Error()
	case ending.GiveUp != "":
		progress.Cursor.Done = at.Calls
		err = s.giveUp(in, ending.GiveUp, progress)
	default:
		progress.Finished = true
		progress.Message, err = s.saveMessage(in.Folder, ending.Message)
	}
	if err != nil {
		return err
	}
	return conversation.SaveResult(at.Turn, at.Done, result)
}

// giveUp ends the work with the author's own reason.
func (s *stepEnv) giveUp(in Conversation, reason string, progress *CallResult) (err error) {
	progress.GiveUp, progress.ByAuthor = plain.Line(s.vault.Redact(reason), engine.DetailBytes), true
	progress.Message, err = s.saveMessage(in.Folder, devcycle.Message{}.With(reason))
	return err
}

// keepReply adds a plain reply that ends the work to the change's message. One that
// leaves a proposal as it is, such as the answer to a question, is no part of that.
func (s *stepEnv) keepReply(in Conversation, text string, progress *CallResult) error {
	if !progress.Finished || in.Change == "" || in.Pushed != "" && in.Work.Patch == in.Pushed {
		return nil
	}
	message, err := s.readMessage(in.Change, in.Work)
	if err == nil {
		progress.Message, err = s.saveMessage(in.Folder, message.With(text))
	}
	return err
}

// saveMessage names a message by its content, so that a version always gives the same commit.
func (s *stepEnv) saveMessage(folder string, m devcycle.Message) (name string, err error) {
	m.Subject, m.Body = s.vault.Redact(m.Subject), s.vault.Redact(m.Body)
	name = "messages/" + engine.Digest(m.Subject, m.Body) + ".json"
	return name, store.WriteJSON(s.home.Path(folder, name), m)
}

// readMessage returns the blank message for a version that has none.
func (s *stepEnv) readMessage(change string, v state.Version) (devcycle.Message, error) {
	if v.Message == "" {
		return devcycle.Message{}, nil
	}
	message, _, err := store.ReadJSON[devcycle.Message](s.home.Change(change, v.Message))
	return message, err
}

// commitText returns the subject and the body of a commit of a change.
func commitText(c state.Change, m devcycle.Message) (subject, body string) {
	if body = m.CommitBody(); c.Action.Reverts != "" {
		body = revertLine(c.Action.Reverts)
	}
	return plain.CommitSubject(cmp.Or(m.Subject, c.Action.Title)), body
}

// draftMessage is the message of a commit on a change's branch, which may follow an earlier one.
func draftMessage(c state.Change, m devcycle.Message, follows bool) string {
	subject, body := commitText(c, m)
	if follows {
		subject = "Follow up: " + subject
	}
	return strings.TrimSpace(subject + "\n\n" + body)
}

// lastWords returns what the model said of its work when it last ended, if there was a model.
func (s *stepEnv) lastWords(in StepInput) string {
	if reply, _ := s.conversation(in.folder()).Reply(in.Change.Cursor.Turn); reply.Calls == 0 {
		return strings.TrimSpace(reply.Text)
	}
	message, _ := s.readMessage(in.Change.ID, in.Change.Work) // a reason can do without it
	return cmp.Or(message.Body, message.Subject)
}
