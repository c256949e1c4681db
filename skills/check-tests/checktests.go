// Package checktests is the built-in skill that watches the default branch's tests.
package checktests

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the contract
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

// Contract is the skill's SKILL.md.
//
//go:embed SKILL.md
var Contract []byte

const (
	reuseFor    = 24 * time.Hour
	slot        = workspace.Observe
	keptEarlier = 100
)

// Input is what one run needs.
type Input struct {
	Project workspace.Options
	Head    string // the default branch's commit
	Lens    state.Lens
	Memory  Memory
	Now     time.Time
	Run     string   // names this run, and the search that a failure starts
	LogPath string   // where the test log goes
	LogName string   // what reports call it
	CI      forge.CI // nil on a forge with no CI
	// Fresh asks for a new run whatever is remembered, with setup from nothing.
	Fresh bool
}

// Memory is the last run that passed or failed. The zero value is a first run.
type Memory struct {
	Commit string         `json:"commit,omitempty"`
	Config string         `json:"config,omitempty"` // a digest of the settings that tests depend on
	At     time.Time      `json:"at,omitzero"`
	Result testrun.Result `json:"result"`
	// Stale says that a change's trials have since come out otherwise, so neither the run nor its setup is reused.
	Stale bool `json:"stale,omitempty"`
	// Unreached are the tests that ran before, and that a failure has since kept from running.
	Unreached []testrun.Test `json:"unreached,omitempty"`
	// Newest are the failures that came last.
	Newest []string `json:"newest,omitempty"`
	// Gone tells of failing tests that this commit skips or drops.
	Gone         string  `json:"gone,omitempty"`
	Log          string  `json:"log,omitempty"` // as Input.LogName
	Critical     bool    `json:"critical,omitempty"`
	CoverageDrop float64 `json:"coverage_drop,omitempty"`

	// LastGreen is the control, for as long as the test command is GreenCommand. Another command's green says nothing.
	LastGreen    string `json:"last_green,omitempty"`
	GreenCommand string `json:"green_command,omitempty"` // a digest
	// GreenVersions are those that LastGreen passed with.
	GreenVersions deps.Versions `json:"green_versions,omitempty"`
	// Search judges the run's failures, and has ended once there is a Conclusion. Episode is the first search since the last green.
	Search     string             `json:"search,omitempty"`
	Episode    string             `json:"episode,omitempty"`
	Conclusion *search.Conclusion `json:"conclusion,omitempty"`
	// Earlier failed before in the episode. A pass of theirs is recorded, in case they fail again.
	Earlier testrun.Failures `json:"earlier,omitempty"`
	Shallow bool             `json:"shallow,omitempty"` // the search had only part of the history

	Flaky     []state.Flake    `json:"flaky,omitempty"`
	FlakyRuns testrun.Failures `json:"flaky_runs,omitempty"` // how to run them alone
}

func (m Memory) searching() bool { return m.Search != "" && m.Conclusion == nil }

// Run tests the head of the default branch once, and returns the memory for the next run.
// A failure is no verdict yet: its report asks for a search.
func Run(ctx context.Context, in Input) (report state.Report, memory Memory, err error) {
	lessons := in.adoptLens()
	if in.Project.Config.TestSource == config.TestsForge {
		report, memory, err = in.fromForge(ctx)
	} else {
		report, memory, err = in.fromSandbox(ctx)
	}
	report.Flaky, report.Lens = memory.Flaky, lessons
	return report, memory, err
}

func (in Input) fromSandbox(ctx context.Context) (state.Report, Memory, error) {
	if in.Project.Config.TestCommand == "" && len(in.Project.Config.LocalChecks()) == 0 {
		return setupFinding(in.Head, "No way to run the tests was found. Set test_command."), in.Memory, nil
	}
	if refusal, err := in.Project.Refusal(ctx); err != nil || refusal != "" {
		return setupFinding(in.Head, refusal), in.Memory, err
	}
	report, memory := in.Memory.report(in.Project.Config), in.Memory
	if !in.reusable() {
		result, err := in.test(ctx)
		if err != nil {
			return state.Report{}, in.Memory, err
		}
		if result.Verdict == state.Unknown && len(result.Failures) == 0 {
			return setupFinding(in.Head, withLog(result.Cause, result, in.LogName)), in.Memory, nil
		}
		report, memory = in.conclude(result)
	}
	if memory.searching() { // a flaky test is green in CI too
		return report, memory, nil
	}
	if doubt, err := in.greenInCI(ctx, memory); err != nil || doubt != "" {
		return setupFinding(in.Head, doubt), in.Memory, err
	}
	return report, memory, nil
}

