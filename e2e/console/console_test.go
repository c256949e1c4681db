package console_test

import (
	"flag"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
)

var update = flag.Bool("update", false, "write docs/images/console.png again")

func TestAMaintainersDayInChromium(t *testing.T) {
	chromium(t)
	t.Parallel()
	for _, d := range []device{desktop, phone} {
		t.Run(d.name, func(t *testing.T) {
			t.Parallel()
			s, b := newScene(t), newTab(t, d)
			fix := s.asking(0, 0)
			signIn(s, b)
			reviseAndApprove(s, b, fix)
			haltAndResume(s, b)
			rejectATask(s, b)
			for _, page := range []string{"Overview", "Flaky tests", "History"} {
				b.follow(page)
				b.inspect(page)
			}
			s.Ooda("console", "--revoke", "on-call")
			b.comesToShow("paste it here")
		})
	}
}

func signIn(s *scene, b *tab) {
	b.open(s.Status().Console.URL)
	assert.NotContains(b.t, b.text(), "shop")
	b.inspect("sign-in")
	if b.scripts {
		b.open(s.link("on-call"))
	} else {
		b.fill("Run ooda console", s.link("on-call"))
		b.follow("Sign in")
	}
	assert.NotContains(b.t, b.ask(`location.href`), "token")
	b.shows("The default branch is red", "Add the cart's amounts again", "Signed in as on-call")
	b.inspect("red")
	b.follow("See the incident")
	assert.Contains(b.t, b.ask(`document.querySelector(".commits .culprit.failed").innerText`), "Tidy the cart")
	assert.Contains(b.t, b.ask(`document.querySelector(".commits .culprit + .passed").innerText`), "Describe shipping")
	b.inspect("incident")
	b.follow("Overview")
}

func reviseAndApprove(s *scene, b *tab, fix state.TrackedChange) {
	b.follow("Review")
	b.shows("came out too cheap", "+total() { echo $(($1 + $2)); }", "2 passed, 0 failed", "model calls", "I will read the cart", fix.Reasons[0])
	assert.Contains(b.t, b.ask(`document.querySelector("footer a").href`), "/workflows/ooda%2Fshop%2Fchange%2F"+fix.ID)
	b.inspect("change")
	if *update && b.scripts {
		b.save(filepath.Join(e2etest.Root(), "docs", "images", "console.png"), false)
	}

	b.click("Revise…")
	b.fill("What should its author change", feedback)
	b.inspect("revise")
	b.follow("Send it back")
	s.asking(0, 1)
	b.comesToShow("Approve and merge")
	b.shows("+"+comment, feedback)

	if b.scripts { // someone else's answer must not put another diff under this reader's button
		s.Ooda("revise", fix.ID, "Look once more.")
		b.comesToShow("has moved on")
		assert.Equal(b.t, "true", b.ask(`String(document.querySelector("[value=approve]").disabled)`))
		s.asking(0, 2)
		b.follow("Show it as it is now")
	}
	b.follow("Approve and merge")
	assert.Equal(b.t, state.Merged, s.ended(0).Outcome)
	b.comesToShow("merged as")
	b.shows("on-call approved")
	assert.Contains(b.t, s.Read("cart.sh"), comment+"\n"+e2etest.Sound)
	assert.Contains(b.t, s.Git("log", "-1", "--format=%B"), "on-call")
	b.reload() // so that it does not reload by itself
}

func haltAndResume(s *scene, b *tab) {
	b.follow("Halt")
	b.shows("halted in the console by on-call")
	assert.True(b.t, s.Status().Halted)
	_, serving := s.Home().Serving()
	assert.True(b.t, serving, "`ooda halt` would still find the worker")
	b.inspect("halted")
	b.follow("Resume")
	assert.False(b.t, s.Status().Halted)
}

func rejectATask(s *scene, b *tab) {
	b.follow("Add a task")
	b.fill("What should be done", "Add a banner "+markup)
	b.inspect("task")
	b.follow("Queue it")
	b.shows("Queued as", markup)
	s.Set("safety.min_cycle_interval_minutes", "0")
	s.Await("the task is taken up", func(now *state.State) bool { return len(now.Changes) > 1 })
	s.Set("safety.min_cycle_interval_minutes", "600")
	s.asking(1, 0)
	s.Await("the cycles rest", func(now *state.State) bool { return now.Policy.Interval > 0 && now.Running == nil })

	b.reload()
	b.follow("Review")
	b.shows("Add "+markup, "+"+markup)
	b.click("Reject…")
	b.fill("Why?", "We need no banner.")
	b.inspect("reject")
	b.follow("Reject")
	rejected := s.ended(1)
	assert.Equal(b.t, state.Rejected, rejected.Outcome)
	assert.Contains(b.t, rejected.Reason, "We need no banner.")
	b.comesToShow("on-call rejected")
	assert.NoFileExists(b.t, s.Path("banner.html"))
	b.reload()
}
