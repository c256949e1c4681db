package engine

import (
	"fmt"
	"slices"

	"github.com/ooda/ooda/agent/state"
)

// trigger is what moves a change to another stage. Its text labels the diagram in docs/architecture.md.
type trigger string

const (
	requested        trigger = "a cycle starts it"
	briefed          trigger = "the model has its brief"
	patchGiven       trigger = "a skill gave the patch"
	written          trigger = "the model has finished"
	testsPassed      trigger = "nothing new fails"
	testsFailed      trigger = "the model must mend it"
	rebased          trigger = "it must be updated"
	pushed           trigger = "it is pushed"
	fixNeeded        trigger = "red checks"
	feedbackGiven    trigger = "a maintainer's feedback"
	baseMoved        trigger = "the base has moved"
	roundDropped     trigger = "a round came to nothing"
	givenUp          trigger = "rejected, superseded or failed"
	merged           trigger = "it is merged"
	closed           trigger = "its proposal is closed"
	deployed         trigger = "deployed, or no deploy"
	deployFailed     trigger = "its deploy failed"
	redeployDeclined trigger = "no second deploy"
	healthChecked    trigger = "nothing to revert"
	healthBroken     trigger = "our auto-merge broke something"
	revertTried      trigger = "reverted, or left to a person"
	workflowLost     trigger = "its workflow is gone"
)

// transition says that a trigger takes a change from any of some stages to another. No stage at all means every one.
type transition struct {
	from []state.Stage
	on   trigger
	to   state.Stage
}

func from(stages ...state.Stage) []state.Stage { return stages }

// withProposal are the stages in which a proposal may be open, and so be merged or closed by someone else.
var withProposal = from(state.Writing, state.Testing, state.Proposing, state.Following, state.Retesting, state.Closing)

// transitions is a change's whole life.
var transitions = []transition{
	{from(""), requested, state.Starting},
	{from(state.Starting), briefed, state.Writing},
	{from(state.Starting), patchGiven, state.Testing},
	{from(state.Writing), written, state.Testing},
	{from(state.Testing), testsPassed, state.Proposing},
	{from(state.Testing, state.Retesting), testsFailed, state.Writing},
	{from(state.Proposing), pushed, state.Following},
	{from(state.Following), fixNeeded, state.Writing},
	{from(state.Writing, state.Testing, state.Proposing, state.Following, state.Retesting), feedbackGiven, state.Writing},
	{from(state.Following), baseMoved, state.Retesting},
	{from(state.Retesting), testsPassed, state.Following},
	{from(state.Retesting), rebased, state.Testing},
	{from(state.Writing, state.Testing, state.Proposing, state.Retesting), roundDropped, state.Following},
	{from(state.Starting, state.Writing, state.Testing, state.Proposing, state.Following, state.Retesting), givenUp, state.Closing},
	{withProposal, closed, state.Done},
	{withProposal, merged, state.Deploying},
	{from(state.Deploying), deployed, state.Verifying},
	{from(state.Deploying), redeployDeclined, state.Done},
	{from(state.Verifying), deployFailed, state.Deploying},
	{from(state.Verifying), healthChecked, state.Done},
	{from(state.Verifying), healthBroken, state.Reverting},
	{from(state.Reverting), revertTried, state.Done},
	{from(), workflowLost, state.Done},
}

// advance is the only place where a change's stage is set. A move that the table
// lacks is a bug: the panic fails the workflow task, so nothing is recorded or done.
func advance(c *state.Change, on trigger) {
	for _, t := range transitions {
		if t.on == on && (len(t.from) == 0 || slices.Contains(t.from, c.Stage)) {
			if c.Stage = t.to; c.Stage != state.Following && c.Stage != state.Retesting {
				c.MergeTurn = ""
			}
			if c.Stage == state.Writing { // whoever began the work, it is now a model's
				c.Scripted, c.Trusted = false, false
			}
			return
		}
	}
	panic(fmt.Sprintf("change %s is %s, and has no transition for %q", c.ID, c.Stage, on))
}
