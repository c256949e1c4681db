package checktests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/limiter"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

const (
	// maxAncestors bounds the history that is read, merged branches included.
	maxAncestors = 5 * search.MaxCommits
	// keptCommits bounds a range in the memory.
	keptCommits = 20
)

// Search judges the failures of the run that Memory holds. All that it knows is in the journal
// and in its folder, so any of its steps can follow a crash, a halt or an upgrade.
type Search struct {
	Input
	Home      store.Home
	Workspace *workspace.Workspace
}

// Plan is what a search does next.
type Plan struct {
	Trials int          // so far, which numbers the next
	Next   *search.Step // nil at the end
	// Report is set once the head is known to be red, and at the end.
	Report *state.Report
	Memory Memory // at the end
}

// Current reports whether the memory is that of a search, under the config that it began with.
func (in Input) Current(id string) bool {
	return in.Memory.Search == id && in.Memory.Config == in.configDigest()
}

func (m Memory) firstTrial() search.Trial {
	return m.trialOf(m.Result, search.Step{Commit: m.Commit})
}

func (m Memory) trialOf(result testrun.Result, step search.Step) search.Trial {
	trial := result.Trial(m.Search, step, m.asked())
	if step.Commit == m.LastGreen || step.Commit == m.Commit {
		trial.Moved = m.GreenVersions.Moved(result.Versions, result.Failures.Named(search.Setup) != nil)
	}
	return trial
}

func (s Search) file(name string) string {
	return s.Home.Path("cycles", s.Memory.Search, "search", name)
}

func (in Input) history(ctx context.Context, w *workspace.Workspace, head string) (map[string][]string, error) {
	if err := w.Fetch(ctx, in.Project.Remote, head); err != nil {
		return nil, err
	}
	return w.Parents(ctx, head, maxAncestors)
}

// reverts returns the head's recent ancestors whose subject speaks of a revert.
func (s Search) reverts(ctx context.Context) (ids []string, err error) {
	commits, err := s.Workspace.Log(ctx, "", s.Memory.Commit, search.MaxCommits)
	for _, commit := range commits {
		if strings.Contains(strings.ToLower(commit.Subject), "revert") {
			ids = append(ids, commit.SHA)
		}
	}
	return ids, err
}

// trials returns the episode's, and those of them that are this search's.
func (s Search) trials() (all, own []search.Trial, err error) {
	m := s.Memory
	if err := s.Home.AddTrial(m.Episode, 0, m.firstTrial(), m.At); err != nil {
		return nil, nil, err
	}
	all, err = s.Home.Trials(m.Episode)
	return all, slices.DeleteFunc(slices.Clone(all), func(t search.Trial) bool { return t.Search != m.Search }), err
}

// withReruns adds to the memory the failures of the head's later whole runs. It also returns a green one, if any was.
func (s Search) withReruns(own []search.Trial) (m Memory, green testrun.Result) {
	m = s.Memory
	for n, trial := range own {
		if n == 0 || !trial.IsRerunOf(m.Commit) {
			continue
		}
		result, _, _ := store.ReadJSON[testrun.Result](s.file(fmt.Sprint(n, ".json"))) // at worst, one more trial
		if m.Result.Failures = m.Result.Failures.AfterRerun(result); result.Counts.Green {
			green = result
		}
	}
	return m, green
}

// Plan decides on the next trial, or concludes.
func (s Search) Plan(ctx context.Context) (plan Plan, err error) {
	cfg := s.Project.Config
	if !s.Memory.searching() { // its end was saved, and not yet reported
		return s.end(ctx, plan, s.Memory)
	}
	all, own, err := s.trials()
	if err != nil {
		return plan, err
	}
	m, green := s.withReruns(own)
	in := search.Input{
		ID: m.Search, Head: m.Commit, Failures: m.Result.Failures.ToJudge(), Flaky: m.Flaky, Trials: all,
		Timeout: cfg.TestTimeout.Duration(), Budget: cfg.Search.MaxMinutes.Duration(), FromCI: cfg.TestSource == config.TestsForge,
	}
	if m.GreenCommand == s.commandDigest() {
		in.Green = m.LastGreen
	}
	if in.Parents, err = s.history(ctx, s.Workspace, m.Commit); err != nil {
		return plan, err
	}
	if in.Reverts, err = s.reverts(ctx); err != nil {
		return plan, err
	}
	conclusion, next := search.Next(in)
	plan.Trials, plan.Next, m.Conclusion = len(own), next, &conclusion
	if next != nil && conclusion.Verdict != state.Red {
		return plan, nil
	}
	if next != nil {
		if doubt, err := s.greenInCI(ctx, m); err != nil || doubt == "" {
			plan.Report = new(m.interim(cfg))
			return plan, err
		}
		plan.Next, conclusion.Interrupted = nil, true // no commit is sought while CI passes this one
	}
	if err := s.describe(ctx, conclusion.Blames, in.Parents); err != nil {
		return plan, err
	}
	if m.Shallow, err = s.Workspace.IsShallow(ctx); err != nil {
		return plan, err
	}
	if m.countFlakes(own, s.Now); conclusion.Verdict == state.Green {
		m.Result, m.LastGreen, m.GreenCommand, m.Episode = green, m.Commit, s.commandDigest(), ""
		m.GreenVersions = green.Versions
		m.Result.Flaky, m.Critical, m.Unreached, m.Earlier = conclusion.Flaky, false, nil, nil
	}
	return s.end(ctx, plan, m)
}

