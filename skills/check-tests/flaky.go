package checktests

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/testrun"
)

const (
	// FlakySource starts the source of the action to mend a flaky test.
	FlakySource = "flaky:"
	// offeredFlakes is how many such actions are queued, the worst first.
	offeredFlakes = 3
	// lensPrefix starts the items in which the first release kept flaky tests.
	lensPrefix = "flaky: "
)

// asked returns the tests whose outcome each trial records.
func (m Memory) asked() testrun.Failures {
	asked := m.Result.Failures.With(m.Earlier)
	for _, f := range m.Flaky {
		asked = asked.With(testrun.Failures{m.FlakyTest(f.Name)})
	}
	return asked
}

// FlakyTest returns a flaky test as it last failed.
func (m Memory) FlakyTest(name string) testrun.Failure {
	if f := m.FlakyRuns.Named(name); f != nil {
		return *f
	}
	return testrun.Failure{Test: testrun.Test{Name: name}}
}

func (m *Memory) countFlakes(trials []search.Trial, now time.Time) {
	m.Flaky = search.Flakes(m.Flaky, trials, now)
	m.FlakyRuns = slices.Concat(m.Result.Failures, m.FlakyRuns.Where(func(f testrun.Failure) bool { return m.Result.Failures.Named(f.Name) == nil })).
		Where(func(f testrun.Failure) bool {
			return slices.ContainsFunc(m.Flaky, func(flake state.Flake) bool { return flake.Name == f.Name })
		})
}

// flakyFindings offers the worst flaky tests as work, which starts only when a person asks for it.
func (m Memory) flakyFindings() (findings []state.Finding) {
	for _, f := range m.Flaky[:min(len(m.Flaky), offeredFlakes)] {
		findings = append(findings, state.Finding{
			Title:  plain.Line("Fix the flaky test "+f.Name, 120),
			Detail: fmt.Sprintf("It has failed %d of %d runs, on commits where it also passes. Its last error:\n%s", f.Failures, f.Runs, m.FlakyTest(f.Name).Error),
			Reach:  0.5, Impact: 1, Confidence: 0.5, Effort: 3,
			Origin: state.Origin{Source: FlakySource + digest(f.Name), Held: true},
		})
	}
	return findings
}

// FlakesFor returns the flaky tests that an action is to mend: its own, or those that a task names.
func (m Memory) FlakesFor(action state.Action, task string) []state.Flake {
	words := identifier.FindAllString(task, -1)
	return slices.DeleteFunc(slices.Clone(m.Flaky), func(f state.Flake) bool {
		parts := identifier.FindAllString(f.Name, -1)
		named := len(parts) > 0 && slices.Contains(words, parts[len(parts)-1]) && strings.Contains(strings.ToLower(task), "flak")
		return action.Source != FlakySource+digest(f.Name) && !named
	})
}

var identifier = regexp.MustCompile(`\w+`)

// adoptLens moves the flaky tests that the first release learned into the memory, and returns the lessons that retire them from the lens.
func (in *Input) adoptLens() (lessons []state.Lesson) {
	for _, item := range in.Lens.Signals {
		name, flaky := strings.CutPrefix(item.Item, lensPrefix)
		if !flaky {
			continue
		}
		lessons = append(lessons, state.Lesson{Kind: state.Signal, Item: item.Item})
		if in.Memory.Result.Verdict == "" && !slices.ContainsFunc(in.Memory.Flaky, func(f state.Flake) bool { return f.Name == name }) {
			// An item began at 0.3, and gained 0.1 each time that the test failed and then passed.
			seen := max(int(item.Confidence)/10-2, 1)
			in.Memory.Flaky = append(in.Memory.Flaky, state.Flake{Name: name, Runs: 2 * seen, Failures: seen, LastFailed: in.Lens.LastUpdated})
		}
	}
	return lessons
}
