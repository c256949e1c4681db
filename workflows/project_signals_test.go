package workflows_test

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/workflows"
)

// askingProject has one change, which waits for the approval c1-merge and has heard all orders that a test will cause.
func askingProject() state.State {
	return state.State{Changes: []state.TrackedChange{{Started: true, Change: state.Change{
		ID: "c1", Stage: state.Following, OrdersSeen: 1000, Approval: state.Approval{ID: "c1-merge", Kind: state.ApproveMerge},
	}}}}
}

func TestAnyPayloadHalts(t *testing.T) {
	for name, c := range map[string]struct {
		payload any
		reason  string
	}{
		"none":             {nil, "halted by signal"},
		"text":             {"release freeze", "release freeze"},
		"object":           {map[string]string{"reason": "release freeze"}, "release freeze"},
		"ill-typed object": {map[string]int{"reason": 1}, "halted by signal"},
		"number":           {7, "7"},
		"list":             {[]int{1}, "[1]"},
		"bytes":            {[]byte("not JSON"), "not JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newProjectRig(t)
			r.signalAt(10*time.Minute, workflows.SignalHalt, c.payload)
			assert.True(t, r.run(state.State{}, 50*time.Minute).Halt.On())
			assert.Equal(t, c.reason, r.halt.Read().Reason)
			assert.Len(t, r.starts, 1)
		})
	}
}

func TestAnswersComeAsAnIDOrAnObject(t *testing.T) {
	for name, c := range map[string]struct {
		signal  string
		payload any
		want    state.Answer
	}{
		"id":       {workflows.SignalApprove, "c1-merge", state.Answer{ID: "c1-merge", Approved: true}},
		"padded":   {workflows.SignalApprove, " c1-merge\n", state.Answer{ID: "c1-merge", Approved: true}},
		"unquoted": {workflows.SignalApprove, []byte("c1-merge"), state.Answer{ID: "c1-merge", Approved: true}},
		"object": {
			workflows.SignalReject, map[string]any{"id": "c1-merge", "by": "ada", "reason": "no", "approved": true},
			state.Answer{ID: "c1-merge", By: "ada", Reason: "no"},
		},
		"none":      {workflows.SignalApprove, nil, state.Answer{}},
		"stale":     {workflows.SignalApprove, "c1-older", state.Answer{}},
		"ill-typed": {workflows.SignalApprove, map[string]int{"id": 1}, state.Answer{}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newProjectRig(t)
			r.leave = false
			r.signalAt(time.Minute, c.signal, c.payload)
			last := r.run(askingProject(), 2*time.Minute)
			if c.want.ID != "" {
				c.want.By, c.want.At = cmp.Or(c.want.By, "signal"), projectEpoch.Add(time.Minute)
			}
			assert.Equal(t, c.want, last.Changes[0].Orders.Answer)
			require.Len(t, last.Notes, 1)
			assert.Equal(t, c.want.ID == "", last.Notes[0].Refused)
		})
	}
}

func TestNoPayloadEndsTheProject(t *testing.T) {
	r := newProjectRig(t)
	r.leave = false
	for _, name := range []string{
		workflows.SignalApprove, workflows.SignalReject, workflows.SignalResume, workflows.SignalCascade, workflows.SignalRollback, "progress", "unknown",
	} {
		for _, payload := range []any{nil, "", -1, []string{"x"}, map[string]any{"id": []int{}}, []byte("{\xff")} {
			r.signalAt(time.Minute, name, payload)
		}
	}
	for _, payload := range []any{nil, "", "Write docs", map[string]string{"text": "Add a licence"}} {
		r.signalAt(time.Minute, workflows.SignalTask, payload)
	}
	last := r.run(state.State{}, 2*time.Minute)
	require.Len(t, last.Actions, 2)
	assert.ElementsMatch(t, []string{"Write docs", "Add a licence"}, []string{last.Actions[0].Title, last.Actions[1].Title})
}

func TestResumeLeavesAPersonsFileAlone(t *testing.T) {
	r := newProjectRig(t)
	require.NoError(t, r.halt.Write("mine", ""))
	r.signalAt(time.Minute, workflows.SignalHalt, nil)
	r.signalAt(2*time.Minute, workflows.SignalResume, nil)
	last := r.run(state.State{}, 20*time.Minute)
	assert.Equal(t, "mine", r.halt.Read().Reason)
	assert.Empty(t, r.starts)
	require.Len(t, last.Notes, 1)
	assert.True(t, last.Notes[0].Refused)
}

