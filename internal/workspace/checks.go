package workspace

import (
	"context"
	"errors"
	"time"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/testrun"
)

// addChecks runs each check on a clean tree: a formatter would judge what the tests have left, and a linter may edit.
func (w *Workspace) addChecks(ctx context.Context, result testrun.Result, commands []string, used bool, log *testLog) (testrun.Result, error) {
	src := *w.source
	src.FreshSetup = false
	for i, command := range commands {
		if used || i > 0 {
			if problem, err := w.Prepare(ctx, src); err != nil || problem != "" {
				return resultOfProblem(problem), err
			}
		}
		run, err := w.runCheck(ctx, command, log)
		if err != nil {
			return testrun.Result{}, err
		}
		result = result.WithCheck(run)
	}
	return result, nil
}

func (w *Workspace) runCheck(ctx context.Context, command string, log *testLog) (testrun.CheckRun, error) {
	log.printf("\n$ %s\n", plain.Text(w.project.Mask(command)))
	reader := testrun.NewReader(testrun.Options{Redact: w.project.Mask, Log: log, Declares: w.declares})
	ended, err := w.Shell(ctx, command, ShellOptions{Timeout: w.project.Config.TestTimeout.Duration(), Output: reader.Output()})
	run := reader.Check(command, w.Dir(), testrun.Exit{Code: ended.ExitCode, TimedOut: ended.TimedOut})
	if run.Duration = ended.Duration; err == nil {
		log.printf("\n[status %d after %s]\n", ended.ExitCode, ended.Duration.Round(time.Millisecond))
	}
	return run, err
}

// Check runs one command as a check of a source. A problem is as Prepare's.
func (w *Workspace) Check(ctx context.Context, src Source, command string) (run testrun.CheckRun, problem string, err error) {
	if problem, err = w.Prepare(ctx, src); err != nil || problem != "" {
		return run, problem, err
	}
	log, err := createLog("")
	if err != nil {
		return run, "", err
	}
	run, err = w.runCheck(ctx, command, log)
	return run, "", errors.Join(err, log.file.Close())
}
