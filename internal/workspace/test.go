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

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/testrun"
)

// maxLogPerRun keeps a test that prints for ever from filling the disk. The verdict still rests on all of the output.
const maxLogPerRun = 256 << 20

// offline matches the signs that our own network is down, as against a host that does not exist.
var offline = regexp.MustCompile(`(?i)network is unreachable|temporary failure in name resolution|server misbehaving|:53\b.*(refused|timeout)|\b(EAI_AGAIN|ENETUNREACH)\b`)

// Test runs a test command in the prepared tree. Failures run once more, alone
// where the runner allows; if any then passes, a second full run decides. Each
// run starts from a clean tree and has test_timeout_seconds. The redacted log goes
// to logPath, unless that is empty. The result says which of the watched files the
// tests wrote to. Tests that may use the network and find none are a fault.Wait.
func (w *Workspace) Test(ctx context.Context, command, logPath string, watched ...string) (testrun.Result, error) {
	if strings.TrimSpace(command) == "" {
		return testrun.Unknown("No way to run the tests was found. Set test_command."), nil
	}
	if w.source == nil {
		return testrun.Result{}, errUnprepared
	}
	log, err := createLog(logPath)
	if err != nil {
		return testrun.Result{}, fmt.Errorf("write the test log: %w", err)
	}
	s := session{w: w, source: *w.source, log: log, watched: watched}
	s.source.FreshSetup = false // a rerun starts from that setup
	result, err := s.judge(ctx, command)
	result.Duration, result.Once, result.Rewritten = s.took, s.first, s.rewritten
	if sign := offline.FindString(result.Cause); err == nil && sign != "" && w.project.Config.Sandbox.Network {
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

// session is the runs of one Test.
type session struct {
	w                  *Workspace
	source             Source
	log                *testLog
	watched, rewritten []string
	took, first        time.Duration
}

func (s *session) judge(ctx context.Context, command string) (testrun.Result, error) {
	first, err := s.run(ctx, command)
	if err != nil || first.Verdict != state.Red || first.BuildFailed() {
		return first, err
	}
	if narrow := first.Rerun(command); narrow != "" {
		if alone, err := s.rerun(ctx, narrow); err != nil || first.ConfirmedBy(alone) {
			return first, err
		}
	}
	second, err := s.rerun(ctx, command)
	if err != nil {
		return first, err
	}
	return testrun.Settle(first, second), nil
}

// rerun first takes away what the last run wrote, on which a test might pass.
func (s *session) rerun(ctx context.Context, command string) (testrun.Result, error) {
	if problem, err := s.w.Prepare(ctx, s.source); err != nil || problem != "" {
		return testrun.Unknown(problem), err
	}
	return s.run(ctx, command)
}

func (s *session) run(ctx context.Context, command string) (testrun.Result, error) {
	w := s.w
	stale, written := w.junitFiles(), w.watch(s.watched)
	s.log.printf("$ %s\n", plain.Text(w.project.Mask(command)))
	reader := testrun.NewReader(testrun.Options{Redact: w.project.Mask, Log: s.log, Declares: w.declares, Holds: w.holds})
	ended, err := w.Shell(ctx, testrun.Script(command), ShellOptions{
		Timeout: w.project.Config.TestTimeout.Duration(), Output: reader.Output(), Stdout: reader.Reports(),
	})
	if err == nil {
		w.readJUnit(reader, stale)
	}
	result := reader.Result(testrun.Exit{Code: ended.ExitCode, TimedOut: ended.TimedOut}) // also when stopped, so that the log shows how far it came
	if err != nil {
		return testrun.Result{}, err
	}
	s.took, s.first = s.took+ended.Duration, cmp.Or(s.first, ended.Duration)
	s.rewritten = slices.Compact(slices.Sorted(slices.Values(append(s.rewritten, written()...))))
	if s.log.room <= 0 {
		s.log.printf("\n[the log stops at %d MB]\n%s\n", maxLogPerRun>>20, result.Evidence)
	}
	s.log.printf("\n[status %d after %s: %s]\n\n", ended.ExitCode, ended.Duration.Round(time.Millisecond), cmp.Or(result.Cause, result.Summary()))
	return result, nil
}

// readable redacts last, since colours may stand in the middle of a secret.
func (w *Workspace) readable(out *plain.HeadTailBuffer) string {
	return w.project.Mask(testrun.Readable(out.String()))
}
