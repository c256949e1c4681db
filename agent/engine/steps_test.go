package engine_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
)

func TestApplyOrders(t *testing.T) {
	asking := func(stage state.Stage, kind state.ApprovalKind) state.Change {
		return state.Change{Stage: stage, Approval: state.Approval{ID: "q", Kind: kind}}
	}
	yes, no := state.Orders{Answer: state.Answer{ID: "q", Approved: true}}, state.Orders{Answer: state.Answer{ID: "q"}}
	stop := state.Orders{Stop: state.Superseded}
	redeploy := asking(state.Deploying, state.ApproveDeploy)
	redeploy.Deploy.Attempt = 1
	for name, c := range map[string]struct {
		change  state.Change
		orders  state.Orders
		stage   state.Stage
		outcome state.Outcome
		allowed bool
	}{
		"yes to a push":          {asking(state.Proposing, state.ApprovePush), yes, state.Proposing, "", true},
		"yes to another":         {asking(state.Proposing, state.ApprovePush), state.Orders{Answer: state.Answer{ID: "old", Approved: true}}, state.Proposing, "", false},
		"no to a merge":          {asking(state.Following, state.ApproveMerge), no, state.Closing, state.Rejected, false},
		"no to a tool":           {asking(state.Writing, state.ApproveTool), no, state.Writing, "", false},
		"no to more money":       {asking(state.Writing, state.ApproveBudget), no, state.Closing, state.Abandoned, false},
		"no to a deploy":         {asking(state.Deploying, state.ApproveDeploy), no, state.Verifying, "", false},
		"no to a second deploy":  {redeploy, no, state.Done, "", false},
		"stop":                   {state.Change{Stage: state.Writing}, stop, state.Closing, state.Superseded, false},
		"stop during a push":     {state.Change{Stage: state.Proposing}, stop, state.Proposing, "", false},
		"stop before a push":     {asking(state.Proposing, state.ApprovePush), stop, state.Closing, state.Superseded, false},
		"stop once it is merged": {state.Change{Stage: state.Deploying, Commit: "c"}, stop, state.Deploying, "", false},
	} {
		engine.ApplyOrders(&c.change, c.orders)
		assert.Equal(t, []any{c.stage, c.outcome, c.allowed}, []any{c.change.Stage, c.change.Outcome, c.change.Allowed("q")}, name)
	}
}

func TestAFailedRoundLeavesTheProposalAsItWas(t *testing.T) {
	for name, c := range map[string]struct {
		stage  state.Stage
		patch  string
		rounds int
	}{
		"no edit":            {state.Testing, "one.patch", 1},
		"red tests":          {state.Testing, "two.patch", engine.MaxRounds},
		"a stuck model":      {state.Writing, "one.patch", engine.MaxRounds},
		"a push turned down": {state.Proposing, "two.patch", engine.MaxRounds},
	} {
		change := newOpenProposal().c
		change.Stage, change.Work.Patch, change.Rounds, change.Turn.ID = c.stage, c.patch, 1, "turn"
		if c.stage == state.Proposing {
			change.Proof.Version = change.Work
		}
		engine.End(&change, state.Failed, "why not")
		assert.Equal(t, state.Following, change.Stage, name)
		assert.Equal(t, []state.Version{change.Pushed, change.Pushed}, []state.Version{change.Work, change.Proof.Version}, name)
		assert.Equal(t, c.rounds, change.Rounds, name)
		assert.Contains(t, change.Unresolved, "why not", name)
		assert.Empty(t, change.Turn, name)
	}
}

func TestOnlyOurOwnUnapprovedMergeRaisesTheAlarm(t *testing.T) {
	for name, c := range map[string]struct {
		change state.Change
		broken string
		stage  state.Stage
	}{
		"ours, broken":              {state.Change{AutoMerge: true, Merging: true}, "down", state.Reverting},
		"ours, healthy":             {state.Change{AutoMerge: true, Merging: true}, "", state.Done},
		"approved, broken":          {state.Change{Merging: true}, "down", state.Done},
		"merged by hand, broken":    {state.Change{AutoMerge: true}, "down", state.Done},
		"a failed deploy":           {state.Change{Deploy: state.Deploy{Failure: "red", Run: 7}}, "", state.Deploying},
		"a failed deploy, declined": {state.Change{Deploy: state.Deploy{Failure: "red", Declined: true}}, "", state.Done},
	} {
		c.change.Stage = state.Following
		engine.Merged(&c.change, "commit", time.Time{})
		engine.Deployed(&c.change)
		engine.Verified(&c.change, engine.Health{Broken: c.broken})
		assert.Equal(t, c.stage, c.change.Stage, name)
		assert.Equal(t, c.stage == state.Reverting, c.change.Alarm != "", name)
		if c.stage == state.Deploying {
			assert.Equal(t, state.Deploy{Attempt: 1, Failure: "red", LastRun: 7}, c.change.Deploy, name)
		}
	}
}

