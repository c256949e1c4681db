package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
)

func TestRICEAndItsDecay(t *testing.T) {
	assert.Equal(t, 42.667, RICE(state.Finding{Reach: 0.8, Impact: 2, Confidence: 0.8, Effort: 3}))
	assert.Equal(t, 200.0, RICE(state.Finding{Reach: 1, Impact: 1, Confidence: 1}), "effort counts as at least 0.5")
	const day = 24 * time.Hour
	for age, want := range map[time.Duration]float64{14*day - 1: 100, 14 * day: 95, 28 * day: 90, 1000 * day: 0} {
		assert.InDelta(t, want, effectiveRICE(newRig().State, state.Action{RICE: 100, QueuedAt: noon}, noon.Add(age)), 1e-9, age)
	}
}

func TestFingerprints(t *testing.T) {
	for _, c := range []struct {
		a, b fingerprint
		same bool
	}{
		{fingerprintOf("issue:1", "Old title"), fingerprintOf("issue:1", "Quite another"), true},
		{fingerprintOf("issue:1", "Same"), fingerprintOf("issue:2", "Same"), false},
		{fingerprintOf("issue:1", "Same"), fingerprintOf("", "Same"), false},
		{fingerprintOf("", "Fix the login page"), fingerprintOf("", "LOGIN page: fix the"), true},
		{fingerprintOf("", "a b c d"), fingerprintOf("", "a b c d e"), true},
		{fingerprintOf("", "a b c"), fingerprintOf("", "a b c d"), false},
		{fingerprintOf("", "修复登录"), fingerprintOf("", "修复注册"), false},
		{fingerprintOf("", "!!!"), fingerprintOf("", "???"), false},
		{fingerprintOf("", "!!!"), fingerprintOf("", "!!!"), true},
	} {
		assert.Equal(t, c.same, c.a.matches(c.b), c)
		assert.Equal(t, c.same, c.b.matches(c.a), c)
	}
}

func TestFingerprintsAgreeWithJaccardOnTheWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		var a, b []string
		shared, mine, theirs := 1+random.IntN(12), random.IntN(3), random.IntN(3)
		for i, word := range random.Perm(60)[:shared+mine+theirs] {
			if i < shared+mine {
				a = append(a, fmt.Sprint("w", word))
			}
			if i >= mine {
				b = append(b, fmt.Sprint("w", word))
			}
		}
		same := fingerprintOf("", strings.Join(a, " ")).matches(fingerprintOf("", strings.Join(b, " ")))
		require.Equal(t, 5*shared >= 4*(shared+mine+theirs), same, "%v %v", a, b)
	}
}

func TestEvidenceIsFoundForATitleThatWasClipped(t *testing.T) {
	r, report := newRig(), found(strings.Repeat("<a> and ", 40))
	report.Findings[0].Detail = "the proof"
	r.win(backlog, report)
	assert.Equal(t, "the proof", Evidence(state.SkillRun{Report: report}, r.Actions[0]))
}

func TestTheQueueKeepsTheBestTwenty(t *testing.T) {
	r, report := newRig(), found(numbered(30)...)
	for i := range report.Findings {
		report.Findings[i].Impact = float64(i + 1)
	}
	r.win(backlog, report)
	r.win(backlog, report)
	require.Len(t, r.Actions, 20)
	assert.Equal(t, 1100.0, r.Actions[19].RICE)
	assert.Equal(t, []int{20, 1}, []int{r.ActionCount, r.Quiet}, "what does not fit is no news")

	r.order("mine")
	assert.Len(t, r.Actions, 20)
	assert.Nil(t, r.Action("a20"), "the lowest made room")
}

func TestWhatAPersonAskedForIsNeverDroppedToMakeRoom(t *testing.T) {
	r := newRig()
	r.order("rejected")
	r.say("a1", false, "")
	for _, text := range numbered(20) {
		require.False(t, r.order(text).Refused)
	}
	id := r.work("a2")
	assert.True(t, r.order("one too many").Refused)
	assert.True(t, r.say("a1", true, "").Refused)
	r.win(backlog, found("Not asked for", "Nor this"))
	r.finish(id, state.Failed)
	assert.Equal(t, 20, count(r.Actions, func(a state.Action) bool { return a.Asked && a.Status == state.Pending }))
}

func TestAReplyDoesNotPassOffTheLastCyclesModelAsTodays(t *testing.T) {
	r := newRig()
	r.NoAuthor = "no model is configured"
	assert.Equal(t, "queued as a1; at the last cycle no change could be written: no model is configured", r.order("Add a flag").Text)
}

func TestTasks(t *testing.T) {
	r := newRig(atLevel(1))
	assert.Contains(t, r.order("Add a flag\nand document it").Text, "it will wait: level 1")
	assert.Contains(t, r.order(" Add a flag\nand document it\n").Text, "already queued as a1")
	assert.True(t, r.order(" \n").Refused)
	assert.True(t, r.order(strings.Repeat("x", taskBytes+1)).Refused)
	assert.False(t, r.order(strings.Repeat("x", taskBytes)).Refused)
	assert.Equal(t, "Add a flag", r.Actions[0].Title)
}

