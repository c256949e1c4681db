// Package engine is the agent's rules, as pure functions of state, config and
// time. Apply is the only way in which a state changes.
package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

// project is a state at the moment of an event.
type project struct {
	*state.State
	now time.Time
}

// Apply changes s by one event, once, and then hands out whatever that has
// made possible: the writer's turn, money, and orders for open changes. An
// event with only a time set does just the latter.
func Apply(s *state.State, e state.Event) {
	if e.Key != "" {
		if slices.Contains(s.Applied, e.Key) {
			return
		}
		s.Applied = push(s.Applied, e.Key, keptKeys)
	}
	p := project{s, e.At}
	p.turnDay()
	p.dispatch(e)
	p.directChanges()
}

func (p project) dispatch(e state.Event) {
	switch {
	case e.Seen != nil:
		p.see(*e.Seen)
	case e.Woken:
		p.wakeChanges()
	case e.Written:
		p.Halt.Pending, p.Halt.File = false, true
	case e.Lifted != nil:
		p.lifted(*e.Lifted)
	case e.Began:
		p.beginCycle()
	case e.Oriented != nil:
		p.orient(*e.Oriented)
	case e.Reported != nil:
		p.report(*e.Reported)
	case e.Requested != nil:
		p.requestChange(*e.Requested)
	case e.Ended != nil:
		p.endCycle(*e.Ended)
	case e.Launched != "":
		p.launched(e.Launched)
	case e.Progress != nil:
		p.progress(*e.Progress)
	case e.Halt != nil:
		p.halt(*e.Halt)
	case e.Resume:
		p.resume()
	case e.Answer != nil:
		p.answer(*e.Answer)
	case e.Task != nil:
		p.task(*e.Task)
	case e.Cascade != nil:
		p.operatorCascade(*e.Cascade)
	case e.Rollback != nil:
		p.orderRollback(*e.Rollback)
	case e.Undone != nil:
		p.rolledBack(*e.Undone)
	case e.Delivered != "":
		p.Outbox = slices.DeleteFunc(p.Outbox, func(n state.Notice) bool { return n.Key == e.Delivered })
	}
}

// Revive prepares a state from a snapshot for a Temporal that knows none of its workflows.
func Revive(s *state.State) {
	for _, c := range s.OpenChanges() {
		c.Started = false
	}
}

func count[T any](list []T, match func(T) bool) int {
	n := 0
	for _, item := range list {
		if match(item) {
			n++
		}
	}
	return n
}

func (p project) updateDomain(name string, change func(*state.Domain)) {
	if p.Domains == nil {
		p.Domains = map[string]state.Domain{}
	}
	d := p.Domain(name)
	change(&d)
	p.Domains[name] = d
}

// did adds a line to the running cycle's card.
func (p project) did(format string, args ...any) {
	if p.Running != nil {
		p.Running.Did = push(p.Running.Did, plain.Stored(fmt.Sprintf(format, args...), detailBytes/2), keptLines)
	}
}

// learn adds a line to the next card.
func (p project) learn(line string) {
	p.Learned = push(p.Learned, plain.Stored(line, detailBytes/2), keptLines)
}

// NoteAbout returns the About of the note that answers a signal with this id.
func NoteAbout(id string) string { return plain.Stored(id, titleBytes) }

// note tells the operator that a signal took effect.
func (p project) note(about, format string, args ...any) {
	p.Serial++
	text := plain.Stored(fmt.Sprintf(format, args...), detailBytes)
	p.Notes = newest(append(p.Notes, state.Note{Serial: p.Serial, At: p.now, About: NoteAbout(about), Text: text}), noteRoom)
}

// refuse tells the operator that a signal did not.
func (p project) refuse(about, format string, args ...any) {
	p.note(about, format, args...)
	p.Notes[len(p.Notes)-1].Refused = true
}

func (p project) notify(title, body, url string) {
	if !p.Policy.Notifies {
		return
	}
	p.Serial++
	p.Outbox = newest(append(p.Outbox, state.Notice{
		Key: fmt.Sprintf("%d-%d", p.now.Unix(), p.Serial), URL: url,
		Title: plain.Stored(title, titleBytes+40), Body: plain.Stored(body, detailBytes),
	}), outboxRoom)
}

// news records that something new happened, which ends a run of quiet cycles.
func (p project) news() {
	p.Quiet = 0
	if p.Running != nil {
		p.Running.Novel = true
	}
}
