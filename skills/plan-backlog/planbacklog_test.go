package planbacklog

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/contracts"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/forge"
)

func TestRICEOfAnIssue(t *testing.T) {
	for _, c := range []struct {
		labels       string
		body, thumbs int
		want         [4]float64 // reach, impact, confidence, effort
	}{
		{"", 100, 0, [4]float64{0.5, 1, 0.5, 3}},
		{"", 101, 0, [4]float64{0.5, 1, 0.8, 3}},
		{"", 500, 2, [4]float64{0.6, 1, 0.8, 3}},
		{"", 501, 99, [4]float64{1, 1, 0.8, 5}},
		{"user-facing critical easy", 200, 0, [4]float64{0.8, 3, 0.8, 1}},
		{"UX P0 S", 201, 0, [4]float64{0.8, 3, 1, 1}},
		{"frontend bug", 201, 0, [4]float64{0.8, 2, 0.8, 3}},
		{"api Security L", 0, 0, [4]float64{0.6, 2, 0.8, 5}},
		{"perf p2 needs-design", 0, 0, [4]float64{0.6, 0.5, 0.8, 5}},
		{"internal low epic", 501, 0, [4]float64{0.2, 0.5, 1, 8}},
		{"chore XL", 0, 0, [4]float64{0.2, 1, 0.8, 8}},
		{"chore api low bug easy L", 0, 0, [4]float64{0.6, 2, 0.8, 5}},
		{"easy", 501, 0, [4]float64{0.5, 1, 0.8, 5}},
	} {
		f := finding(forge.Issue{Labels: strings.Fields(c.labels), Body: strings.Repeat("é", c.body), ThumbsUp: c.thumbs}, false)
		assert.InDeltaSlice(t, c.want[:], []float64{f.Reach, f.Impact, f.Confidence, f.Effort}, 1e-9, c)
	}
}

func numbers(report state.Report) (found []int) {
	for _, f := range report.Findings {
		found = append(found, f.Issue)
	}
	return found
}

func TestTakenSettledAndRepeatedIssuesAreSkipped(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2030, 1, n, 0, 0, 0, 0, time.UTC) }
	report := Judge([]forge.Issue{
		{Number: 1, Title: "Please fix the login page", CreatedAt: day(2), Labels: []string{"bug"}},
		{Number: 2, Title: "Fix the login page!", CreatedAt: day(1)},
		{Number: 3, Title: "c", Assigned: true}, {Number: 4, Title: "d", HasPullRequest: true, Requested: true},
		{Number: 5, Title: "e", Labels: []string{"WontFix"}}, {Number: 6, Title: "f", Labels: []string{"duplicate"}},
		{Number: 7, Title: "g", Labels: []string{"question"}}, {Number: 8, Title: "h", Assigned: true, Requested: true},
	}, false, nil)
	assert.Equal(t, []int{8, 2}, numbers(report))
}

func TestAnIssueNeedsAMaintainersWord(t *testing.T) {
	contract, err := contracts.Parse("plan-backlog", Contract)
	require.NoError(t, err)
	for _, c := range []struct{ maintainer, requested, auto, held bool }{
		{held: true}, {auto: true, held: true}, {maintainer: true, held: true}, {maintainer: true, auto: true}, {requested: true},
	} {
		issue := forge.Issue{Number: 1, Labels: []string{"bug", "easy"}, ByMaintainer: c.maintainer, Requested: c.requested}
		report := Judge([]forge.Issue{issue}, c.auto, nil)
		assert.Equal(t, state.Origin{Source: "issue:1", Issue: 1, Held: c.held, Approved: c.requested, Outsider: !c.maintainer}, report.Findings[0].Origin)
		assert.Equal(t, !c.held, contract.Triggers[0].Fires(report.Fields), c)
	}
}

func TestARejectedIssueMakesWayAndStaysAwayWhateverItsRank(t *testing.T) {
	var issues []forge.Issue
	for n := 1; n <= 60; n++ {
		issues = append(issues, forge.Issue{Number: n, Title: fmt.Sprint("issue ", n)})
	}
	s := new(state.State)
	queue := func() (waiting []int) {
		engine.Apply(s, state.Event{Reported: &state.Reported{Domain: "backlog", Skill: "plan-backlog", Report: engine.TrimReport(Judge(issues, false, nil))}})
		for _, a := range s.Actions {
			if a.Open() {
				waiting = append(waiting, a.Issue)
			}
		}
		return waiting
	}
	assert.Equal(t, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, queue())
	engine.Apply(s, state.Event{Answer: &state.Answer{ID: "a1"}})
	rest := []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11}
	assert.Equal(t, rest, queue())
	issues[0].Labels = []string{"chore", "low"}
	assert.Equal(t, rest, queue())
	issues[0].Labels = []string{"critical"}
	assert.Equal(t, rest, queue())
	assert.Contains(t, numbers(Judge(issues, false, []int{60})), 60, "queued work keeps its evidence")
}
