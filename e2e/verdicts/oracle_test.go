package verdicts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
)

// truth is what a runner did on a fresh clone. The verdict is its exit status, and the
// tests themselves note when they begin and pass, so no runner's report is read.
type truth struct {
	verdict      state.Verdict // unknown if there was no test to run
	ran, failing []string
	output       string
}

// noTests matches the runners that fail for finding none, but for pytest, which has an exit status for it.
var noTests = regexp.MustCompile(`No tests found|No test files found|NO TESTS RAN`)

func askRunner(t *testing.T, repo *gittest.Repo, install, command string) (truth truth) {
	clone, temp := repo.Clone("--depth=1"), t.TempDir()
	defer func() { _, _ = os.RemoveAll(clone.Dir), os.RemoveAll(temp) }()
	trace := filepath.Join(temp, "trace")
	require.NoError(t, os.WriteFile(trace, nil, 0o600))
	shell := func(script string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Dir, cmd.Env = clone.Dir, append(os.Environ(), "TRACE="+trace, "TMPDIR="+temp, "CI=true", "GOCACHE="+goCache, "GOFLAGS=-count=1")
		return cmd
	}
	out, err := shell(install).CombinedOutput()
	require.NoError(t, err, "%s", out)
	run := shell(command)
	out, err = run.CombinedOutput()
	truth.output = string(out)

	noted, readErr := os.ReadFile(trace)
	require.NoError(t, readErr)
	for line := range strings.Lines(string(noted)) {
		if id, began := strings.CutPrefix(strings.TrimSpace(line), "begin "); began {
			truth.ran = append(truth.ran, id)
			if !strings.Contains(string(noted), "passed "+id) {
				truth.failing = append(truth.failing, id)
			}
		}
	}
	slices.Sort(truth.failing)
	switch {
	case len(truth.ran) == 0 && (err == nil || run.ProcessState.ExitCode() == 5 || noTests.Match(out)):
		truth.verdict = state.Unknown
	case err == nil:
		truth.verdict = state.Green
	default:
		truth.verdict = state.Red
	}
	return truth
}
