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
	for _, a := range p.Alerts {
		if awaitsRescan(p.State, a) {
			lasting = append(lasting, alertKey(a))
		}
	}
	for _, f := range p.Failing {
		lasting = append(lasting, skillKey(f))
	}
	p.ToldOf = slices.DeleteFunc(p.ToldOf, func(key string) bool {
		return !slices.ContainsFunc(needs, func(n state.Need) bool { return n.Key == key }) &&
			!slices.ContainsFunc(lasting, func(start string) bool { return strings.HasPrefix(key, start) })
	})
}

// AssumeTold marks, in a state that the first release saved, the needs for which that release sent a message.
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
