package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testrun"
)

// maxLogPerRun keeps a test that prints for ever from filling the disk. The verdict still rests on all of the output.
const maxLogPerRun = 256 << 20

// offline matches the signs that our own network is down, as against a host that does not exist.
var offline = regexp.MustCompile(`(?i)network is unreachable|temporary failure in name resolution|server misbehaving|:53\b.*(refused|timeout)|\b(EAI_AGAIN|ENETUNREACH)\b`)

// Test runs a test command once in the prepared tree, and then the checks, each within test_timeout_seconds. The redacted log
// goes to logPath, unless that is empty. Tests that may use the network and find none are a fault.Wait.
func (w *Workspace) Test(ctx context.Context, command, logPath string) (testrun.Result, error) {
	return w.test(ctx, command, w.project.Config.LocalChecks(), Trial{Log: logPath})
}

func (w *Workspace) test(ctx context.Context, command string, checks []string, t Trial) (testrun.Result, error) {
	hasTests := strings.TrimSpace(command) != ""
	if !hasTests && len(checks) == 0 {
		return testrun.Unknown("No way to run the tests was found. Set test_command."), nil
	}
	if w.source == nil {
		return testrun.Result{}, errUnprepared
	}
	log, err := createLog(t.Log)
	if err != nil {
		return testrun.Result{}, fmt.Errorf("write the test log: %w", err)
	}
	result := testrun.NothingRun()
	if hasTests {
		result, err = w.runLogged(ctx, command, t, log)
	}
	if err == nil && result.TakesChecks() {
		result, err = w.addChecks(ctx, result, checks, hasTests, log)
	}
	if err == nil && !t.Step.Alone {
		w.adviseOfMissing(ctx, result.Failures)
	}
	if sign := offline.FindString(result.Doubt()); err == nil && sign != "" && w.project.Config.Sandbox.Network {
		err = fault.Waitf(0, "the tests need the network, and this machine has none (%s)", sign)
	}
	if logErr := errors.Join(log.err, log.file.Close()); err == nil && logErr != nil {
		err = fmt.Errorf("write the test log: %w", logErr)
	}
	return result, err
}

// testLog is a log file that takes so many bytes, and keeps its first error.
type testLog struct {
	file *os.File
	room int
	err  error
}

func createLog(name string) (*testLog, error) {
	name = cmp.Or(name, os.DevNull)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	return &testLog{file: file}, err
}

func (l *testLog) Write(p []byte) (int, error) {
	if l.room > 0 && l.err == nil {
		l.room -= len(p)
		_, l.err = l.file.Write(p)
	}
	return len(p), nil
}

// printf writes a line of ours, after which a run has its whole room.
func (l *testLog) printf(format string, args ...any) {
	l.room = maxLogPerRun
	fmt.Fprintf(l, format, args...)
}

func (w *Workspace) runLogged(ctx context.Context, command string, t Trial, log *testLog) (testrun.Result, error) {
	stale, written := w.junitFiles(), w.watch(t.Watched)
	log.printf("$ %s\n", plain.Text(w.project.Mask(command)))
	options := testrun.Options{Redact: w.project.Mask, Log: log, Declares: w.declares, Holds: w.holds}
	if w.project.Config.Sandbox.Mode != config.SandboxOff && sandbox.Probe(ctx).Strength != sandbox.Full {
		options.PartialSandbox = sandbox.FullSandboxAdvice
	}
	reader := testrun.NewReader(options)
	ended, err := w.Shell(ctx, testrun.Script(command), ShellOptions{
		Timeout: cmp.Or(t.Step.Limit, w.project.Config.TestTimeout.Duration()), Output: reader.Output(), Stdout: reader.Reports(),
	})
	if err == nil {
		w.readJUnit(reader, stale)
	}
	result := reader.Result(testrun.Exit{Code: ended.ExitCode, TimedOut: ended.TimedOut}) // also when stopped, so that the log shows how far it came
	if err != nil {
		return testrun.Result{}, err
	}
	result.Duration, result.Rewritten = ended.Duration, written()
	if log.room <= 0 {
		log.printf("\n[the log stops at %d MB]\n%s\n", maxLogPerRun>>20, result.Evidence)
	}
	log.printf("\n[status %d after %s: %s]\n", ended.ExitCode, ended.Duration.Round(time.Millisecond), cmp.Or(result.Cause, result.Summary()))
	_, selected := result.Failures.Only(command)
	for i, f := range result.Failures {
		result.Failures[i].Alone = slices.Contains(selected, f.Name)
	}
	return result, nil
}

// readable redacts last, since colours may stand in the middle of a secret.
func (w *Workspace) readable(out *plain.HeadTailBuffer) string {
	return w.project.Mask(testrun.Readable(out.String()))
}
