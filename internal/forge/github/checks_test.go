package github_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/forge"
	hub "github.com/ooda/ooda/internal/forge/github/githubtest"
)

func TestChecks(t *testing.T) {
	var many []hub.Job
	for i := range 129 {
		many = append(many, job(fmt.Sprint("shard ", i), hub.Success))
	}
	type jobs = []hub.Job
	lint, required := job("lint", hub.Success), []string{"test"}
	for name, c := range map[string]struct {
		settings       hub.Settings
		run            string
		jobs, statuses jobs
		want           forge.Verdict
		detail         string
	}{
		"none":                        {want: forge.Unknown, detail: "GITHUB_TOKEN"},
		"green with no statuses":      {jobs: jobs{lint, job("docs", hub.Skipped), job("size", hub.Neutral)}, want: forge.Green},
		"statuses alone":              {statuses: jobs{lint}, want: forge.Green},
		"all skipped":                 {jobs: jobs{job("test", hub.Skipped)}, want: forge.Unknown},
		"only neutral":                {jobs: jobs{job("test", hub.Neutral)}, want: forge.Unknown, detail: "nothing was tested"},
		"a job runs":                  {jobs: jobs{lint, job("test", hub.Running)}, want: forge.Pending, detail: "test"},
		"a status is pending":         {jobs: jobs{lint}, statuses: jobs{job("ci", hub.Running)}, want: forge.Pending},
		"a status has an error":       {jobs: jobs{lint}, statuses: jobs{job("ci", "error")}, want: forge.Red},
		"a job is yet to start":       {run: hub.Running, jobs: jobs{lint}, want: forge.Pending},
		"a workflow cannot start":     {run: "startup_failure", statuses: jobs{lint}, want: forge.Red},
		"a workflow waits for leave":  {run: "action_required", want: forge.Pending},
		"cancelled":                   {jobs: jobs{lint, job("test", hub.Cancelled)}, want: forge.Red},
		"failed behind a gate":        {jobs: jobs{job("a", hub.Failure), job("b", hub.Cancelled), job("gate", hub.Skipped)}, want: forge.Red, detail: "a, b"},
		"the last of 130 jobs":        {run: hub.Success, jobs: append(many[:129:129], job("last", hub.Failure)), want: forge.Red, detail: "last"},
		"the last of 130 statuses":    {statuses: append(many[:129:129], job("last", hub.Failure)), want: forge.Red, detail: "last"},
		"a ruleset misses one":        {settings: hub.Settings{RequiredChecks: required}, jobs: jobs{lint}, want: forge.Pending, detail: "test"},
		"protection misses one":       {settings: hub.Settings{RequiredChecks: required, Classic: true}, jobs: jobs{lint}, want: forge.Pending, detail: "test"},
		"the required one has passed": {settings: hub.Settings{RequiredChecks: required, Classic: true}, jobs: jobs{job("test", hub.Success)}, want: forge.Green},
		"unreadable is not green":     {settings: hub.Settings{NoChecksAPI: true}, jobs: jobs{lint}, want: forge.Unknown, detail: "Checks: read"},
		"unreadable may be red":       {settings: hub.Settings{NoChecksAPI: true}, jobs: jobs{job("test", hub.Failure)}, want: forge.Red, detail: "test"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.settings)
			p := s.propose()
			if c.run != "" {
				s.StartRun(p.Head, c.run)
			}
			if c.jobs != nil {
				s.SetJobs(p.Head, c.jobs...)
			}
			s.SetStatuses(p.Head, c.statuses...)
			checks := s.status(p).Checks
			require.Equal(t, c.want, checks.Verdict, checks.Detail)
			require.Contains(t, checks.Detail, c.detail)
		})
	}
}

func TestALaterRunReplacesAnEarlierOneUnlessItWasSkipped(t *testing.T) {
	s := newScene(t, hub.Settings{})
	verdict := func() forge.Verdict {
		checks, err := s.forge().Checks(t.Context(), s.draft.Head)
		require.NoError(t, err)
		return checks.Verdict
	}
	s.SetJobs(s.draft.Head, job("test", hub.Cancelled))
	s.StartRun(s.draft.Head, hub.Skipped)
	require.Equal(t, forge.Red, verdict())
	s.StartRun(s.draft.Head, "")
	s.SetJobs(s.draft.Head, job("test", hub.Success))
	require.Equal(t, forge.Green, verdict())
}

