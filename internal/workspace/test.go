package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/testrun"
)

const (
	// maxLogPerRun bounds one run's share of the log.
	maxLogPerRun = 2 << 20
	// keptBytes is how much of each end of a command's output is read.
	keptBytes = 16 << 20
)

// offline matches the signs that our own network is down, as against a host that does not exist.
var offline = regexp.MustCompile(`(?i)network is unreachable|temporary failure in name resolution|server misbehaving|:53\b.*(refused|timeout)|\b(EAI_AGAIN|ENETUNREACH)\b`)

// Test runs a test command in the prepared tree. Failures run once more, alone
// where the runner allows; if any then passes, a second full run decides. Each
// run has test_timeout_seconds. The redacted log goes to logPath, unless that is empty.
// Tests that may use the network and find none are a fault.Wait.
func (w *Workspace) Test(ctx context.Context, command, logPath string) (testrun.Result, error) {
	if strings.TrimSpace(command) == "" {
		return testrun.Result{Setup: "No way to run the tests was found. Set test_command."}, nil
	}
	s := session{w: w}
	result, err := s.judge(ctx, command)
	result.Duration, result.Once = s.took, s.first
	if sign := offline.FindString(result.Setup); err == nil && sign != "" && w.project.Config.Sandbox.Network {
		err = fault.Waitf(0, "the tests need the network, and this machine has none (%s)", sign)
	}
	if s.log.Len() > 0 && logPath != "" { // also when stopped, to show how far it came
		if logErr := writeLog(logPath, s.log.String()); err == nil {
			err = logErr
		}
	}
	return result, err
}

func writeLog(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return fmt.Errorf("write the test log: %w", err)
	}
	return renameio.WriteFile(name, []byte(text), 0o600, renameio.WithStaticPermissions(0o600))
}

// session is the runs of one Test.
type session struct {
	w           *Workspace
	log         strings.Builder
	took, first time.Duration
}

func (s *session) judge(ctx context.Context, command string) (testrun.Result, error) {
	first, err := s.run(ctx, command)
	if err != nil || first.Counts.Green || first.BuildFailed || first.Setup != "" {
		return first.Result, err
	}
	if narrow := first.Rerun(command); narrow != "" {
		if alone, err := s.run(ctx, narrow); err != nil || first.ConfirmedBy(alone) {
			return first.Result, err
		}
	}
	second, err := s.run(ctx, command)
	if err != nil {
		return first.Result, err
	}
	return testrun.Settle(first.Result, second.Result), nil
}

func (s *session) run(ctx context.Context, command string) (testrun.Reading, error) {
	w := s.w
	stale := w.junitFiles()
	out := plain.Ends{Head: keptBytes, Tail: keptBytes}
	ended, err := w.Shell(ctx, testrun.Script(command), ShellOptions{Timeout: w.project.Config.TestTimeout.Duration(), Output: &out})
	text := w.readable(&out)
	s.took, s.first = s.took+ended.Duration, cmp.Or(s.first, ended.Duration)
	fmt.Fprintf(&s.log, "$ %s\n%s\n", plain.Text(w.project.Scrub(command)), bothEnds(text, maxLogPerRun))
	if err != nil {
		return testrun.Reading{}, err
	}
	reading := testrun.Read(testrun.Run{
		Output: text, ExitCode: ended.ExitCode, TimedOut: ended.TimedOut, Clipped: out.Lost() > 0,
		JUnit: w.junitReports(stale), Dir: w.Dir(), Declares: w.declares,
	})
	fmt.Fprintf(&s.log, "[status %d after %s: %s]\n\n", ended.ExitCode, ended.Duration.Round(time.Millisecond), reading.Summary())
	if len(text) > maxLogPerRun { // the failures may be in the part left out
		fmt.Fprintf(&s.log, "%s\n\n", reading.Evidence)
	}
	return reading, nil
}

// readable redacts last, since colours may stand in the middle of a secret.
func (w *Workspace) readable(out *plain.Ends) string {
	return w.project.Scrub(testrun.Readable(out.String()))
}

func bothEnds(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return plain.Clip(text, limit/2) + "\n" + plain.Tail(text, limit/2)
}
