package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/diff"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
)

// openProposal is a proposal that, as made, merges by itself.
type openProposal struct {
	c   state.Change
	p   engine.Proposal
	cfg config.Config
	age time.Duration
}

func newOpenProposal() *openProposal {
	pushed := state.Version{Base: "base", Patch: "one.patch", Head: "head"}
	o := &openProposal{
		c: state.Change{
			ID: "c1", Stage: state.Following, Skill: engine.DevCycle, Work: pushed, Pushed: pushed,
			Proof: state.TestEvidence{Version: pushed}, PushedAt: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		},
		p:   engine.Proposal{Head: "head", BaseHead: "base", Checks: engine.ChecksGreen},
		cfg: config.Default(), age: 5 * time.Minute,
	}
	o.cfg.ProgressiveComplexity.CurrentLevel = 3
	return o
}

// look makes a move, and records it as a Change does.
func (o *openProposal) look() engine.Move {
	move := engine.NextMove(&o.c, o.p, o.cfg, o.c.PushedAt.Add(o.age))
	engine.Followed(&o.c, move, o.p.Queued)
	return move
}

func (o *openProposal) approve() {
	o.look()
	engine.ApplyOrders(&o.c, state.Orders{Answer: state.Answer{ID: o.c.Approval.ID, Approved: true}})
}

func TestTestsThatAnEarlierReleaseRanAreRunAgainBeforeAMerge(t *testing.T) {
	o := newOpenProposal()
	o.c.Proof.Tests = &state.Tests{Green: true}
	assert.Equal(t, engine.MoveRetest, o.look().Kind)
	o.c.Proof.Verdict = state.Green
	assert.Equal(t, engine.MoveMerge, o.look().Kind)
}