func TestFailureLog(t *testing.T) {
	s := newScene(t, hub.Settings{})
	long := strings.Repeat("✓ "+strings.Repeat("fine ", 200)+"\n", 3000) +
		"\x1b[31m--- FAIL: TestSum\x1b[0m\r\n##[error]Process completed with exit code 1.\n" + strings.Repeat("Cleaning up\n", 2000)
	for i := range 5 {
		s.SetJobs(s.draft.Head, hub.Job{Name: fmt.Sprint("shard ", i), Result: hub.Cancelled, Log: "The operation was cancelled.\n"})
	}
	s.SetJobs(s.draft.Head, hub.Job{Name: "test", Result: hub.Failure, Log: long}, job("expired", hub.Failure),
		hub.Job{Name: "lint", Result: hub.Success, Log: "No findings.\n"})
	s.SetStatuses(s.draft.Head, hub.Job{Name: "other-ci", Result: hub.Failure, Log: "3 tests failed"})

	log, err := s.forge().FailureLog(t.Context(), s.draft.Head)
	require.NoError(t, err)
	for _, want := range []string{"\n--- FAIL: TestSum\n##[error]Process completed", "has expired", "3 tests failed", "and 4 more"} {
		require.Contains(t, log, want)
	}
	for _, noise := range []string{"Cleaning up", "No findings", "2026-01-02", "\x1b"} {
		require.NotContains(t, log, noise)
	}
	require.Less(t, len(log), 10<<10)
	require.True(t, utf8.ValidString(log))
}

func TestOnlyARequiredCheckIsWaitedForWithoutEnd(t *testing.T) {
	s := newScene(t, hub.Settings{RequiredChecks: []string{"test"}})
	p := s.propose()
	s.SetStatuses(p.Head, job("preview", hub.Running))
	for _, result := range []string{hub.Running, hub.Success} {
		s.SetJobs(p.Head, job("test", result))
		checks := s.status(p).Checks
		require.Equal(t, forge.Pending, checks.Verdict)
		require.Equal(t, result == hub.Running, checks.Required)
	}
	require.Equal(t, forge.Landed, s.merge(p).Outcome)
}

func TestOnlyTheRunsThatACommitStartedJudgeIt(t *testing.T) {
	s := newScene(t, hub.Settings{})
	head := s.Head("main")
	read := func() forge.Checks {
		checks, err := s.forge().Checks(t.Context(), head)
		require.NoError(t, err)
		return checks
	}
	s.AddRun(head, "stale.yml", "schedule", job("stale", hub.Success))
	require.Equal(t, forge.Unknown, read().Verdict)

	s.SetJobs(head, job("test", hub.Success))
	for _, event := range []string{"schedule", "dynamic", "workflow_dispatch", "issues", "workflow_run"} {
		s.AddRun(head, "ci.yml", event, hub.Job{Name: "other", Result: hub.Failure, Log: "unrelated\n"}, job("slow", hub.Running))
	}
	require.Equal(t, forge.Green, read().Verdict)

	s.Configure(hub.Settings{NoActionsAPI: true})
	require.Contains(t, read().Doubt, "Actions: read")

	s.Configure(hub.Settings{})
	s.SetJobs(head, job("test", hub.Failure))
	require.Equal(t, forge.Checks{Verdict: forge.Red, Failed: []string{"test"}, Detail: "Failed: test."}, read())
	log, err := s.forge().FailureLog(t.Context(), head)
	require.NoError(t, err)
	require.NotContains(t, log, "unrelated")
}

func TestAJobThatSkippedTheDraftIsInDoubtUntilItsWorkflowRunsAgain(t *testing.T) {
	s := newScene(t, hub.Settings{})
	s.draft.NeedsPerson = true
	p := s.propose()
	s.SetJobs(p.Head, job("deploy", hub.Skipped)) // a push knows of no draft
	s.AddRun(p.Head, "label.yml", "pull_request_target", job("label", hub.Success))
	s.AddRun(p.Head, "test.yml", "pull_request", job("test", hub.Skipped))
	require.True(t, s.status(p).Draft)
	for range 2 {
		require.NoError(t, s.forge().MarkReady(t.Context(), p))
	}
	require.Equal(t, 1, s.Count(hub.MarkReady))
	require.Contains(t, s.status(p).Checks.Doubt, "test.yml skipped a job on the draft")

	s.AddRun(p.Head, "test.yml", "pull_request", job("test", hub.Success), job("publish", hub.Skipped))
	status := s.status(p)
	require.False(t, status.Draft)
	require.Equal(t, forge.Green, status.Checks.Verdict)
	require.Empty(t, status.Checks.Doubt)
}
