package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// taskRICE only shows: an action that a person asked for goes first anyway.
const taskRICE = 100

// TaskSource is the fingerprint of a task, by which its sender finds the answer among the notes.
func TaskSource(text string) string { return "task:" + Digest(strings.TrimSpace(plain.Text(text))) }

// TaskRefusal returns why a text cannot be a task, or "".
func TaskRefusal(text string) string {
	if size := len(strings.TrimSpace(plain.Text(text))); size == 0 || size > taskBytes {
		return fmt.Sprintf("a task needs a text of 1 to %d bytes: put a longer one in a file of the repository, and name that", taskBytes)
	}
	return ""
}

func (p update) task(text string) {
	source := TaskSource(text)
	if refusal := TaskRefusal(text); refusal != "" {
		p.refuse(source, "%s", refusal)
		return
	}
	text = strings.TrimSpace(plain.Text(text))
	if known := p.openAction(fingerprint(source)); known != nil {
		p.note(source, "that task is already queued as %s", known.ID)
		return
	}
	title, _, _ := strings.Cut(text, "\n")
	action := state.Action{
		Title: plain.JSONLine(title, TitleBytes), Task: text, Domain: state.Implementation,
		RICE: taskRICE, Asked: true, Origin: state.Origin{Source: source},
	}
	if refusal := p.noRoomFor(action); refusal != "" {
		p.refuse(source, "%s", refusal)
		return
	}
	id, _ := p.add(action)
	p.markProgress()
	p.note(source, "queued as %s%s", id, p.waitSuffix(*p.Action(id)))
}

// noRoomFor returns why the queue cannot take one more action that a person asks
// for, or "". Once taken, such an action is never dropped to make room.
func (p update) noRoomFor(a state.Action) string {
	asked, texts := 0, jsonSize(a.Task)
	for _, other := range p.Actions {
		if other.Open() && other.Asked && other.ID != a.ID {
			asked, texts = asked+1, texts+jsonSize(other.Task)
		}
	}
	if asked >= MaxPending || texts > allTaskBytes {
		return fmt.Sprintf("the queue is full, with %d tasks and approved actions: reject one, or try again later", asked)
	}
	return ""
}

func (p update) waitSuffix(a state.Action) string {
	switch obstacle := WhyBlocked(p.State, a); obstacle {
	case "":
		return ""
	case p.NoAuthor: // the config may have been mended since
		return "; at the last cycle no change could be written: " + obstacle
	default:
		return "; it will wait: " + obstacle
	}
}

func (p update) answer(a state.Answer) {
	request := a.Request
	a.Request = ""
	p.takeAnswer(a)
	p.replyTo(request)
}

func (p update) takeAnswer(a state.Answer) {
	a.By, a.Reason, a.At = answerer(a.By), plain.JSONLine(a.Reason, DetailBytes/2), p.now
	for _, c := range p.OpenChanges() {
		if about := a.ID; c.Asking() && (about == c.Approval.ID || about == c.ID && a.Approved) {
			a.ID = c.Approval.ID
			c.Orders.Answer = a
			c.Orders.Serial++
			p.markMoved(c)
			p.recordAnswer(a, c.ID, c.StartedAt)
			p.note(about, "%s by %s: %s", a.Verb(), a.By, plain.Line(c.Approval.Summary, TitleBytes))
			return
		}
	}
	if change := p.Change(a.ID); change != nil {
		p.answerChange(change, a)
	} else if action := p.Action(a.ID); action != nil {
		p.answerAction(action, a)
	} else {
		p.refuse(a.ID, "%q is unknown, already answered or out of date, and was ignored: `ooda status` lists what waits", a.ID)
	}
}

// recordAnswer takes the time at which its subject came up, since a project that is started afresh uses its ids again.
func (p update) recordAnswer(a state.Answer, change string, since time.Time) {
	key := fmt.Sprintf("answer:%s:%d:%d", a.ID, since.Unix(), p.Serial)
	p.record(state.Entry{Key: key, At: p.now, Answer: &state.ChangeAnswer{Change: change, Answer: a}})
}

func (p update) answerChange(c *state.TrackedChange, a state.Answer) {
	switch {
	case !c.Open() || c.Commit != "" || c.Orders.Stop != "":
		p.refuse(a.ID, "change %s is already %s", c.ID, cmp.Or(c.Outcome, c.Orders.Stop, state.Merged))
	case a.Approved && c.Asking(): // whoever names the action may only mean to admit it
		p.refuse(a.ID, "that is under way as change %s, whose question is %s", c.ID, c.Approval.ID)
	case a.Approved:
		p.refuse(a.ID, "change %s asks for no approval now", c.ID)
	default:
		c.Orders.Answer = a
		p.stop(c, state.Rejected, a.Reason)
		p.recordAnswer(a, c.ID, c.StartedAt)
		p.note(a.ID, "rejected change %s", c.ID)
	}
}

func (p update) answerAction(action *state.Action, a state.Answer) {
	switch {
	case p.changeFor(action.ID) != nil:
		p.answerChange(p.changeFor(action.ID), a)
	case !a.Approved && action.Status == state.Pending:
		action.Status, action.AnsweredBy = state.Dropped, a.By
		p.bar(*action)
		p.rememberRejection(*action, a.Reason)
		p.recordAnswer(a, "", action.QueuedAt)
		p.note(a.ID, "dropped %s: %s", action.ID, action.Title)
	case !a.Approved || slices.Contains([]state.ActionStatus{state.InProgress, state.Completed, state.Withdrawn}, action.Status):
		p.refuse(a.ID, "action %s is already %s", action.ID, action.Status)
	case action.Undoes != "": // in the queue it would wait for level 3, and outlive another revert
		p.refuse(a.ID, "%s is a revert that has ended: `ooda revert %s` proposes it again", action.ID, action.Undoes)
	case action.Status != state.Pending && p.openAction(actionFingerprint(*action)) != nil:
		p.refuse(a.ID, "that work is queued again as %s", p.openAction(actionFingerprint(*action)).ID)
	case p.noRoomFor(*action) != "":
		p.refuse(a.ID, "%s", p.noRoomFor(*action))
	default:
		action.Status, action.Asked, action.Attempts, action.AnsweredBy = state.Pending, true, 0, a.By
		p.unbar(*action)
		if awaitsItsSkill(*action) {
			p.updateDomain(action.Domain, func(d *state.Domain) { d.Asked = true })
		}
		p.recordAnswer(a, "", action.QueuedAt)
		p.note(a.ID, "approved %s: %s%s", action.ID, action.Title, p.waitSuffix(*action))
	}
	p.trimQueue()
}

// changeFor returns the open change of an action, or nil.
func (p update) changeFor(action string) *state.TrackedChange {
	return state.Find(p.Changes, func(c state.TrackedChange) bool { return c.Open() && c.Action.ID == action })
}

func (p update) rememberRejection(a state.Action, reason string) {
	line := plain.JSONLine(a.Title, TitleBytes/2) + ": " + cmp.Or(plain.JSONLine(reason, DetailBytes/2), "no reason was given")
	p.updateDomain(a.Domain, func(d *state.Domain) { d.Rejections = lastFitting(append(d.Rejections, line), rejectionLimit) })
}
