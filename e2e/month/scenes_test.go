package month_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/workflows"
)

const redTitle = "Tests are red"

// A scene is something that befalls a project. It starts and ends with all well.
type scene struct {
	name   string
	play   func(*world)
	silent bool // it is worth no message
}

var (
	breakage    = scene{name: "a breakage", play: (*world).breakage}
	clumsyFix   = scene{name: "a fix at the second try", play: (*world).clumsyFix}
	hang        = scene{name: "a hang", play: (*world).hang}
	flakyTest   = scene{name: "a flaky test", play: (*world).flakyTest, silent: true}
	fixByHand   = scene{name: "a fix made by hand first", play: (*world).fixByHand}
	rejection   = scene{name: "a rejection", play: (*world).rejection}
	outage      = scene{name: "an outage", play: (*world).outage}
	serviceDown = scene{name: "the service goes down", play: (*world).serviceOutage}
	fullBacklog = scene{name: "a full backlog", play: (*world).fullBacklog}
)

func (w *world) breakCart() { w.breakWith("Simplify the total", e2etest.Broken) }

func (w *world) breakWith(subject, cart string) {
	commit := w.push(subject, gittest.Files{w.cart: cart})
	w.reds = append(w.reds, red{commit, w.now(), w.scene})
}

func (w *world) mendCart() {
	w.push("Put the total right", gittest.Files{w.cart: "total() { echo $(($1 + $2)); } # by hand\n"})
}

func openFix(s *state.State) *state.TrackedChange {
	open := s.OpenChanges()
	if at := slices.IndexFunc(open, func(c *state.TrackedChange) bool { return c.Action.MendsTests }); at >= 0 {
		return open[at]
	}
	return nil
}

// proposedFix waits until a fix waits for a person.
func (w *world) proposedFix() *state.TrackedChange {
	return openFix(w.until("a fix is proposed", func(s *state.State) bool {
		fix := openFix(s)
		return fix != nil && fix.Stage == state.Following && (fix.Approval.ID != "" || fix.MergeQueued)
	}))
}

// landFix has a maintainer approve the fix, if it asks for that.
func (w *world) landFix() {
	merged := w.state().Totals.Merged
	w.until("the fix is merged", func(s *state.State) bool {
		if fix := openFix(s); fix != nil {
			w.approve(fix)
		}
		return s.Totals.Merged > merged && w.cartIsSound()
	})
}

func (w *world) approve(c *state.TrackedChange) {
	switch {
	case w.hub != nil && c.MergeQueued && w.hub.Pull(c.Number).State == githubtest.Open:
		w.hub.Review(c.Number, githubtest.Maintainer, githubtest.Approve, "")
	case c.Approval.ID != "":
		w.env.SignalWorkflow(workflows.SignalApprove, c.Approval.ID)
	}
}

func confidence(s *state.State) int { return int(s.Domain("test_coverage").Confidence) }

func (w *world) breakage() {
	w.pushNotes()
	w.breakCart()
	w.landFix()
}

func (w *world) clumsyFix() {
	w.clumsy.Store(true)
	defer w.clumsy.Store(false)
	w.breakage()
}

// hang is real, so the real limit is short. On the simulated clock each run takes the whole default limit.
func (w *world) hang() {
	limit, usual := config.Default().TestTimeout.Duration(), w.suite.perRun
	w.repo.Set("test_timeout_seconds", "3")
	w.suite.perRun, w.suite.hanging = limit, true
	w.pushNotes()
	w.pass(time.Hour)
	w.breakWith("Wait for the prices", "total() { sleep 600; }\n")
	w.pushNotes()
	w.landFix()
	w.suite.perRun, w.suite.hanging = usual, false
	w.repo.Set("test_timeout_seconds", fmt.Sprint(limit.Seconds()))
}

// flakyTest makes the first run on each commit fail, in the test that the other scenes do not break.
func (w *world) flakyTest() {
	began := w.now()
	w.push("Cache the total", gittest.Files{w.cart: strings.Replace(e2etest.Flaky, "* $2", "* ($2 == 0)", 1)})
	for range 2 {
		w.pass(90 * time.Minute)
		w.pushNotes()
	}
	assert.True(w.t, slices.ContainsFunc(w.state().Flaky, func(f state.Flake) bool { return f.Name == "zero" }), "the test is listed as flaky")
	for _, a := range w.state().Actions {
		assert.False(w.t, a.MendsTests && a.QueuedAt.After(began), "%s is queued", a.Title)
	}
	w.push("Drop the cache", gittest.Files{w.cart: e2etest.Sound})
}