func TestWorkWhoseCauseHasGoneIsWithdrawnOrSuperseded(t *testing.T) {
	r := newRig()
	r.win(backlog, found("first job", "second task", "third chore"))
	id := r.work("a1")
	r.win(backlog, state.Report{Partial: true})
	r.win(health, state.Report{})
	assert.Equal(t, []string{"a2", "a3"}, r.ids(state.Pending), "only a whole report of the same skill clears")
	r.win(backlog, found("third chore"))
	assert.Equal(t, []string{"a2"}, r.ids(state.Withdrawn))
	assert.Equal(t, state.Superseded, r.Change(id).Orders.Stop)
	r.finish(id, state.Superseded)
	assert.EqualValues(t, 70, r.Domain(backlog).Confidence)
	r.win(backlog, found("first job"))
	assert.Equal(t, []string{"a4"}, r.ids(state.Pending), "it may come back")
}

func TestALongReportStillWithdrawsAndStillBars(t *testing.T) {
	r, titles := newRig(), numbered(100)
	r.win(backlog, found(titles...))
	r.say("a2", false, "")
	r.win(backlog, found(append(titles[3:], titles[1], titles[2])...))
	assert.Equal(t, []string{"a1"}, r.ids(state.Withdrawn))
	assert.Len(t, r.Barred, 1)
}

func TestAQuotaSkipsWhatHasHadItsAnswer(t *testing.T) {
	r, report := newRig(), found(numbered(5)...)
	report.Quota = 2
	r.win(backlog, report)
	r.win(backlog, report)
	assert.Equal(t, []string{"a1", "a2"}, r.ids(state.Pending))
	r.say("a1", false, "")
	r.win(backlog, report)
	assert.Equal(t, []string{"a2", "a3"}, r.ids(state.Pending))
}

func TestAFixSurvivesAChangeInWhichTestsFail(t *testing.T) {
	r := newRig()
	r.win(coverage, redTests("tests:1"))
	id := r.work("a1")
	r.win(coverage, redTests("tests:2"))
	assert.Empty(t, r.Change(id).Orders.Stop)
	assert.Empty(t, r.ids(state.Pending))
}

func TestAReportFromBeforeAMergeDoesNotRequeueIt(t *testing.T) {
	r := newRig()
	r.win(coverage, redTests("tests:1"))
	id := r.work("a1")
	r.begin()
	r.finish(id, state.Merged)
	r.apply(state.Event{Reported: &state.Reported{Domain: coverage, Skill: CheckTests, Report: redTests("tests:1")}})
	assert.Empty(t, r.ids(state.Pending))
}

func TestFinishedWorkStaysAwayUntilAskedForOrItsCauseReturns(t *testing.T) {
	endings := map[string]func(*rig){
		"dropped":   func(r *rig) { r.say("a1", false, "") },
		"rejected":  func(r *rig) { r.finish(r.work("a1"), state.Rejected) },
		"reverted":  func(r *rig) { r.finish(r.work("a1"), state.Reverted) },
		"abandoned": func(r *rig) { r.finish(r.work("a1"), state.Abandoned) },
		"failed twice": func(r *rig) {
			r.finish(r.work("a1"), state.Failed)
			r.finish(r.work("a1"), state.Failed)
		},
	}
	reworded := found("Please fix the login page")
	returns := map[string]func(*rig){
		"approved":  func(r *rig) { r.say("a1", true, "") },
		"recurring": func(r *rig) { r.win(backlog, state.Report{}) },
	}
	for ending, end := range endings {
		for way, back := range returns {
			r := newRig()
			r.win(backlog, found("Fix the login page"))
			end(r)
			r.win(health, state.Report{})
			r.win(backlog, reworded)
			require.Empty(t, r.ids(state.Pending), ending)
			back(r)
			r.win(backlog, reworded)
			assert.Len(t, r.ids(state.Pending), 1, "%s, %s", ending, way)
		}
	}
}

func TestOnlyAFreshLabelLiftsAnIssuesBar(t *testing.T) {
	r := newRig()
	issue := func(labelled bool) state.Report { return sourced(state.Origin{Source: "issue:1", Approved: labelled}) }
	r.win(backlog, issue(true))
	r.finish(r.work("a1"), state.Rejected)
	r.win(backlog, issue(true))
	r.win(backlog, state.Report{Standing: []string{"issue:1"}})
	r.win(backlog, issue(false))
	assert.Empty(t, r.ids(state.Pending))
	r.win(backlog, issue(true))
	assert.Len(t, r.ids(state.Pending), 1)
}

func TestTheLast500BarsAreKept(t *testing.T) {
	r := newRig()
	p := update{r.State, noon}
	for i := range 501 {
		p.bar(state.Action{Origin: state.Origin{Source: fmt.Sprint("issue:", i)}})
	}
	assert.False(t, p.barred("issue:0", false))
	assert.True(t, p.barred("issue:1", false))
}

func TestAnOldActionThatHasJustEndedCanStillBeNamed(t *testing.T) {
	r := newRig()
	r.order("the oldest")
	for i, text := range numbered(30) {
		r.now = r.now.Add(time.Minute)
		r.order(text)
		r.say(fmt.Sprint("a", i+2), false, "")
	}
	r.now = r.now.Add(time.Minute)
	r.say("a1", false, "")
	assert.False(t, r.say("a1", true, "").Refused)
}