func (s Search) end(ctx context.Context, plan Plan, m Memory) (Plan, error) {
	report := m.report(s.Project.Config)
	doubt, err := s.greenInCI(ctx, m) // which may have finished meanwhile
	if doubt != "" {
		report = setupFinding(m.Commit, doubt)
	}
	report.Flaky = m.Flaky
	plan.Report, plan.Memory = &report, m
	return plan, err
}

// describe gives each culprit and suspect its subject and author.
func (s Search) describe(ctx context.Context, blames []state.Blame, parents map[string][]string) error {
	for i := range blames {
		b := &blames[i]
		if b.Commits, b.Tests = b.Commits[:min(len(b.Commits), keptCommits)], b.Tests[:min(len(b.Tests), keptNames)]; b.Kind == state.Range {
			continue
		}
		commits, err := s.Workspace.Log(ctx, "", b.Commits[0], 1)
		if err != nil {
			return err
		}
		b.Subject, b.Author, b.IsMerge = commits[0].Subject, commits[0].Author, len(parents[b.Commits[0]]) > 1
	}
	return nil
}

// Trial makes the search's nth trial, unless the journal has it.
func (s Search) Trial(ctx context.Context, n int, step search.Step) error {
	_, own, err := s.trials()
	if err != nil || len(own) > n {
		return err
	}
	m, _ := s.withReruns(own)
	ctx, worked := limiter.Measure(ctx)
	result, err := s.run(ctx, step, m.Result.Failures)
	_, refused := errors.AsType[*fault.Final](err)
	_, outage := errors.AsType[*fault.Wait](err)
	// An old commit may need a host that is gone, which is no reason to give up on the others.
	old := step.Commit != m.Commit && step.Commit != m.LastGreen
	if refused && len(step.Held) > 0 || old && (refused || outage && s.Project.Config.TestSource != config.TestsForge) {
		result, err = testrun.Unknown(err.Error()), nil
	}
	if err == nil && step.IsRerunOf(m.Commit) {
		err = store.WriteJSON(s.file(fmt.Sprint(n, ".json")), result)
	}
	if err != nil {
		return err
	}
	trial := m.trialOf(result, step)
	trial.Took = worked()
	return s.Home.AddTrial(m.Episode, n, trial, time.Now().UTC())
}

func (s Search) run(ctx context.Context, step search.Step, failures testrun.Failures) (result testrun.Result, err error) {
	cfg, w := s.Project.Config, s.Workspace
	if cfg.TestSource == config.TestsForge {
		checks, err := s.CI.Checks(ctx, step.Commit)
		if err != nil {
			return result, err
		}
		return s.resultInCI(ctx, step.Commit, checks)
	}
	if err := w.Fetch(ctx, s.Project.Remote, s.Memory.Commit); err != nil {
		return result, err
	}
	// Each search does setup anew, so that the head never passes on older dependencies than it failed with.
	source := workspace.Source{Commit: step.Commit, Owner: s.Memory.Search, Held: s.Memory.GreenVersions.Before(step.Held)}
	if step.Onto != "" { // only a branch's sum was reviewed, so one of its commits is trusted no more than a model's patch
		source.Commit, source.Untrusted = step.Onto, true
		if source.Patch, err = w.PatchBetween(ctx, step.Onto, step.Commit); err != nil {
			return result, err
		}
	}
	log := s.file(fmt.Sprintf("%.7s.log", step.Commit))
	if len(step.Held) > 0 {
		log = s.file("old-versions.log")
	}
	return w.Run(ctx, workspace.Trial{Source: source, Command: cfg.TestCommand, Step: step, Failures: failures, Log: log})
}
