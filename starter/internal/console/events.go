package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/digest"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// journalKinds leave out cycles, which are most of a journal and seldom news.
var journalKinds = []string{"incident", "outcome", "answer", "alert", "halt", "spend"}

// event is something that happened, in a line.
type event struct {
	At              time.Time
	Tag, Text, Note string
	Page            string // below the project's
}

// events returns the latest, newest first. The journal has what has ended, and the state what has only begun.
func events(entries []state.Entry, s *state.State, limit int) (all []event) {
	titles := map[string]string{} // by a change's or an action's id
	for _, action := range s.Actions {
		titles[action.ID] = action.Title
	}
	for _, c := range s.Changes {
		if titles[c.ID] = c.Title(); c.Open() && !c.PushedAt.IsZero() {
			all = append(all, event{At: c.PushedAt, Tag: "proposed", Text: c.Title(), Page: state.ChangePage(c.ID)})
		}
	}
	if s.Incident != nil {
		all = append(all, wentRed(*s.Incident))
	}
	for _, e := range slices.Backward(entries) {
		if e.Outcome != nil {
			titles[e.Outcome.ID] = e.Outcome.Title
		}
		if one := eventOf(e, titles); one.Tag != "" {
			one.At = e.At
			all = append(all, one)
		}
		if e.Incident != nil {
			all = append(all, wentRed(*e.Incident))
		}
	}
	slices.SortStableFunc(all, func(a, b event) int { return b.At.Compare(a.At) })
	return all[:min(len(all), limit)]
}

func wentRed(i state.Incident) event {
	return event{At: i.Start, Tag: "red", Text: "The default branch went red", Note: plain.List(i.Tests, engine.TitleBytes), Page: i.Page()}
}

func eventOf(e state.Entry, titles map[string]string) event {
	switch {
	case e.Incident != nil:
		return event{Tag: "green", Text: "Green again after " + redFor(*e.Incident), Note: digest.Story(*e.Incident), Page: e.Incident.Page()}
	case e.Outcome != nil:
		return event{Tag: e.Outcome.Status, Text: e.Outcome.Title, Note: e.Outcome.Detail, Page: state.ChangePage(e.Outcome.ID)}
	case e.Answer != nil:
		a, id := e.Answer, cmp.Or(e.Answer.Change, e.Answer.ID)
		did := answered(a.Answer)
		if did != a.Verb() {
			did += " for"
		}
		text := fmt.Sprintf("%s %s “%s”", a.By, did, cmp.Or(titles[id], id))
		return event{Tag: "answer", Text: text, Note: plain.Line(a.Reason, engine.DetailBytes), Page: state.ChangePage(a.Change)}
	case e.Alert != nil && e.Alert.Cleared:
		return event{Tag: "cleared", Text: cmp.Or(e.Alert.Detail, e.Alert.Type)}
	case e.Alert != nil:
		return event{Tag: string(e.Alert.Severity), Text: cmp.Or(e.Alert.Detail, e.Alert.Type)}
	case e.Halt != nil && e.Halt.Lifted:
		return event{Tag: "resumed", Text: "Work goes on"}
	case e.Halt != nil:
		return event{Tag: "halted", Text: capital(e.Halt.Reason)}
	}
	return event{}
}

// questionNouns name what each kind of question asks for.
var questionNouns = map[state.ApprovalKind]string{
	state.ApproveMerge: "the merge", state.ApprovePush: "the push", state.ApproveTool: "a tool call",
	state.ApproveBudget: "more spend", state.ApproveSetup: "the setup", state.ApproveDeploy: "the deploy",
}

// answered says what an answer did, so that a yes to a tool call is not read as one to the merge.
func answered(a state.Answer) string {
	if parts := strings.Split(a.ID, "-"); len(parts) > 2 && a.Revision == 0 { // see engine.Ask
		if noun, known := questionNouns[state.ApprovalKind(parts[1])]; known {
			return a.Verb() + " " + noun
		}
	}
	return a.Verb()
}
