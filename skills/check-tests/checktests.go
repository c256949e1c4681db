// Package checktests is the built-in skill that watches the default branch's tests.
package checktests

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the contract
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/forge"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

// Contract is the skill's SKILL.md.
//
//go:embed SKILL.md
var Contract []byte

const (
	reuseFor   = 24 * time.Hour
	maxCommits = 20
	slot       = workspace.Observe
)

// Input is what one run needs.
type Input struct {
	Project workspace.Options
	Head    string // the default branch's commit
	Lens    state.Lens
	Memory  Memory
	Now     time.Time
	LogPath string       // where the test log goes
	LogName string       // what reports call it
	Hosted  forge.Hosted // nil on a forge with no CI
	// Fresh asks for a new run whatever is remembered, with setup from nothing.
	Fresh bool
}

// Memory is the last run that gave a verdict. The zero value is a first run.
type Memory struct {
	Commit string         `json:"commit,omitempty"`
	Config string         `json:"config,omitempty"` // a digest of the settings that tests depend on
	At     time.Time      `json:"at,omitzero"`
	Result testrun.Result `json:"result"`
	// Unreached are the tests that ran before, and that a failure has since kept from running.
	Unreached []testrun.Test `json:"unreached,omitempty"`
	// Gone tells of failing tests that this commit skips or drops.
	Gone      string `json:"gone,omitempty"`
	Log       string `json:"log,omitempty"` // as Input.LogName
	LastGreen string `json:"last_green,omitempty"`
	// Commits are those since LastGreen, newest first, one line each.
	Commits      []string `json:"commits,omitempty"`
	Critical     bool     `json:"critical,omitempty"`
	CoverageDrop float64  `json:"coverage_drop,omitempty"`
	// Excused is set when the lens passed over a failure. Such a result is not
	// reused, so that the next cycle finds out whether the test is broken.
	Excused bool `json:"excused,omitempty"`
}

// Run judges the head of the default branch, and returns the memory for the next run.
// Red tests are a report, not an error.
func Run(ctx context.Context, in Input) (state.Report, Memory, error) {
	if in.Project.Config.TestSource == config.TestsForge {
		return in.fromForge(ctx)
	}
	if in.Project.Config.TestCommand == "" {
		return in.setupFinding("No way to run the tests was found. Set test_command."), in.Memory, nil
	}
	if refusal, err := in.Project.Refusal(ctx); err != nil || refusal != "" {
		return in.setupFinding(refusal), in.Memory, err
	}
	report, memory, err := in.fromSandbox(ctx)
	if err != nil || len(report.Findings) == 0 || in.Hosted == nil {
		return report, memory, err
	}
	checks, err := in.Hosted.Checks(ctx, in.Head)
	if _, unreadable := errors.AsType[*fault.Final](err); err != nil && !unreadable {
		return state.Report{}, in.Memory, err
	}
	if err == nil && checks.Verdict == forge.Green {
		const advice = `The tests fail here but CI is green on this commit. Mend setup_command or the sandbox keys, or set test_source to "forge". Failing: `
		return in.setupFinding(advice + plain.List(memory.Result.Failing(), 220)), in.Memory, nil
	}
	return report, memory, nil
}

func (in Input) fromSandbox(ctx context.Context) (state.Report, Memory, error) {
	if in.Reusable() {
		return in.Memory.report(in.Lens), in.Memory, nil
	}
	result, err := in.test(ctx)
	switch {
	case err != nil:
		return state.Report{}, in.Memory, err
	case result.Verdict == state.Unknown:
		return in.unknown(result), in.Memory, nil
	}
	return in.conclude(ctx, result)
}

func (in Input) test(ctx context.Context) (testrun.Result, error) {
	w, err := workspace.Open(ctx, in.Project, slot)
	if err != nil {
		return testrun.Result{}, err
	}
	defer func() { _ = w.Close() }()
	problem, err := w.Prepare(ctx, workspace.Source{Commit: in.Head, Owner: slot, FreshSetup: in.Fresh})
	if err != nil || problem != "" {
		return testrun.Unknown(problem), err
	}
	return w.Test(ctx, w.Commands().Test, in.LogPath)
}