func TestAHaltOutweighsAResumeThatComesWithIt(t *testing.T) {
	r := newProjectRig(t)
	r.at(10*time.Minute, func() {
		r.env.SignalWorkflowSkippingWorkflowTask(workflows.SignalResume, nil)
		r.env.SignalWorkflow(workflows.SignalHalt, nil)
	})
	r.run(state.State{}, 15*time.Minute)
	assert.True(t, r.halt.Exists())
}

// A workflow task that writes the file and then fails is run again later, from the state before it.
func TestARepeatedTaskOwnsTheHaltFileOfItsFirstAttempt(t *testing.T) {
	r := newProjectRig(t)
	r.leave = false
	r.signalAt(time.Minute, workflows.SignalHalt, nil)
	r.run(state.State{}, 2*time.Minute)

	r.restart(projectEpoch.Add(time.Hour))
	r.signalAt(time.Minute, workflows.SignalHalt, nil)
	r.signalAt(2*time.Minute, workflows.SignalResume, nil)
	assert.False(t, r.run(state.State{}, 3*time.Minute).Halt.On())
	assert.False(t, r.halt.Exists())
}

func TestAHaltThatCannotBeWrittenHoldsUntilResume(t *testing.T) {
	r := newProjectRig(t)
	require.NoError(t, os.MkdirAll(filepath.Join(r.halt.Tree, "agent"), 0o700))
	require.NoError(t, os.RemoveAll(r.halt.Home.Path()))
	for _, folder := range []string{filepath.Join(r.halt.Tree, "agent", "safety"), r.halt.Home.Path()} {
		require.NoError(t, os.Symlink("nowhere", folder))
	}
	r.signalAt(10*time.Minute, workflows.SignalHalt, nil)
	r.at(45*time.Minute, func() { assert.True(t, r.now().Halt.Pending) })
	r.signalAt(50*time.Minute, workflows.SignalResume, nil)
	assert.False(t, r.run(state.State{}, time.Hour).Halt.On())
	assert.Equal(t, []time.Duration{0, 50 * time.Minute}, r.starts)
}

func TestSignalsThatLandWithContinueAsNewEachTakeEffectOnce(t *testing.T) {
	for _, during := range []string{"ReadFolder", "Save"} {
		t.Run(during, func(t *testing.T) {
			r := newProjectRig(t)
			r.leave = false
			r.env.SetContinueAsNewSuggested(true)
			sent := false
			r.env.SetOnLocalActivityStartedListener(func(info *activity.Info, _ context.Context, _ []any) {
				if info.ActivityType.Name == during && !sent {
					sent = true
					r.env.SignalWorkflowSkippingWorkflowTask(workflows.SignalApprove, "c1-merge")
					r.env.SignalWorkflowSkippingWorkflowTask(workflows.SignalTask, "Write docs")
					r.env.SignalWorkflow(workflows.SignalHalt, nil)
				}
			})
			handed := r.runToContinue(askingProject())

			r.restart(projectEpoch.Add(time.Minute))
			last := r.run(handed, time.Minute)
			assert.True(t, last.Halt.File)
			assert.True(t, last.Changes[0].Orders.Answer.Approved)
			assert.True(t, last.Changes[0].Orders.Hold)
			assert.Len(t, last.Actions, 1)
			assert.Len(t, last.Notes, 2)
		})
	}
}

func TestContinueAsNewWaitsForTheCycleAndKeepsTheInterval(t *testing.T) {
	r := newProjectRig(t)
	r.env.SetContinueAsNewSuggested(true)
	r.signalAt(time.Minute, workflows.SignalLook, nil)
	handed := r.runToContinue(state.State{})
	require.Len(t, handed.Log, 1)
	assert.Equal(t, state.Succeeded, handed.Log[0].Result)

	r.restart(projectEpoch.Add(5 * time.Minute))
	r.run(handed, 40*time.Minute)
	assert.Equal(t, []time.Duration{30 * time.Minute}, r.starts)
}
