package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/starter/internal/operator"
)

const (
	formTimeout = time.Minute
	// snapshotTimeout is how long the next page waits for a snapshot that shows the answer.
	snapshotTimeout = 20 * time.Second
	// repeatWindow is how long after a form's end the same form counts as a double click.
	repeatWindow = 5 * time.Second
	replyBytes   = 600
)

// formQueue takes a project's forms one at a time, so that each is judged by what the last one did.
type formQueue struct {
	sync.Mutex
	last, reply string
	endedAt     time.Time
}

// formFunc acts on a form, and returns what to tell its sender.
type formFunc func(context.Context, *request, *operator.Session) (reply string, err error)

func (s *Server) form(act formFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var reply string
		v, err := s.newRequest(w, r)
		if err == nil {
			reply, err = s.submit(v, act)
		}
		s.finish(w, r, v.frame, reply, err)
	}
}

func (s *Server) submit(v *request, act formFunc) (reply string, err error) {
	if v.project.Via == nil {
		return "", operator.Errorf(operator.NotNow, "ooda is still starting: try again in a moment")
	}
	known, _ := s.queues.LoadOrStore(v.project.Dir, &formQueue{})
	queue, form := known.(*formQueue), fingerprint(v.frame.User, v.URL.Path, v.PostForm.Encode())
	queue.Lock()
	defer queue.Unlock()
	if form == queue.last && time.Since(queue.endedAt) < repeatWindow && !v.PostForm.Has("halt") { // a second halt may read like the first
		return queue.reply, nil
	}
	// A double click drops its first request, which must still be seen through.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(v.Context()), formTimeout)
	defer cancel()
	session := &operator.Session{Project: v.project, Connection: v.project.Via}
	if reply, err = act(ctx, v, session); err != nil {
		return "", err
	}
	ctx, cancel = context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	_ = session.AwaitSnapshot(ctx) // the page catches up by itself
	queue.last, queue.reply, queue.endedAt = form, reply, time.Now()
	return reply, nil
}

// finish answers a form with a redirect, so that a reload does not send it again.
func (s *Server) finish(w http.ResponseWriter, r *http.Request, f frame, reply string, err error) {
	if err != nil {
		s.fail(w, f, err)
		return
	}
	s.options.Log.Info("A form was sent in the console", "by", f.User, "path", r.URL.Path, "reply", reply)
	http.SetCookie(w, s.cookie(r, "reply", url.QueryEscape(capital(plain.Line(reply, replyBytes))), time.Minute))
	http.Redirect(w, r, f.Here, http.StatusSeeOther)
}

// questionOf names all that a person saw of a change when they answered: its head, its question and the feedback so far.
func questionOf(c *state.TrackedChange) string {
	if c == nil || !c.Open() || !c.Idle() && !c.Asking() || c.Orders.Stop != "" || c.SentBack() || !c.Asking() && c.Commit != "" {
		return ""
	}
	return fingerprint(c.ID, c.Work, c.Pushed, c.Approval.ID, c.Asking(), c.Orders.Revisions)
}

func answerChange(ctx context.Context, v *request, session *operator.Session) (string, error) {
	now, err := session.State(ctx)
	if err != nil {
		return "", err
	}
	c := now.Change(v.PathValue("id"))
	if question := questionOf(c); question == "" || question != v.PostFormValue("question") {
		return "", operator.Errorf(operator.Failed, "this change has had an answer, or has moved on, since you opened it. Read it as it is now, and answer again")
	}
	id := c.ID
	if c.Asking() { // the workflow holds that to one head too
		id = c.Approval.ID
	}
	answer := state.Answer{ID: id, By: v.frame.User, Reason: v.PostFormValue("text")}
	switch verb := v.PostFormValue("answer"); {
	case verb == "revise":
		return session.SendRevision(ctx, id, answer.By, answer.Reason)
	case verb == "approve" && c.Asking():
		answer.Approved = true
	case verb != "reject":
		return "", errNoAnswer
	}
	receipt, err := session.SendAnswer(ctx, c, answer, false)
	return receipt.Reply, err
}

var errNoAnswer = operator.Errorf(operator.Invalid, "the form holds no answer that fits: load its page again")

func answerAction(ctx context.Context, v *request, session *operator.Session) (string, error) {
	now, err := session.State(ctx)
	if err != nil {
		return "", err
	}
	action, verb := now.Action(v.PathValue("id")), v.PostFormValue("answer")
	switch {
	case verb != "approve" && verb != "reject":
		return "", errNoAnswer
	case action == nil || action.Status != state.Pending: // or the answer would go to a change that its sender has not seen
		return "", operator.Errorf(operator.Failed, "that action no longer waits in the queue")
	}
	receipt, err := session.SendAnswer(ctx, nil, state.Answer{ID: action.ID, Approved: verb == "approve", By: v.frame.User}, false)
	return receipt.Reply, err
}

func taskPage(v *request) (string, any, error) {
	view := struct {
		frame
		Obstacle string
	}{v.titled("task", "Add a task"), cmp.Or(engine.MayWrite(v.project.Config, engine.DevCycle), v.project.WhyNoModel())}
	view.Working = false // a reload would lose what is being typed
	return "task", view, nil
}

func addTask(ctx context.Context, v *request, session *operator.Session) (string, error) {
	return session.Task(ctx, v.PostFormValue("text"))
}

func resume(ctx context.Context, v *request, session *operator.Session) (string, error) {
	if v.frame.Halt.Halted && v.PostFormValue("halt") != v.frame.HaltShown() {
		return "", operator.Errorf(operator.Failed, "the project is now halted for another reason than the one that you saw")
	}
	_, err := session.Resume(ctx)
	return "Resumed.", err
}

// halt waits for no other form, and needs no Temporal.
func (s *Server) halt(w http.ResponseWriter, r *http.Request) {
	v, err := s.newRequest(w, r)
	if err == nil {
		_, err = v.project.Halt(context.WithoutCancel(r.Context()), "halted in the console by "+v.frame.User)
	}
	if err != nil {
		err = errors.New(err.Error()) // no refusal: some of it may have been done
	}
	s.finish(w, r, v.frame, "Halted. No work is running.", err)
}
