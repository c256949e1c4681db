package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
)

func (r *rig) forYou() string { return strings.Join(StatusOf(r.State, r.now).ForYou, "\n") }

// sleep lets time pass, with the Project waking only when it has asked to.
func (r *rig) sleep(span time.Duration) {
	end := r.now.Add(span)
	for at := NextMessageAt(r.State, r.now); !at.IsZero() && at.Before(end); at = NextMessageAt(r.State, r.now) {
		r.now = at
		r.apply(state.Event{})
	}
	r.now = end
}

// told counts the messages that hold a text.
func (r *rig) told(part string) (n int) {
	for _, notice := range r.Outbox {
		if strings.Contains(notice.Title+" "+notice.Body, part) {
			n++
		}
	}
	return n
}

func (r *rig) fixWith(outcome state.Outcome) { r.finish(r.work(r.ids(state.Pending)[0]), outcome) }

func TestWhateverNeedsAPersonNamesTheNextStepAndIsToldOnce(t *testing.T) {
	red := func(r *rig) { r.test("one", state.Red) }
	waits := func(wait state.Wait) func(*rig) {
		return func(r *rig) {
			r.test("one", state.Green)
			r.order("a job")
			id := r.work("a1")
			for range 22 { // each try reports that it works, and then that it waits
				r.move(id, func(c *state.Change) { c.Wait = state.Wait{} })
				r.move(id, func(c *state.Change) { c.Wait = wait })
				r.sleep(10 * time.Minute)
			}
		}
	}
	for name, c := range map[string]struct {
		happen func(*rig)
		step   string
	}{
		"red at level 1": {func(r *rig) { r.configure(atLevel(1)); red(r) }, "ooda level 3"},
		"red with no model": {func(r *rig) {
			r.apply(state.Event{Began: true})
			r.apply(state.Event{Oriented: &state.Oriented{Head: "one", NoAuthor: "llm.model is not set"}})
			r.apply(state.Event{Reported: &state.Reported{Domain: coverage, Skill: CheckTests, Report: judged("one", state.Red)}})
			r.end(state.Decision{Result: state.Succeeded})
		}, "llm.model"},
		"red after a rejection":         {func(r *rig) { red(r); r.fixWith(state.Rejected) }, "push a fix, or run `ooda approve a1`"},
		"red after two failed fixes":    {func(r *rig) { red(r); r.fixWith(state.Failed); r.fixWith(state.Failed) }, "push a fix, or run `ooda approve a1`"},
		"red, and no cycle takes it up": {red, "`ooda approve a1` puts it first"},
		"no tests run at level 0": {func(r *rig) {
			r.configure(atLevel(0))
			r.head = "one"
			r.win(health, state.Report{})
		}, "level 0 leaves it out"},
		"no test command": {func(r *rig) {
			o := UsableDomains(r.cfg, func(skill string) string { return map[string]string{CheckTests: "set test_command"}[skill] })
			o.Head = "one"
			for range 3 {
				r.apply(state.Event{Began: true})
				r.apply(state.Event{Oriented: new(Orient(r.State, r.cfg, o))})
				r.end(state.Decision{Result: state.Idle})
			}
		}, "set test_command"},
		"the watched branch is gone": {func(r *rig) {
			r.test("one", state.Green)
			for range 3 {
				r.apply(state.Event{Began: true})
				r.apply(state.Event{Oriented: &state.Oriented{Unreadable: state.Unreadable{Why: "set default_branch"}}})
				r.end(state.Decision{Result: state.Idle})
			}
		}, "set default_branch"},
		"a failed setup":  {func(r *rig) { r.test("one", state.Unknown); r.test("two", state.Unknown) }, "`ooda recheck`"},
		"a broken config": {func(r *rig) { r.apply(state.Event{Folder: &state.FolderStatus{Problem: "config.json: line 3"}}) }, "config.json: line 3"},
		"no credit":       {waits(state.Wait{For: state.ForPerson, Why: "add credit"}), "add credit"},
		"a rate limit":    {waits(state.Wait{For: state.ForRemote, Why: "the model limits how fast we may ask"}), "limits how fast"},
		"a skill that keeps failing": {func(r *rig) {
			r.test("one", state.Green)
			for range 6 {
				r.begin()
				r.end(state.Decision{Result: state.Errored, Runs: []state.Run{{Skill: "audit", Domain: backlog, Result: state.Errored, Summary: "exit 127"}}})
				r.win(health, state.Report{})
			}
		}, "exit 127"},
		"a skill's warning": {func(r *rig) {
			r.test("one", state.Green)
			for range 3 {
				r.win(health, state.Report{Alerts: []state.Alert{{Severity: state.Warning, Type: "expiry", Detail: "the certificate expires"}}})
			}
		}, "the certificate expires"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(everyMinute)
			c.happen(r)
			r.sleep(5 * time.Hour)
			r.apply(state.Event{})
			assert.Contains(t, r.forYou(), c.step)
			assert.Equal(t, 1, r.told(c.step), "%+v", r.Outbox)
		})
	}
}

