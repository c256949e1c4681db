package workflows_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/workflows"
)

var closedOnForge = activities.ProposalResult{Closed: state.Rejected}

func proposalWaits(why string) activities.ProposalResult {
	return activities.ProposalResult{Move: engine.Move{Kind: engine.MoveWait, Wait: state.Wait{For: state.ForPerson, Why: why}}, Poll: time.Minute}
}

func stepFails(kind activities.ErrorKind) error {
	return temporal.NewNonRetryableApplicationError("it failed", string(kind), nil)
}

type openGate struct{ activities.Host }

func (openGate) Gate(context.Context, string) (activities.Gate, error) { return activities.Gate{}, nil }

func TestAChangeSitsOutGitHubsLimits(t *testing.T) {
	repo := gittest.New(t, gittest.Files{"README.md": "x"})
	github := hub.New(t, repo.Dir)
	t.Setenv("SHOP_TOKEN", github.Token)
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	config := `{"forge": {"kind": "github", "repo": "` + hub.Repo + `", "token": "$SHOP_TOKEN", "base_url": "` + github.URL + `"}}`
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "config.json"), []byte(config), 0o600))
	project, err := activities.NewProjectEnv("shop", repo.Dir)
	require.NoError(t, err)
	steps := activities.Activities{Projects: map[string]*activities.ProjectEnv{"shop": project}, Host: openGate{}}
	github.Commit("topic", "Work", map[string]string{"a": "a"})
	github.Close(github.OpenPull(hub.Agent, "topic", "Work", ""), hub.Maintainer)
	for _, fault := range []hub.Fault{
		{Status: http.StatusForbidden, Message: "You have exceeded a secondary rate limit."},
		{Status: http.StatusTooManyRequests, Header: map[string]string{"Retry-After": "120"}},
		{Status: http.StatusForbidden, Message: "Resource not accessible by integration"},
	} {
		github.FailOnce(hub.Any, fault)
	}

	r := newChangeRig(t)
	r.answer("PollProposal", func(ctx context.Context, _ int, in activities.StepInput) (activities.ProposalResult, error) {
		return steps.PollProposal(ctx, in)
	})
	r.order(10*time.Second, state.Orders{Serial: 1}) // being woken does not cut a limit short
	r.order(90*time.Second, state.Orders{Serial: 2})
	require.Nil(t, r.run(workflows.ChangeInput{Change: proposedChange()}))

	assert.Equal(t, []time.Duration{time.Minute, 2 * time.Minute, time.Hour}, r.gaps())
	refused := r.reports[len(r.reports)-2].Wait
	assert.Equal(t, state.ForPerson, refused.For)
	assert.Contains(t, refused.Why, "the permission Metadata: read")
	assert.Equal(t, state.Rejected, r.last().Outcome)
}

func TestAChangeBacksOffUntilSomethingChanges(t *testing.T) {
	const m, s = time.Minute, time.Second
	down, one, other := stepFails(activities.KindWait), proposalWaits("one"), proposalWaits("other")
	r := newChangeRig(t)
	r.script("PollProposal", down, down, down, one, down, one, one, one, one, other, closedOnForge)
	r.run(workflows.ChangeInput{Change: proposedChange()})
	assert.Equal(t, []time.Duration{30 * s, m, 2 * m, m, 30 * s, 2 * m, 4 * m, 8 * m, 8 * m, m}, r.gaps())
}

func TestAProposalOpenForSixtyDaysKeepsABoundedHistory(t *testing.T) {
	waiting := proposalWaits("it needs a person")
	if !testenv.Long() {
		waiting.Poll *= 10
	}
	var open time.Duration
	sizes := map[int]bool{}
	for in := (&workflows.ChangeInput{Change: proposedChange()}); in != nil; {
		r := newChangeRig(t)
		r.answer("PollProposal", func(_ context.Context, _ int, in activities.StepInput) (activities.ProposalResult, error) {
			if open+in.Now.Sub(r.start) > 60*24*time.Hour {
				return closedOnForge, nil
			}
			return waiting, nil
		})
		in = r.run(*in)
		open += r.Now().Sub(r.start)
		require.Less(t, len(r.calls)*eventsPerLook, 1100)
		require.LessOrEqual(t, len(r.reports), 2, "the Project hears nothing of a poll that finds nothing new")
		if in != nil {
			record := in.Change
			record.Seq = 0
			data, err := json.Marshal(record)
			require.NoError(t, err)
			sizes[len(data)] = true
		}
	}
	assert.Greater(t, open, 60*24*time.Hour)
	assert.Len(t, sizes, 1, "it continued as new, with a record that does not grow")
}