func (w *world) fixByHand() {
	before := confidence(w.state())
	w.breakCart()
	id := openFix(w.until("a fix is under way", func(s *state.State) bool { return openFix(s) != nil })).ID
	w.mendCart()
	s := w.until("the fix has ended", func(s *state.State) bool { return !s.Change(id).Open() })
	assert.Equal(w.t, state.Superseded, s.Change(id).Outcome)
	assert.Equal(w.t, before, confidence(s))
}

func (w *world) rejection() {
	before := confidence(w.state())
	w.breakCart()
	if fix := w.proposedFix(); w.hub != nil {
		w.hub.Close(fix.Number, githubtest.Maintainer)
	} else {
		w.env.SignalWorkflow(workflows.SignalReject, fix.Approval.ID)
	}
	calls := len(w.model.Requests())
	w.pass(time.Hour)
	w.pushNotes() // a new head with the same failure
	w.pass(2 * time.Hour)
	assert.Len(w.t, w.model.Requests(), calls, "a rejected fix is not made again")
	assert.Equal(w.t, before-20, confidence(w.state()))
	w.mendCart()
}

// outage cuts off the forge, the model and the chat, just as the tests break.
func (w *world) outage() {
	w.offline.Store(true)
	w.breakCart()
	w.pass(3 * time.Hour)
	s := w.state()
	assert.Zero(w.t, s.Failures, "an outage is no skill error")
	for _, alert := range s.Alerts {
		assert.True(w.t, alert.Type == state.AlertTestsRed || incidental(alert), "an outage is no alert: %v", alert)
	}
	w.offline.Store(false)
	w.reds[len(w.reds)-1].since = w.now()
	w.landFix()
}

// incidental is an alert that comes of a busy machine or an earlier scene.
func incidental(alert state.ActiveAlert) bool {
	return alert.Type == state.AlertSlow || alert.Severity == state.Info
}

func (w *world) serviceOutage() {
	w.serviceDown.Store(true)
	w.until("the alert is critical", (*state.State).Critical)
	w.pass(3 * time.Hour)
	w.serviceDown.Store(false)
}

// fullBacklog opens more issues than the queue takes, asks for some, and breaks
// the tests while they are worked on.
func (w *world) fullBacklog() {
	const opened, asked, places = 30, 8, 10
	before := w.state().Totals
	for i := range opened {
		issue := githubtest.Issue{Author: githubtest.Maintainer, Title: fmt.Sprintf("Document topic %d", i), Body: "It has no page."}
		if i < asked {
			issue.Labels = []string{"ooda"}
		}
		w.hub.OpenIssue(issue)
	}
	s := w.until("work on the backlog has begun", func(s *state.State) bool { return len(s.OpenChanges()) > 0 })
	require.GreaterOrEqual(w.t, len(s.ForScoring().Actions), places, "the backlog has all the places that it can take")
	w.reviewUntil("half the pages are proposed", func(now state.Totals) bool { return now.Proposed >= before.Proposed+asked/2 })
	w.breakCart()
	w.reviewUntil("the pages and the fix are merged", func(now state.Totals) bool { return now.Merged > before.Merged+asked })
}

// reviewUntil has a maintainer approve each change an hour after its push.
func (w *world) reviewUntil(what string, holds func(state.Totals) bool) {
	w.until(what, func(s *state.State) bool {
		for _, c := range s.OpenChanges() {
			if w.now().Sub(c.PushedAt) > time.Hour {
				w.approve(c)
			}
		}
		return holds(s.Totals)
	})
}

// perform plays a scene to its end, and checks what was said in it.
func (w *world) perform(s scene) {
	before, reds := len(w.heard()), len(w.reds)+w.releases
	w.scene = s.name
	s.play(w)
	w.pass(tick)
	w.until("all is well after "+s.name, func(s *state.State) bool {
		return len(s.OpenChanges())+len(s.Outbox) == 0 && !slices.ContainsFunc(s.Alerts, func(a state.ActiveAlert) bool { return !incidental(a) })
	})
	var titles []string
	alarms := 0
	for _, m := range w.heard()[before:] {
		assert.NotContains(w.t, titles, m.title, "a repeated message in %s:\n%s", s.name, m.text)
		titles = append(titles, m.title)
		if strings.HasPrefix(m.title, redTitle) {
			alarms++
			assert.NotContains(w.t, titles, "Culprit found", "messages come in order in %s", s.name)
		}
	}
	w.t.Logf("day %.1f, %s: %q", w.now().Sub(opening).Hours()/24, s.name, titles)
	assert.Equal(w.t, len(w.reds)+w.releases-reds, alarms, "one message for each breakage in %s", s.name)
	assert.Equal(w.t, s.silent, len(titles) == 0, "messages in %s", s.name)
}
