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

// needBytes bounds the message about one or more needs.
const needBytes = 900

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
	p.Outbox = lastFitting(all, outboxRoom)
	for _, dropped := range all[:len(all)-len(p.Outbox)] {
		p.giveUp(dropped, "too many messages were waiting")
	}
}

func (p update) giveUp(n state.Notice, why string) {
	u := cmp.Or(p.Undelivered, &state.Undelivered{Notice: n, First: n.Title, Since: p.now})
	lost := *u
	lost.Notice, lost.Why, lost.Needs, lost.At = n, plain.JSONLine(why, DetailBytes/2), plain.Without(u.Needs, n.Needs), p.now
	if slices.Contains(n.Needs, keyUndelivered) { // the word of a loss must not take the place of what was lost
		lost.Notice = u.Notice
	}
	for _, key := range n.Needs {
		lost.Needs = push(lost.Needs, key, outboxRoom.items)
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

// tellOfNeeds sends each need that has had no message. Those with one title share one.
func (p update) tellOfNeeds() {
	if !p.Policy.Notifies {
		return
	}
	needs := Needs(p.State, p.now)
	p.forgetTold(needs)
	fresh := slices.DeleteFunc(needs, func(n state.Need) bool { return n.Title == "" || slices.Contains(p.ToldOf, n.Key) })
	var notices []state.Notice
	for _, need := range fresh {
		p.markTold(need)
		message := ""
		if c := p.Change(need.Change); c != nil && c.Asking() {
			if need.Text = costLine(c.Change) + " " + need.Text; c.Stage != state.Writing {
				message = messageFile(c.Change)
			}
		}
		if same := state.Find(notices, func(n state.Notice) bool { return n.Title == need.Title && need.Change == "" }); same != nil {
			same.Body, same.Needs = same.Body+" "+need.Text, append(same.Needs, need.Key)
		} else {
			notices = append(notices, state.Notice{Title: need.Title, Message: message, Body: need.Text, URL: need.URL, Page: state.ChangePage(need.Change), Needs: []string{need.Key}})
		}
	}
	for _, n := range notices {
		n.Body = plain.JSONLine(n.Body, needBytes)
		p.send(n)
	}
}

func (p update) markTold(need state.Need) {
	if slices.Contains(p.ToldOf, need.Key) {
		return
	}
	p.ToldOf = append(p.ToldOf, need.Key)
	if strings.HasPrefix(need.Key, keyUnknown) && need.Key != keyUnwatched {
		p.Branch.Alerted = true
		p.markTold(state.Need{Key: keyLate}) // a new head that is yet to be tested is then no news
	}
}

// forgetTold drops the keys whose matter is over, so that it is told again if it comes back.
func (p update) forgetTold(needs []state.Need) {
	lasting := []string{budgetKey(p.State)}
	if p.Red() && p.Incident != nil {
		lasting = append(lasting, fmt.Sprint(keyRed, p.Incident.Tries))
	} else if p.Red() {
		lasting = append(lasting, keyRed)
	}
	if !p.Branch.UnknownSince.IsZero() {
		lasting = append(lasting, keyUnknown)
	}
	for _, c := range p.OpenChanges() {
		lasting = append(lasting, changeKey(c))
	}
	for _, f := range p.Failing {
		lasting = append(lasting, skillKey(f))
	}
	p.ToldOf = slices.DeleteFunc(p.ToldOf, func(key string) bool {
		return !slices.ContainsFunc(needs, func(n state.Need) bool { return n.Key == key }) &&
			!slices.ContainsFunc(lasting, func(start string) bool { return strings.HasPrefix(key, start) })
	})
}

// AssumeTold marks, in a state that the first release saved, the needs of which that release sent word.
func AssumeTold(s *state.State) {
	for _, need := range Needs(s, s.LastCycle) {
		c := s.Change(need.Change)
		critical := strings.HasPrefix(need.Title, "Critical")
		if need.Key == "halt" || need.Key == keyPaused || need.Key == budgetKey(s) || critical || c != nil && c.Asking() {
			s.ToldOf = append(s.ToldOf, need.Key)
		}
	}
}

func nextDigestAt(s *state.State) time.Time {
	if s.DigestAt.IsZero() {
		return s.DigestAt
	}
	return s.DigestAt.Add(s.Policy.DigestEvery)
}

func (p update) sendDigest() {
	switch {
	case p.Policy.DigestEvery == 0:
		p.DigestAt = time.Time{}
	case p.DigestAt.IsZero():
		p.DigestAt = p.now
	case !p.now.Before(nextDigestAt(p.State)):
		waits := strings.Join(forYou(p.State, p.now), " ")
		p.send(state.Notice{Title: "Digest", DigestSince: p.DigestAt, Body: "For you: " + plain.JSONLine(cmp.Or(waits, "nothing."), DetailBytes)})
		p.DigestAt = p.now
	}
}
