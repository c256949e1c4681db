package console

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
	"github.com/ooda/ooda/workflows"
)

// shownDiffBytes is as much as a browser lays out quickly. The page links to the whole.
const shownDiffBytes = 400 << 10

var changeID = regexp.MustCompile(`^[0-9a-f]{8}$`)

type changeView struct {
	frame
	operator.Details
	Record    *state.TrackedChange
	Shown     string // see questionOf
	Patch     diff
	Turns     []turn
	Buttons   buttons
	Revisable bool
	Pruned    bool
}

// buttons word a yes and a no for one kind of question.
type buttons struct{ Ask, Yes, No string }

var buttonsByKind = map[state.ApprovalKind]buttons{
	state.ApproveMerge:  {"Merge this change?", "Approve and merge", "Reject"},
	state.ApprovePush:   {"Push this change?", "Approve the push", "Reject"},
	state.ApproveTool:   {"Allow this call?", "Approve the call", "Refuse the call"},
	state.ApproveBudget: {"Spend more on this change?", "Approve the spend", "Reject"},
	state.ApproveSetup:  {"Run setup on this change?", "Approve setup", "Reject"},
	state.ApproveDeploy: {"Deploy again?", "Approve the deploy", "Do not deploy"},
}

// findChange returns the change that a request is about. An old one is in its folder, or only in the journal.
func (v *request) findChange() (*state.TrackedChange, error) {
	id := v.PathValue("id")
	if !changeID.MatchString(id) {
		return nil, errNotFound
	}
	if c := v.state.Change(id); c != nil {
		return c, nil
	}
	if record, kept, _ := v.project.Home.Record(id); kept {
		return &state.TrackedChange{Change: record}, nil
	}
	return nil, errNotFound
}

func changePage(v *request) (string, any, error) {
	c, err := v.findChange()
	if err != nil {
		return prunedChangePage(v)
	}
	details, err := v.project.ShowIn(*v.state, c.ID)
	if err != nil {
		return "", nil, err
	}
	view := changeView{
		frame: v.titled("", c.Title()), Details: details, Record: c, Turns: turnsOf(details.Transcript),
		Buttons: buttons{Ask: "This change waits", No: "Reject"}, Revisable: !c.Scripted && c.Commit == "",
	}
	if details.Message != nil {
		view.Title = cmp.Or(details.Message.Subject, view.Title)
	}
	if c.Asking() {
		view.Buttons = cmp.Or(buttonsByKind[c.Approval.Kind], buttons{"Approve this?", "Approve", "Reject"})
	}
	if c.Work.Patch != "" {
		view.Patch = readDiff(v.project.Home.Change(c.ID, c.Work.Patch), shownDiffBytes, v.project.Vault().Redact)
		view.Pruned = details.Diff == ""
	}
	if view.Shown = questionOf(c); c.Asking() {
		view.Asked = view.Shown
	}
	view.Working = c.Open() && view.Shown == "" && !view.Halt.Halted
	view.WorkflowURL = v.project.Via.WorkflowURL(workflows.ChangeID(view.Project, c.ID))
	return "change", view, nil
}

func prunedChangePage(v *request) (string, any, error) {
	ended, err := v.project.Home.Outcome(v.PathValue("id"))
	if ended == nil {
		return "", nil, cmp.Or(err, errNotFound)
	}
	details := operator.Details{Change: ended, Action: &state.Action{}, Answers: v.project.Home.Answers(ended.ID)}
	return "change", changeView{frame: v.titled("", ended.Title), Details: details, Record: &state.TrackedChange{}, Pruned: true}, nil
}

func (s *Server) wholeDiff(w http.ResponseWriter, r *http.Request) {
	v, err := s.newRequest(w, r)
	if err == nil {
		v.status, v.state, err = v.project.SavedStatus(r.Context())
	}
	if err == nil {
		_, err = v.findChange()
	}
	var details operator.Details
	if err == nil {
		details, err = v.project.ShowIn(*v.state, r.PathValue("id"))
	}
	if err != nil {
		s.fail(w, v.frame, err)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, plain.Code(details.Diff))
}

// ReasonBytes is as much of a rejection's reason as is kept.
func (changeView) ReasonBytes() int { return engine.DetailBytes / 2 }

// Spend says what the change has cost.
func (view changeView) Spend() string {
	if u := view.Usage; u != nil {
		return fmt.Sprintf("%s, for %s", max(u.Cost, view.Change.Cost), plain.Count(u.Calls, "model call"))
	}
	return view.Change.Cost.String()
}

// turn is one part of a conversation: the brief, what the author was told, or its reply.
type turn struct {
	Who, Figures string
	Blocks       []block
}

// block is some text. It may follow the tool call that gave it, or a note of ours, as an outside agent's output does.
type block struct{ Call, Note, Text string }

// turnsOf takes apart a transcript as `ooda show` prints it. All of the model's text
// is behind a bar there, so none of it can pass for a heading or a call.
func turnsOf(transcript string) (turns []turn) {
	for line := range strings.Lines(transcript) {
		if strings.TrimSpace(line) == "" {
			continue
		}
		if !strings.HasPrefix(line, " ") || len(turns) == 0 {
			who, figures, _ := strings.Cut(strings.TrimSpace(line), ": ")
			turns = append(turns, turn{Who: who, Figures: figures})
			continue
		}
		t := &turns[len(turns)-1]
		text, barred := strings.CutPrefix(line, "  │ ")
		switch call, isCall := strings.CutPrefix(line, "  → "); {
		case isCall:
			t.Blocks = append(t.Blocks, block{Call: strings.TrimSpace(call)})
		case !barred:
			t.Blocks = append(t.Blocks, block{Note: strings.TrimSpace(line)})
		case len(t.Blocks) == 0:
			t.Blocks = []block{{Text: text}}
		default:
			t.Blocks[len(t.Blocks)-1].Text += text
		}
	}
	return turns
}