func TestGreenAndAliveIsSilent(t *testing.T) {
	r := newRig()
	for i := range 100 {
		r.test(fmt.Sprint("commit", i/10), state.Green)
		r.sleep(time.Hour)
	}
	assert.Empty(t, r.forYou())
	assert.Empty(t, r.Outbox)
}

func TestAnOutageGetsAnHourToPass(t *testing.T) {
	r := newRig(everyMinute)
	r.test("one", state.Green)
	r.head = "two"
	r.begin()
	r.end(state.Decision{Result: state.Skipped, Runs: []state.Run{{Skill: CheckTests, Result: state.Skipped, Summary: "no network", Outage: true}}})
	r.sleep(55 * time.Minute)
	assert.Empty(t, r.Outbox)
	r.sleep(10 * time.Minute)
	assert.Equal(t, 1, r.told("no network"))
	r.test("two", state.Green)
	assert.Equal(t, []string{"Tests could not be judged", "Recovered: the tests are green"}, r.notices())
}

func TestALostMessageStaysInSightAndIsSentAgain(t *testing.T) {
	r := newRig()
	r.test("one", state.Green)
	r.apply(state.Event{Folder: &state.FolderStatus{Halted: true}})
	r.sleep(deliveryPatience)
	assert.Contains(t, r.forYou(), `"Halted" has not been delivered yet`)
	for len(r.Outbox) > 0 {
		r.apply(state.Event{Delivered: &state.Delivery{Key: r.Outbox[0].Key, Failure: "HTTP 404"}})
	}
	assert.Contains(t, r.forYou(), `"Halted" was not delivered: HTTP 404`)
	r.apply(state.Event{Woken: true})
	require.Equal(t, []string{"Halted"}, r.notices())
	r.apply(state.Event{Delivered: &state.Delivery{Key: r.Outbox[0].Key}})
	r.apply(state.Event{Folder: &state.FolderStatus{}})
	assert.Equal(t, []string{"Resumed"}, r.notices())
	assert.Empty(t, r.forYou())
}

// deliver empties the outbox, with a failure or without, and returns the titles that went through it.
func (r *rig) deliver(failure string) (titles []string) {
	for len(r.Outbox) > 0 {
		titles = append(titles, r.Outbox[0].Title)
		r.apply(state.Event{Delivered: &state.Delivery{Key: r.Outbox[0].Key, Failure: failure}})
	}
	return titles
}

func TestWhatStillStandsIsToldOnceMessagesGetThroughAgain(t *testing.T) {
	r, ids := rigWithChanges(2, everyMinute)
	r.deliver("")
	for _, id := range ids {
		r.move(id, func(c *state.Change) { c.Approval.ID = "ask-" + id })
	}
	r.test("one", state.Red)
	r.deliver("HTTP 404")
	r.say("ask-"+ids[0], true, "")

	r.apply(state.Event{Folder: &state.FolderStatus{Halted: true}})
	assert.Equal(t, []string{"Halted", undeliveredTitle, "Tests are red", "Approval needed: " + r.Change(ids[1]).Title()}, r.deliver(""))
	assert.NotContains(t, r.forYou(), "not delivered")
}

