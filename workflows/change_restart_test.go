package workflows_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/workflows"
)

func TestAChangeInAnUnknownStageIsLeftAlone(t *testing.T) {
	r := newChangeRig(t)
	for _, step := range []string{"Close", "CancelMerge"} {
		r.script(step, activities.ProposalResult{})
	}
	r.order(time.Minute, state.Orders{Serial: 1, Stop: state.Superseded})
	r.RegisterDelayedCallback(func() { r.SetContinueAsNewSuggested(true) }, time.Hour)
	r.order(2*time.Hour, state.Orders{Serial: 2, Stop: state.Superseded})
	in := workflows.ChangeInput{Change: proposedChange()}
	in.Change.Stage = "polishing"

	next := r.run(in)
	require.NotNil(t, next, "it has not ended")
	assert.Empty(t, r.calls)
	assert.Equal(t, in.Change.Stage, next.Change.Stage)
	assert.Contains(t, r.last().Wait.Why, "upgrade ooda")
}

func TestNothingIsWrittenOutsideUntilTheSnapshotHoldsTheRecord(t *testing.T) {
	r := newChangeRig(t)
	var saved state.Change
	refused := map[state.Stage]bool{}
	var writes []string
	write := func(name string, reply activities.ProposalResult) {
		r.answer(name, func(_ context.Context, _ int, in activities.StepInput) (activities.ProposalResult, error) {
			assert.Equal(t, in.Change, saved, name)
			writes = append(writes, name)
			return reply, nil
		})
	}
	write("Propose", activities.ProposalResult{})
	write("Merge", activities.ProposalResult{Commit: "merged"})
	write("Deploy", activities.ProposalResult{})
	write("Revert", activities.ProposalResult{})
	r.script("PollProposal", activities.ProposalResult{Move: engine.Move{Kind: engine.MoveMerge, Auto: true}})
	r.script("ProbeBaseline", activities.ProposalResult{})
	r.RegisterActivityWithOptions(func(context.Context, activities.StepInput) (activities.VerifyResult, error) {
		return activities.VerifyResult{Health: engine.Health{Broken: "the shop is down"}}, nil
	}, activity.RegisterOptions{Name: "Verify"})
	r.OnActivity("AwaitSaved", mock.Anything, mock.Anything).Return(func(_ context.Context, in activities.StepInput) error {
		if stage := in.Change.Stage; !refused[stage] { // the disk is full for a while
			refused[stage] = true
			return stepFails(activities.KindWait)
		}
		saved = r.last()
		return nil
	})

	require.Nil(t, r.run(workflows.ChangeInput{Change: state.Change{ID: "c1", Stage: state.Proposing}}))
	assert.Equal(t, []string{"Propose", "Merge", "Deploy", "Revert"}, writes)
}