func TestNextMove(t *testing.T) {
	type o = openProposal
	const merge, retest, mend, answer = engine.MoveMerge, engine.MoveRetest, engine.MoveMendCI, engine.MoveAnswer
	big := func(o *o) { o.p.Reasons = []string{"It is big."} }
	inherited := func(o *o) { o.p.Checks, o.c.Proof.StillRed = engine.ChecksRed, true }
	queued := func(o *o) { o.p.Queued, o.c.MergeQueued = true, true }
	for name, want := range map[string]struct {
		given            func(*o)
		kind             engine.MoveKind // or a wait
		why              string
		asks, auto, keep bool
	}{
		"green":                     {given: func(*o) {}, kind: merge, auto: true},
		"no CI but ours":            {given: func(o *o) { o.p.Checks, o.age = engine.ChecksOurs, 0 }, kind: merge, auto: true},
		"green too soon":            {given: func(o *o) { o.age = time.Second }, why: "late ones"},
		"running past the deadline": {given: func(o *o) { o.p.Checks, o.age = engine.ChecksPending, time.Hour }, why: "approval", asks: true},
		"running":                   {given: func(o *o) { o.p.Checks = engine.ChecksPending }, why: "not finished", keep: true},
		"running, but required":     {given: func(o *o) { o.p.Checks, o.age = engine.ChecksRequired, time.Hour }, why: "not finished", keep: true},
		"running, in the queue":     {given: func(o *o) { queued(o); o.p.Checks, o.age = engine.ChecksPending, time.Hour }, why: "not finished", keep: true},
		"running, approved late":    {given: func(o *o) { o.p.Checks, o.age = engine.ChecksPending, time.Hour; o.approve() }, kind: merge},
		"running, approved early":   {given: func(o *o) { big(o); o.approve(); o.p.Checks = engine.ChecksPending; o.look(); o.age = time.Hour }, why: "approval", asks: true},
		"running again a day later": {given: func(o *o) { o.look(); o.p.Checks, o.age = engine.ChecksPending, 24*time.Hour }, why: "not finished", keep: true},
		"a green draft":             {given: func(o *o) { o.p.Draft = true }, kind: engine.MoveReady},
		"a draft that CI skips":     {given: func(o *o) { o.p.Draft, o.p.Checks = true, engine.ChecksUnknown }, kind: engine.MoveReady},
		"a draft that asks":         {given: func(o *o) { o.p.Draft = true; big(o) }, why: "approval", asks: true},
		"just made ready":           {given: func(o *o) { o.p.Draft = true; o.look(); o.p.Draft = false }, why: "late ones"},
		"ready for long enough":     {given: func(o *o) { o.p.Draft = true; o.look(); o.p.Draft = false; o.look(); o.age *= 2 }, kind: merge, auto: true},
		"no check yet":              {given: func(o *o) { o.p.Checks = engine.ChecksUnknown }, why: "not finished", keep: true},
		"no check ever":             {given: func(o *o) { o.p.Checks, o.age = engine.ChecksUnknown, time.Hour }, why: "approval", asks: true},
		"no check, approved early":  {given: func(o *o) { big(o); o.approve(); o.p.Checks, o.age = engine.ChecksUnknown, time.Hour }, kind: merge},
		"red":                       {given: func(o *o) { o.p.Checks = engine.ChecksRed }, kind: mend},
		"red as its base is":        {given: inherited, why: "as the default branch is"},
		"red as its base was":       {given: func(o *o) { inherited(o); o.p.BaseHead = "mended" }, kind: retest},
		"red after three rounds":    {given: func(o *o) { big(o); o.p.Checks, o.c.Rounds = engine.ChecksRed, 3 }, why: "red"},
		"red and scripted":          {given: func(o *o) { o.p.Checks, o.c.Scripted = engine.ChecksRed, true }, why: "red"},
		"red, approved, unmended":   {given: func(o *o) { o.c.TriedCI = o.p.Head; o.approve(); o.p.Checks = engine.ChecksRed }, why: "red"},
		"red after a mere thanks":   {given: func(o *o) { o.c.Unresolved, o.p.Checks = "No edit.", engine.ChecksRed }, kind: engine.MoveMendCI},
		"feedback":                  {given: func(o *o) { big(o); o.p.NewFeedback = true }, kind: answer},
		"feedback too late":         {given: func(o *o) { o.p.NewFeedback, o.c.Rounds = true, 3 }, why: "approval", asks: true},
		"changes requested":         {given: func(o *o) { o.p.Objector = "maya" }, why: "approval", asks: true},
		"a conflict":                {given: func(o *o) { big(o); o.p.Conflict = true }, kind: retest},
		"a conflict too late":       {given: func(o *o) { o.p.Conflict, o.c.Rounds = true, 3 }, why: "conflicts"},
		"behind":                    {given: func(o *o) { o.p.Behind = true }, kind: retest},
		"behind while it is asking": {given: func(o *o) { big(o); o.p.Behind = true }, why: "approval", asks: true},
		"behind too late":           {given: func(o *o) { o.p.Behind, o.c.Rounds = true, 3 }, why: "up to date"},
		"a moved base":              {given: func(o *o) { queued(o); o.p.BaseHead = "newer" }, kind: retest, keep: true},
		"taken over":                {given: func(o *o) { o.p.Head, o.p.Review, o.p.Checks = "theirs", "r1", engine.ChecksRed }, why: "theirs"},
		"a lowered level":           {given: func(o *o) { queued(o); o.cfg.ProgressiveComplexity.CurrentLevel = 2 }, why: "the level is 2"},
		"off the allowlist":         {given: func(o *o) { o.cfg.Safety.SkillAllowlist = []string{"other"} }, why: "skill_allowlist"},
		"a required review":         {given: func(o *o) { o.p.NeedsReview = true }, kind: merge},
		"handed over":               {given: queued, why: "the forge merges", keep: true},
		"handed, then a reason":     {given: func(o *o) { queued(o); big(o) }, why: "approval", asks: true},
		"thrown out of the queue":   {given: func(o *o) { o.c.MergeQueued = true; o.look() }, why: "approval", asks: true},
		"thrown out, approved":      {given: func(o *o) { o.c.MergeQueued = true; o.approve() }, kind: merge},
		"thrown out again":          {given: func(o *o) { o.c.MergeQueued = true; o.approve(); o.c.MergeQueued = true }, why: "approval", asks: true},
		"refused just now": {
			given: func(o *o) { o.c.Refusal = state.Refusal{Why: "unsigned", Until: o.c.PushedAt.Add(time.Hour)} }, why: "unsigned",
		},
		"approved":                 {given: func(o *o) { big(o); o.approve() }, kind: merge},
		"approved, another head":   {given: func(o *o) { big(o); o.approve(); o.p.Head, o.c.Pushed.Head = "next", "next" }, why: "approval", asks: true},
		"approved, a new reason":   {given: func(o *o) { big(o); o.approve(); o.p.Objector = "maya" }, why: "approval", asks: true},
		"approved, a reason fewer": {given: func(o *o) { big(o); o.p.Objector = "maya"; o.approve(); o.p.Objector = "" }, kind: merge},
		"reviewed":                 {given: func(o *o) { big(o); o.look(); o.p.Review = "r1" }, kind: merge},
		"reviewed, then dismissed": {given: func(o *o) { big(o); o.look(); o.p.Review = "r1"; o.look(); o.p.Review = "" }, why: "approval", asks: true},
		"reviewed, a new reason":   {given: func(o *o) { o.p.Review = "r1"; o.look(); big(o); o.look() }, why: "approval", asks: true},
		"and reviewed again":       {given: func(o *o) { o.p.Review = "r1"; o.look(); big(o); o.look(); o.p.Review = "r2" }, kind: merge},
	} {
		t.Run(name, func(t *testing.T) {
			proposal := newOpenProposal()
			want.given(proposal)
			move := proposal.look()
			if want.kind == "" {
				want.kind = engine.MoveWait
			}
			require.Equal(t, want.kind, move.Kind, move.Wait.Why)
			assert.Contains(t, move.Wait.Why, want.why)
			assert.Equal(t, want.asks, move.Approval.ID != "", "asks")
			assert.Equal(t, want.keep, move.Keep, "keep")
			if move.Kind == merge {
				assert.Equal(t, want.auto, move.Auto, "auto")
			}
		})
	}
}