func (in Input) test(ctx context.Context) (testrun.Result, error) {
	w, err := workspace.Open(ctx, in.Project, slot)
	if err != nil {
		return testrun.Result{}, err
	}
	defer func() { _ = w.Close() }()
	fresh := in.Fresh || in.Memory.Stale || in.Memory.Conclusion != nil && len(in.Memory.Conclusion.Releases) > 0 // the next release may have mended it
	return w.Run(ctx, workspace.Trial{
		Source: workspace.Source{Commit: in.Head, Owner: slot, FreshSetup: fresh}, Command: in.Project.Config.TestCommand, Log: in.LogPath,
	})
}

// reusable reports whether the remembered run still stands for Head. One that the surroundings may have swayed does not.
func (in Input) reusable() bool {
	m := in.Memory
	age := in.Now.Sub(m.At)
	doubted := m.Conclusion != nil && (m.Conclusion.Verdict == state.Unknown || m.Conclusion.Interrupted)
	return !in.Fresh && !m.Stale && m.Result.Verdict != "" && m.Commit == in.Head && m.Config == in.configDigest() && age >= 0 && age < reuseFor && !doubted
}

// HasVerdict reports whether the remembered run stands for Head, and no search is still judging it.
func (in Input) HasVerdict() bool { return in.reusable() && !in.Memory.searching() }

func (in Input) configDigest() string {
	c := in.Project.Config
	return digest(fmt.Sprintf("%q %v %v %#v", [][]string{
		append([]string{c.TestCommand, c.TestSource, c.TestJUnitXML, c.SetupCommand}, c.CheckCommands...), c.SetupEnv,
	}, c.TestTimeout, c.SetupTimeout, c.Sandbox))
}

func (in Input) commandDigest() string {
	c := in.Project.Config
	return digest(strings.Join(append([]string{c.TestSource, c.TestCommand}, c.CheckCommands...), " "))
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// conclude sets a fresh result against the last.
func (in Input) conclude(result testrun.Result) (state.Report, Memory) {
	last := in.Memory
	m := Memory{
		Commit: in.Head, Config: in.configDigest(), At: in.Now, Result: result,
		LastGreen: last.LastGreen, GreenCommand: last.GreenCommand, GreenVersions: last.GreenVersions, Flaky: last.Flaky, FlakyRuns: last.FlakyRuns,
	}
	if result.Counts.Green {
		m.LastGreen, m.GreenCommand, m.GreenVersions = in.Head, in.commandDigest(), result.Versions
		m.countFlakes([]search.Trial{m.firstTrial()}, in.Now)
	} else if m.Search, m.Episode = in.Run, last.Episode; m.Episode == "" || last.Config != m.Config {
		m.Episode = in.Run
	} else {
		earlier := last.Result.Failures.With(last.Earlier).Where(func(f testrun.Failure) bool { return f.Name != search.Varying })
		m.Earlier = earlier[:min(len(earlier), keptEarlier)]
	}
	if in.Project.Config.TestSource != config.TestsForge {
		m.Log = in.LogName
	}
	fresh := result.Failing()
	if last.Result.Verdict != "" { // on a first run nothing is known to have just broken
		c := testrun.Compare(last.Result, result, last.Unreached)
		fresh, m.Unreached, m.Gone = c.NewFailures, c.Unreached, gone(c)
		if m.Newest = fresh; len(fresh) == 0 && !result.Counts.Green {
			m.Newest = last.Newest
		}
		m.Critical = testrun.Causes(fresh) > criticalFailures
	}
	newFailures := testrun.Causes(fresh)
	if result.Verdict == state.Unknown && result.Cause != last.Result.Cause { // setup, or the time limit
		newFailures++
	}
	if m.Gone == "" && last.Commit == m.Commit {
		m.Gone = last.Gone
	}
	if last.Config == m.Config {
		m.CoverageDrop = coverageDrop(last.Result, result)
	}
	report := m.report(in.Project.Config)
	report.Fields = fields(newFailures, m.CoverageDrop)
	return report, m
}

// Known returns each test as it last ran.
func (m Memory) Known() []testrun.Test { return slices.Concat(m.Result.Tests, m.Unreached) }
