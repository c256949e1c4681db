package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
)

const (
	firstRedelivery = 15 * time.Minute
	redeliveryLife  = 7 * 24 * time.Hour
)

func (p update) notify(title, body string) { p.notifyOf(state.Change{}, title, body) }

// notifyOf is notify with the links to a change.
func (p update) notifyOf(c state.Change, title, body string) {
	p.send(state.Notice{Title: title, Body: plain.JSONLine(body, DetailBytes), URL: c.URL, Page: state.ChangePage(c.ID)})
}

// send queues a notice whose body is bounded already.
func (p update) send(n state.Notice) {
	if !p.Policy.Notifies {
		return
	}
	p.Serial++
	n.Key, n.At, n.Title = fmt.Sprintf("%d-%d", p.now.Unix(), p.Serial), p.now, plain.JSONLine(n.Title, TitleBytes+40)
	all := append(slices.Clone(p.Outbox), n)
	p.Outbox = lastFitting(all, outboxLimit)
	for _, dropped := range all[:len(all)-len(p.Outbox)] {
		p.giveUp(dropped, "too many messages were waiting")
	}
}

func (p update) giveUp(n state.Notice, why string) {
	u := cmp.Or(p.Undelivered, &state.Undelivered{Notice: n, First: n.Title, Since: p.now})
	lost := *u
	lost.Notice, lost.Why, lost.Needs, lost.At = n, plain.JSONLine(why, DetailBytes/2), plain.Without(u.Needs, n.Needs), p.now
	if slices.Contains(n.Needs, keyUndelivered) { // the notice of a loss must not take the place of what was lost
		lost.Notice = u.Notice
	}
	for _, key := range n.Needs {
		lost.Needs = push(lost.Needs, key, outboxLimit.items)
	}
	p.Undelivered = &lost
}

func (p update) delivered(d state.Delivery) {
	at := slices.IndexFunc(p.Outbox, func(n state.Notice) bool { return n.Key == d.Key })
	if at < 0 {
		return
	}
	n := p.Outbox[at]
	p.Outbox = slices.Delete(p.Outbox, at, at+1)
	switch u := p.Undelivered; {
	case d.Failure != "":
		p.giveUp(n, d.Failure)
	case u != nil:
		if u.Needs = plain.Without(u.Needs, n.Needs); len(p.Outbox) == 0 {
			p.makeUpForLosses(n)
		}
	}
}

// makeUpForLosses follows a notice that has reached every target. What the lost ones told of is told
// afresh if it still stands. They are not sent as they were, or an alarm could follow its all-clear.
func (p update) makeUpForLosses(arrived state.Notice) {
	u := p.Undelivered
	p.Undelivered, p.ToldOf = nil, plain.Without(p.ToldOf, u.Needs)
	if slices.Contains(u.Needs, keyIncident) && p.Incident != nil {
		p.Told.Tests = untold
	}
	if slices.Contains(u.Needs, keyUndelivered) && u.First != arrived.Title {
		p.notify(undeliveredTitle, undeliveredText(u)+" Messages get through again, and `ooda log --since 7d` has what you may have missed.")
	}
}

// retryUndelivered sends the last lost message again, under its own key, so that only the targets which lack it get it.
func (p update) retryUndelivered() {
	if u := p.Undelivered; u != nil && len(p.Outbox) == 0 && p.Policy.Notifies {
		p.Outbox = []state.Notice{u.Notice}
	}
}

// nextRedeliveryAt returns when the last lost message is tried again, or the zero time. Without
// that, a target that comes back would stay silent until something new happened.
func nextRedeliveryAt(s *state.State) time.Time {
	u := s.Undelivered
	if u == nil || u.At.Sub(u.Since) > redeliveryLife {
		return time.Time{}
	}
	return u.At.Add(min(max(u.At.Sub(u.Since), firstRedelivery), 24*time.Hour))
}

func (p update) redeliverWhenDue() {
	if at := nextRedeliveryAt(p.State); !at.IsZero() && !p.now.Before(at) {
		p.retryUndelivered()
	}
}