func TestAMergeQuestionStandsForOneHeadAndItsReasons(t *testing.T) {
	o := newOpenProposal()
	o.p.Reasons = []string{"It is big."}
	ids := map[string]bool{o.look().Approval.ID: true, o.look().Approval.ID: true}
	require.Len(t, ids, 1)
	for _, change := range []func(){
		func() { o.p.Objector = "maya" },
		func() { o.p.Head, o.c.Stage = "next", state.Proposing; engine.Pushed(&o.c, "next", o.c.PushedAt) },
		func() { o.c.Rounds++ },
	} {
		change()
		id := o.look().Approval.ID
		assert.False(t, ids[id])
		ids[id] = true
	}
}

func TestALooserConfigAsksNothingAgain(t *testing.T) {
	o := newOpenProposal()
	o.cfg.Forge.Kind, o.cfg.Safety.EnableAutoMerge = config.ForgeGit, false
	look := func() engine.Move {
		o.p.Reasons = safety.Review(safety.Facts{Files: []diff.File{{Path: "big.txt", Added: 900}}}, o.cfg)
		return o.look()
	}
	first := look()
	require.Len(t, first.Reasons, 3)
	for _, loosen := range []func(){
		func() { o.cfg.Safety.EnableAutoMerge = true }, func() { o.cfg.Forge.AllowDirectPush = true }, func() { o.cfg.Safety.MaxLinesPerPR = 600 },
	} {
		loosen()
		assert.Equal(t, first.Approval.ID, look().Approval.ID)
	}
	assert.NotContains(t, o.c.Approval.Summary, "Auto-merge is off")

	o.approve()
	o.cfg.Safety.MaxLinesPerPR = 700
	assert.Equal(t, engine.MoveMerge, look().Kind)
}

func TestAYesDoesNotCoverAReasonThatHadGoneWhenItWasGiven(t *testing.T) {
	o := newOpenProposal()
	o.p.Reasons, o.p.Objector = []string{"It is big."}, "maya"
	answered := o.look().Approval.ID
	o.p.Objector = ""
	o.approve()
	o.p.Objector = "maya"
	assert.NotContains(t, []string{"", answered}, o.look().Approval.ID)
}

func TestAReasonThatComesBackIsANewQuestion(t *testing.T) {
	o := newOpenProposal()
	o.p.Reasons, o.p.Objector = []string{"It is big."}, "maya"
	o.look()
	o.p.Objector = ""
	shown := o.look().Approval
	require.NotContains(t, shown.Summary, "maya")

	o.p.Objector = "maya"
	again := o.look().Approval.ID
	assert.NotContains(t, []string{"", shown.ID}, again)
	assert.Equal(t, again, o.look().Approval.ID)
}

func TestAYesDoesNotCoverAReasonThatTakesThePlaceOfTheApprovedOne(t *testing.T) {
	o := newOpenProposal()
	o.p.Reasons, o.p.Objector = []string{"It is big."}, "maya"
	answered := o.look().Approval.ID
	o.p.Reasons = nil
	o.approve()
	o.p.Reasons, o.p.Objector = []string{"It is big."}, ""
	assert.NotContains(t, []string{"", answered}, o.look().Approval.ID)
}
