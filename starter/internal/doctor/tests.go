package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/engine"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

const (
	// checkoutSlot is a checkout of the doctor's own, so that no cycle waits for it.
	checkoutSlot = "doctor"
	// noTimeLimit stands in for the time limits, which the run is there to find out.
	noTimeLimit config.Seconds = 24 * 60 * 60
	// progressInterval is how often a long step says that it is still running.
	progressInterval = time.Minute
)

func (d *doctor) checkTests(ctx context.Context) {
	cfg := d.p.Config
	suites, err := workspace.DetectDefault(ctx, d.p.Dir, cfg)
	if err == nil { // otherwise the check of git has reported it, and the run detects for itself
		cfg.TestCommand = workspace.CommandsOf(cfg, suites).Test
	}
	if d.p.Config.TestCommand == config.Auto && cfg.TestSource != config.TestsForge {
		for _, suite := range suites.NotRun() {
			d.report(Warning, suite.Name()+" is not run: "+suite.NotRun, "Write a test_command that runs it too.")
		}
	}
	if len(cfg.CheckCommands) == 0 && cfg.TestSource != config.TestsForge {
		if checks, _ := workspace.DetectChecks(ctx, d.p.Dir, cfg); len(checks) > 0 {
			d.report(Skipped, "the repository configures checks that are not run: `"+strings.Join(checks, "`, `")+"`", "List those that pass in check_commands.")
		}
	}
	switch {
	case cfg.TestSource == config.TestsForge:
		d.report(Skipped, "results come from the forge's CI (test_source)", "")
	case cfg.TestCommand == "" && d.RunTests:
		d.report(Failed, "there is no test command", "Set test_command.")
	case cfg.TestCommand == "":
		d.report(Warning, "there is no test command, so every change needs a person", "Set test_command.")
	case !d.RunTests:
		d.report(Skipped, "`"+d.Command+" doctor --tests` runs `"+cfg.TestCommand+"` in the sandbox", "")
	default:
		if err := d.runTests(ctx); err != nil && ctx.Err() == nil {
			d.report(Failed, err.Error(), "")
		}
	}
}

// runTests runs setup and the tests on the default branch as a cycle would, but for as long as they take.
func (d *doctor) runTests(ctx context.Context) error {
	project, head, err := d.p.Workspaces(ctx)
	if err != nil {
		return err
	}
	project.Config.TestTimeout = max(project.Config.TestTimeout, noTimeLimit)
	project.Config.SetupTimeout = max(project.Config.SetupTimeout, noTimeLimit)
	w, err := workspace.Open(ctx, project, checkoutSlot)
	if err != nil {
		return err
	}
	defer func() { _ = w.Close() }()

	done := d.announce("setting up a checkout of %.8s", head)
	problem, err := w.Prepare(ctx, workspace.Source{Commit: head, FreshSetup: true})
	setup := done()
	if err != nil {
		return err
	}
	if problem != "" {
		d.report(Failed, problem, "")
		return nil
	}
	if w.Commands().Setup == "" {
		setup = 0
	} else {
		d.report(OK, "setup took "+engine.FormatDuration(setup), "")
	}

	log := d.p.Home.Path("cycles", "doctor.log")
	done = d.announce("running `%s`, with no time limit", w.Commands().Test)
	result, err := w.Test(ctx, w.Commands().Test, log)
	done()
	if err != nil {
		return err
	}
	d.reportTestRun(result.WithoutChecks(), setup, log)
	d.reportChecks(result, log)
	return nil
}

// reportChecks gives each of check_commands that ran a finding of its own.
func (d *doctor) reportChecks(result testrun.Result, log string) {
	for _, test := range result.Tests {
		switch failure := result.Failures.Named(test.Name); {
		case test.Kind != testrun.Check:
		case failure == nil:
			d.report(OK, test.Name+" passes", "")
		case failure.Advice != "":
			d.report(Failed, test.Name+" cannot be judged", failure.Advice+" The log is in "+log)
		default:
			d.report(Warning, test.Name+" fails: "+plain.Line(failure.Error, 200), "The log is in "+log)
		}
	}
}

// announce reports a long step, and again each minute. done returns how long it took.
func (d *doctor) announce(format string, args ...any) (done func() time.Duration) {
	what, began := d.vault.Redact(fmt.Sprintf(format, args...)), time.Now()
	d.p.Notify("%s", what)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				d.p.Notify("still %s, after %s", what, engine.FormatDuration(time.Since(began)))
			}
		}
	}()
	return func() time.Duration {
		cancel()
		return time.Since(began)
	}
}

func (d *doctor) reportTestRun(result testrun.Result, setup time.Duration, log string) {
	summary := fmt.Sprintf("%s, in %s", result.Summary(), engine.FormatDuration(result.Duration))
	switch {
	case result.Doubt() != "":
		doubt := result.Doubt()
		if c := result.Counts; c.Passed+c.Failed > 0 { // which tells one test's trouble from the whole suite's
			doubt = fmt.Sprintf("%d passed, %d failed, %d skipped. %s", c.Passed, c.Failed, c.Skipped, doubt)
		}
		d.report(Failed, doubt, "The log is in "+log)
		return
	case result.Counts.Green:
		d.report(OK, summary, "")
	default:
		d.report(Warning, summary+"; failing: "+plain.Line(strings.Join(result.Failing(), ", "), 300),
			"If they pass outside the sandbox, see docs/sandbox.md. The log is in "+log)
	}
	for _, raise := range engine.LimitsToRaise(d.p.Config, setup, result.Duration) {
		status := Warning
		if raise.Hard {
			status = Failed
		}
		d.report(status, raise.Why, fmt.Sprintf("Set %s to %d.", raise.Key, raise.To))
	}
}