// fromForge asks each time, since a person may have run CI again.
func (in Input) fromForge(ctx context.Context) (state.Report, Memory, error) {
	if in.Hosted == nil {
		return in.setupFinding(`This forge runs no CI. Set test_source to "local", or forge.kind to "github".`), in.Memory, nil
	}
	checks, err := in.Hosted.Checks(ctx, in.Head)
	switch {
	case err != nil:
		return state.Report{}, in.Memory, err
	case checks.Verdict == forge.Pending:
		return in.undecided("CI is still running"), in.Memory, nil
	case checks.Verdict != forge.Green && checks.Verdict != forge.Red:
		return in.undecided(`CI has reported nothing on this commit; if it never does, set test_source to "local"`), in.Memory, nil
	case in.Reusable() && in.Memory.Result.Counts.Green == (checks.Verdict == forge.Green):
		return in.Memory.report(in.Lens), in.Memory, nil
	case checks.Verdict == forge.Green:
		return in.conclude(ctx, testrun.PassedInCI())
	}
	log, err := FailureLog(ctx, in.Hosted, in.Head)
	if err != nil {
		return state.Report{}, in.Memory, err
	}
	return in.conclude(ctx, testrun.FailedInCI(in.Project.Mask(log), checks.Failed))
}

// FailureLog goes on without a log that may not be read: the names of the checks can be enough.
func FailureLog(ctx context.Context, hosted forge.Hosted, commit string) (string, error) {
	log, err := hosted.FailureLog(ctx, commit)
	if refused, ok := errors.AsType[*fault.Final](err); ok {
		return "The log could not be read: " + refused.Reason, nil
	}
	return log, err
}

// Reusable reports whether the remembered result still stands for Head.
func (in Input) Reusable() bool {
	m := in.Memory
	age := in.Now.Sub(m.At)
	return !in.Fresh && m.Result.Verdict != "" && m.Commit == in.Head && m.Config == in.configDigest() && age >= 0 && age < reuseFor && !m.Excused
}

func (in Input) configDigest() string {
	c := in.Project.Config
	return digest(fmt.Sprintf("%q %v %v %#v", [][]string{
		{c.TestCommand, c.TestSource, c.TestJUnitXML, c.SetupCommand}, c.SetupEnv,
	}, c.TestTimeout, c.SetupTimeout, c.Sandbox))
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// conclude sets a fresh result against the last.
func (in Input) conclude(ctx context.Context, result testrun.Result) (state.Report, Memory, error) {
	last := in.Memory
	m := Memory{Commit: in.Head, Config: in.configDigest(), At: in.Now, Result: result, LastGreen: last.LastGreen}
	if result.Counts.Green {
		m.LastGreen = in.Head
	} else if err := m.findCommits(ctx, in.Project); err != nil {
		return state.Report{}, last, err
	}
	if in.Project.Config.TestSource != config.TestsForge {
		m.Log = in.LogName
	}
	fresh := result.Failing()
	if last.Result.Verdict != "" { // on a first run nothing is known to have just broken
		c := testrun.Compare(last.Result, result, last.Unreached)
		fresh, m.Unreached, m.Gone = c.NewFailures, c.Unreached, gone(c)
		m.Critical = testrun.Causes(fresh) > criticalFailures
	}
	if m.Gone == "" && last.Commit == m.Commit {
		m.Gone = last.Gone
	}
	if last.Config == m.Config {
		m.CoverageDrop = coverageDrop(last.Result, result)
	}
	_, excused := m.split(in.Lens)
	m.Excused = len(excused) > 0

	report := m.report(in.Lens)
	report.Fields = fields(testrun.Causes(without(fresh, excused)), m.CoverageDrop)
	report.Lens = lessons(in.Lens, last.Result, result)
	return report, m, nil
}

// Known returns each test as it last ran.
func (m Memory) Known() []testrun.Test { return slices.Concat(m.Result.Tests, m.Unreached) }

func (m *Memory) findCommits(ctx context.Context, project workspace.Options) error {
	if m.LastGreen == "" || m.LastGreen == m.Commit {
		return nil
	}
	w, err := workspace.Open(ctx, project, slot)
	if err != nil {
		return err
	}
	defer func() { _ = w.Close() }()
	if err := w.Fetch(ctx, project.Remote, m.Commit); err != nil {
		return err
	}
	commits, err := w.Log(ctx, m.LastGreen, m.Commit, maxCommits+1)
	if err != nil { // a rewritten history may have lost the green commit; the alert matters more
		return ctx.Err()
	}
	for _, c := range commits {
		m.Commits = append(m.Commits, plain.Line(project.Mask(fmt.Sprintf("%.7s %s (%s)", c.SHA, c.Subject, c.Author)), 100))
	}
	return nil
}