func TestMoreNeedsThanTheOutboxHoldsAreAllToldAfterAnOutage(t *testing.T) {
	r, ids := rigWithChanges(maxOpenChanges, func(cfg *config.Config) { cfg.Safety.MaxOpenPRs = maxOpenChanges })
	for _, id := range ids {
		r.move(id, func(c *state.Change) { c.Approval = Ask(id, state.ApproveMerge, "head", strings.Repeat("why ", 100)) })
	}
	require.NotNil(t, r.Undelivered, "some were dropped")
	titles := r.deliver("")
	for _, id := range ids {
		assert.Contains(t, titles, "Approval needed: "+r.Change(id).Title())
	}
	assert.Nil(t, r.Undelivered)
}

func TestADigestIsSentEachWeek(t *testing.T) {
	r := newRig(func(cfg *config.Config) { cfg.Notifications.Digest = config.DigestWeekly })
	r.test("one", state.Green)
	r.sleep(15 * 24 * time.Hour)
	require.Equal(t, []string{"Digest", "Digest"}, r.notices())
	assert.Equal(t, r.Outbox[0].At, r.Outbox[1].DigestSince)
}

func TestEachOfTwoAnswersAtOnceHasItsOwnReply(t *testing.T) {
	r, ids := rigWithChanges(1)
	r.move(ids[0], func(c *state.Change) { c.Approval.ID = "q" })
	r.apply(state.Event{Answer: &state.Answer{ID: "q", Approved: true, Request: "first"}})
	r.apply(state.Event{Answer: &state.Answer{ID: "q", Request: "second"}})
	refused := map[string]bool{}
	for _, note := range r.Notes {
		refused[note.Request] = note.Refused
	}
	assert.Equal(t, map[string]bool{"first": false, "second": true}, refused)
}

func TestAClockThatWasOnceAheadDelaysNothingAndLowersNoSpend(t *testing.T) {
	r, ids := rigWithChanges(1)
	today := r.now
	for _, now := range []time.Time{today, today.AddDate(1, 0, 0)} {
		r.now = now
		r.askTurn(ids[0], dollar, 0)
		r.spend(ids[0], dollar)
		r.win(health, state.Report{})
	}
	r.now = today.Add(time.Hour)
	r.apply(state.Event{})
	assert.LessOrEqual(t, r.NextCycleAt(r.now).Sub(r.now), r.Policy.Interval)
	assert.Equal(t, 2*dollar, r.Ledger.Spent(r.now))
}

func TestAFixThatLeavesTheBranchRedGetsNoCredit(t *testing.T) {
	r := newRig(everyMinute)
	r.test("one", state.Red)
	r.fixWith(state.Merged)
	require.NotEmpty(t, r.Incident.Remedy)
	r.test("two", state.Red)
	r.test("three", state.Green)
	assert.Equal(t, 1, r.told("Mended by a commit up to three"), "%+v", r.Outbox)
}

func TestAServiceThatIsDownTakesOneMessage(t *testing.T) {
	r := newRig()
	warning := state.Alert{Severity: state.Warning, Type: "failing", Detail: "/cart answers 500"}
	r.win(health, state.Report{Alerts: []state.Alert{warning, {Severity: state.Critical, Type: "down", Detail: "all are down: /cart answers 500"}}})
	assert.Equal(t, []string{"Critical alert in " + health}, r.deliver(""))
	r.win(health, state.Report{Alerts: []state.Alert{warning}})
	assert.Contains(t, r.deliver(""), "Warning in "+health)
}