func TestABaselineGoesStale(t *testing.T) {
	probed := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	assert.False(t, engine.StaleBaseline(probed, probed.Add(time.Minute)))
	assert.True(t, engine.StaleBaseline(probed, probed.Add(time.Minute+time.Second)))
	assert.False(t, engine.StaleBaseline(time.Time{}, probed), "nothing was probed")
}

func TestWhatATestResultLeadsTo(t *testing.T) {
	testing1, lastTry := state.Change{Stage: state.Testing}, state.Change{Stage: state.Testing, Tries: engine.MaxRounds - 1}
	fix, lastFix := testing1, lastTry
	fix.Action.MendsTests, lastFix.Action.MendsTests = true, true
	retesting := state.Change{Stage: state.Retesting, Pushed: state.Version{Head: "head"}}
	lastRound := retesting
	lastRound.Rounds = engine.MaxRounds
	moved, red := state.Version{Base: "newer"}, state.TestEvidence{StillRed: true}
	for name, c := range map[string]struct {
		change  state.Change
		result  engine.TestResult
		stage   state.Stage
		outcome state.Outcome
		base    string
	}{
		"passes":                     {testing1, engine.TestResult{}, state.Proposing, "", ""},
		"fails":                      {testing1, engine.TestResult{Failure: "x"}, state.Writing, "", ""},
		"fails at the last try":      {lastTry, engine.TestResult{Failure: "x"}, state.Closing, state.Failed, ""},
		"a skill's patch fails":      {state.Change{Stage: state.Testing, Scripted: true}, engine.TestResult{Failure: "x"}, state.Closing, state.Failed, ""},
		"holds a secret":             {testing1, engine.TestResult{Fatal: "x"}, state.Closing, state.Failed, ""},
		"is not needed":              {fix, engine.TestResult{Obsolete: "x"}, state.Closing, state.Superseded, ""},
		"mends only some":            {fix, engine.TestResult{Proof: red}, state.Writing, "", ""},
		"mends only some, at last":   {lastFix, engine.TestResult{Proof: red}, state.Proposing, "", ""},
		"passes on the newer base":   {retesting, engine.TestResult{Rebased: moved, Proof: red}, state.Following, "", ""},
		"fails on the newer base":    {retesting, engine.TestResult{Rebased: moved, Failure: "x"}, state.Writing, "", "newer"},
		"fails with no round left":   {lastRound, engine.TestResult{Rebased: moved, Failure: "x"}, state.Closing, state.Failed, ""},
		"must be updated":            {retesting, engine.TestResult{Rebased: moved, Untested: true}, state.Testing, "", "newer"},
		"its proposal changed first": {retesting, engine.TestResult{ProposalChanged: true}, state.Following, "", ""},
	} {
		engine.Tested(&c.change, c.result)
		assert.Equal(t, []any{c.stage, c.outcome, c.base}, []any{c.change.Stage, c.change.Outcome, c.change.Work.Base}, name)
	}
}

func TestAnAdaptablePatchThatFailsBecomesAModelsWork(t *testing.T) {
	given := state.Change{Stage: state.Testing, Skill: "bump", Scripted: true, Trusted: true, Adaptable: true}

	green := given
	engine.Tested(&green, engine.TestResult{})
	assert.Equal(t, []any{state.Proposing, true}, []any{green.Stage, green.Trusted})

	red := given
	engine.Tested(&red, engine.TestResult{Failure: "it makes tests fail"})
	assert.Equal(t, []any{state.Writing, false, false}, []any{red.Stage, red.Scripted, red.Trusted})
	assert.Equal(t, engine.DevCycle, engine.AuthorSkill(&red))
}