func TestNoRoundRunsOnAProposalThatIsNoLongerOurs(t *testing.T) {
	for _, stage := range []state.Stage{state.Writing, state.Testing} {
		for want, seen := range map[state.Stage]activities.ProposalResult{state.Done: closedOnForge, state.Following: {TakenOver: true}} {
			r := newChangeRig(t)
			r.script("CheckProposal", seen)
			r.script("PollProposal", closedOnForge)
			in := workflows.ChangeInput{Change: proposedChange(), Orders: state.Orders{Grant: "turn"}}
			in.Change.Stage, in.Change.Work.Patch, in.Change.Turn = stage, "two.patch", state.TurnRequest{ID: "turn", Paid: true}
			require.Nil(t, r.run(in))
			assert.Equal(t, want, r.reports[0].Stage)
			assert.Empty(t, r.reports[0].Turn)
		}
	}
}

func TestHaltTakesBackAMergeWhoseReplyItCutOff(t *testing.T) {
	r := newChangeRig(t)
	r.script("PollProposal", activities.ProposalResult{Move: engine.Move{Kind: engine.MoveMerge}}, closedOnForge)
	r.script("ProbeBaseline", activities.ProposalResult{})
	r.script("Merge", stepFails(activities.KindHalted))
	r.script("CancelMerge", stepFails(activities.KindWait), activities.ProposalResult{})
	r.order(time.Second, state.Orders{Serial: 1, Hold: true})
	r.order(24*time.Hour, state.Orders{Serial: 2})
	r.run(workflows.ChangeInput{Change: proposedChange()})
	assert.Equal(t, []string{"PollProposal", "ProbeBaseline", "Merge", "CancelMerge", "CancelMerge", "PollProposal"}, r.calls)
	assert.GreaterOrEqual(t, r.times[5], 24*time.Hour)
}

func TestARejectionEndsAChangeThatMayNotPush(t *testing.T) {
	r := newChangeRig(t)
	r.script("Propose", stepFails(activities.KindFinal))
	r.order(time.Minute, state.Orders{Serial: 1, Stop: state.Rejected})
	require.Nil(t, r.run(workflows.ChangeInput{Change: state.Change{ID: "c1", Stage: state.Proposing}}))
	assert.Equal(t, state.Rejected, r.last().Outcome)
}

func TestAMergeAfterOursWasRefusedIsAPersons(t *testing.T) {
	r := newChangeRig(t)
	r.script("PollProposal", activities.ProposalResult{Move: engine.Move{Kind: engine.MoveMerge, Auto: true}}, activities.ProposalResult{Commit: "merged"})
	r.script("Merge", stepFails(activities.KindFinal))
	for _, step := range []string{"ProbeBaseline", "Deploy", "Verify"} {
		r.script(step, activities.ProposalResult{})
	}
	require.Nil(t, r.run(workflows.ChangeInput{Change: proposedChange()}))
	assert.Equal(t, state.Merged, r.last().Outcome)
	assert.False(t, r.last().AutoMerge, "so it is never reverted unasked")
}

func TestAnAutomaticRevertWaitsOutAnOutage(t *testing.T) {
	r := newChangeRig(t)
	var tries int
	r.RegisterActivityWithOptions(func(context.Context, activities.StepInput) (state.RevertResult, error) {
		if tries++; tries < 4 {
			return state.RevertResult{}, stepFails(activities.KindWait)
		}
		return state.RevertResult{Landed: true}, nil
	}, activity.RegisterOptions{Name: "Revert"})
	require.Nil(t, r.run(workflows.ChangeInput{Change: state.Change{ID: "c1", Stage: state.Reverting, Commit: "abc", Alarm: "down"}}))
	assert.Equal(t, state.Reverted, r.last().Outcome)
}

func TestRetryAfterIsOnlyTheFloorOfAGrowingWait(t *testing.T) {
	const m = time.Minute
	limited := temporal.NewNonRetryableApplicationError("slow down", string(activities.KindWait), nil, time.Second)
	r := newChangeRig(t)
	r.script("PollProposal", append(slices.Repeat([]any{limited}, 8), closedOnForge)...)
	r.run(workflows.ChangeInput{Change: proposedChange()})
	assert.Equal(t, []time.Duration{m / 2, m, 2 * m, 4 * m, 8 * m, 16 * m, 30 * m, 30 * m}, r.gaps())
	assert.Equal(t, "slow down", r.reports[0].Wait.Why)
}

func TestAChangeWhoseStepPanicsRestsAndHearsARejection(t *testing.T) {
	r := newChangeRig(t)
	r.script("Test", stepFails(activities.KindFinal))
	turn := state.TurnRequest{ID: "turn"}
	r.order(time.Minute, state.Orders{Serial: 2, Stop: state.Rejected})
	require.Nil(t, r.run(workflows.ChangeInput{
		Change: state.Change{ID: "c1", Stage: state.Testing, Scripted: true, Turn: turn}, Orders: state.Orders{Serial: 1, Grant: turn.ID},
	}))
	assert.Equal(t, []string{"Test"}, r.calls)
	assert.True(t, slices.ContainsFunc(r.reports, func(c state.Change) bool { return c.Wait.For == state.ForPerson && c.Turn.ID == "" }))
	assert.Equal(t, state.Rejected, r.last().Outcome)
}