func TestTheJournalKeepsAlertsAndHalts(t *testing.T) {
	r := newRig(everyMinute)
	for _, report := range []state.Report{alerting(state.Critical, "shop"), alerting(state.Critical, "shop"), {}} {
		r.win(health, report)
	}
	r.apply(state.Event{Halt: new("lunch")})
	r.apply(state.Event{Written: true})
	r.removeHaltFile()
	alerts, halts := r.journal("alert"), r.journal("halt")
	require.Len(t, alerts, 2)
	require.Len(t, halts, 2)
	assert.Equal(t, []bool{false, true}, []bool{alerts[0].Alert.Cleared, alerts[1].Alert.Cleared})
	assert.Equal(t, []*state.HaltChange{{Reason: "lunch"}, {Lifted: true}}, []*state.HaltChange{halts[0].Halt, halts[1].Halt})
}

func TestWarningsOfOneTypeAreAllInTheirMessage(t *testing.T) {
	r := newRig()
	report := state.Report{Alerts: []state.Alert{
		{Severity: state.Warning, Type: "disk", Detail: "/var is full"}, {Severity: state.Warning, Type: "disk", Detail: "/srv is full"},
	}}
	r.win(health, report)
	r.win(health, report)
	assert.Equal(t, []int{1, 1}, []int{r.told("/var"), r.told("/srv")})
}

func TestALostAlarmIsTriedAgainUnasked(t *testing.T) {
	r := newRig()
	r.configure(atLevel(1))
	r.test("one", state.Red)
	r.deliver("no answer")
	tries := 0
	for range 30 * 24 * 4 {
		r.sleep(firstRedelivery)
		r.apply(state.Event{})
		tries += len(r.deliver("no answer"))
	}
	assert.InDelta(t, 14, tries, 2, "ever more slowly, and not for ever")

	r = newRig()
	r.configure(atLevel(1))
	r.test("one", state.Red)
	r.deliver("no answer")
	r.sleep(firstRedelivery + time.Second)
	assert.Contains(t, r.deliver(""), "Tests are red")
	assert.NotContains(t, r.forYou(), "not delivered")
}

func TestAFixThatAPersonForestalledRaisesNoAlarmBeforeTheNextTests(t *testing.T) {
	r := newRig()
	r.test("one", state.Red)
	r.sleep(time.Minute)
	r.fixWith(state.Superseded)
	r.sleep(time.Minute)
	assert.Zero(t, r.told("still red"))
	r.sleep(2 * time.Hour)
	assert.Equal(t, 1, r.told("still red"))
}

func TestOnlyLastingSlownessIsTold(t *testing.T) {
	slow := state.Report{Alerts: []state.Alert{{Severity: state.Warning, Type: state.AlertSlow, Subject: "shop", Detail: "shop is slow"}}}
	r := newRig()
	r.test("one", state.Green)
	for _, report := range []state.Report{slow, {}, slow, slow} {
		r.win(health, report)
		assert.Zero(t, r.told("slow"))
		r.sleep(25 * time.Minute)
	}
	r.win(health, slow)
	r.sleep(25 * time.Minute)
	assert.Equal(t, 1, r.told("slow"))
}

func TestAWaitForAReviewIsListedAndNotToldTwice(t *testing.T) {
	r := newRig()
	r.test("one", state.Green)
	r.order("a job")
	id := r.work("a1")
	r.move(id, func(c *state.Change) { c.Stage, c.PushedAt, c.MergeQueued = state.Following, r.now, true })
	r.sleep(2 * time.Hour)
	assert.Equal(t, 1, r.told("a job"))
	assert.Contains(t, r.forYou(), id)
}

func TestALateAnswerMakesNoChangeStuck(t *testing.T) {
	for name, answer := range map[string]func(r *rig, id string){
		"approved": func(r *rig, _ string) { r.say("ask", true, "") },
		"rejected": func(r *rig, id string) { r.say(id, false, "") },
	} {
		r := newRig()
		r.test("one", state.Green)
		r.order("a job")
		id := r.work("a1")
		r.move(id, func(c *state.Change) { c.Approval.ID, c.Wait = "ask", state.Wait{For: state.ForPerson} })
		r.sleep(3 * time.Hour)
		answer(r, id)
		assert.Zero(t, r.told("stuck"), name)
		r.sleep(2 * time.Hour)
		assert.Equal(t, 1, r.told("stuck"), "%s, and it does not go on", name)
	}
}
