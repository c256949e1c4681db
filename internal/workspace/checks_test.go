package workspace_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/search"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

func checks(commands ...string) func(*config.Config) {
	return func(c *config.Config) { c.CheckCommands = commands }
}

func (f fixture) run(t workspace.Trial) testrun.Result {
	f.t.Helper()
	t.Commit = f.repo.Head()
	result, err := f.Run(f.t.Context(), t)
	require.NoError(f.t, err)
	return result
}

func TestEachCheckGetsACleanTree(t *testing.T) {
	const cleanThenEdit = "grep -x one a && test ! -e litter && echo two >a"
	f := open(t, gittest.Files{"a": "one\n"}, checks(cleanThenEdit, cleanThenEdit+" # again"))
	result := f.run(workspace.Trial{Command: "touch litter; echo 'ok 1 - a'"})
	assert.Equal(t, state.Tests{Green: true, Counted: true, Passed: 1}, result.Counts)
	assert.Len(t, result.Tests, 3)
}

func TestAFailingCheckIsRedAndRunsAlone(t *testing.T) {
	const lint = `test ! -e bad || { echo "$PWD/bad: hunter2"; exit 1; }`
	f := open(t, gittest.Files{"a": ""}, checks("echo other", lint))
	trial := workspace.Trial{Command: "echo 'ok 1 - a'", Log: filepath.Join(t.TempDir(), "log")}
	base := f.run(trial)
	f.repo.Commit("Break it", gittest.Files{"bad": ""})
	head := f.run(trial)
	require.Equal(t, state.Red, head.Verdict)
	assert.Equal(t, "bad: ***", head.Failures[0].Error)
	assert.NotContains(t, head.Evidence, "hunter2")
	assert.Equal(t, head.Failing(), testrun.Compare(base, head, nil).NewFailures)
	assert.Equal(t, head.Failing(), testrun.Compare(head, base, nil).Mended)

	trial.Step.Alone, trial.Failures = true, head.Failures
	alone := f.run(trial)
	assert.Equal(t, search.Failed, alone.Outcome(head.Failures[0]))
	assert.Len(t, alone.Tests, 1)
}

func TestChecksAloneAreNeverGreen(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, checks("test ! -e bad"))
	assert.True(t, f.run(workspace.Trial{}).NoTests())
	f.repo.Commit("Break it", gittest.Files{"bad": ""})
	assert.Equal(t, "1 check failed", f.run(workspace.Trial{}).Summary())
}

func TestAMendedCheckExcusesNoNewTest(t *testing.T) {
	f := open(t, gittest.Files{"bad": ""}, checks("test ! -e bad"))
	base := f.run(workspace.Trial{Command: "echo 'ok 1 - a'"})
	f.repo.Git("rm", "bad")
	f.repo.Commit("Mend it", nil)
	head := f.run(workspace.Trial{Command: "echo 'ok 1 - a'; echo 'not ok 2 - b'; false"})
	assert.Equal(t, []string{"b"}, testrun.Compare(base, head, nil).NewFailures)
}

func TestAFailingCheckShowsItsOwnWordsAndTheRemedy(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, checks(`printf '\n> lint\n> eslint .\n\na.js:2: no var\n'; false`, "echo npm error code EAI_AGAIN; false"))
	result := f.run(workspace.Trial{Command: "echo 'ok 1 - a'"})
	require.Len(t, result.Failures, 2)
	assert.Equal(t, "a.js:2: no var", result.Failures[0].Error)
	assert.Contains(t, result.Failures[1].Advice, "Have setup_command install what it downloads")
	assert.Equal(t, state.Tests{Green: true, Counted: true, Passed: 1}, result.WithoutChecks().Counts)
}

func TestChecksSeeAChangeAsIfItWereCommitted(t *testing.T) {
	f := open(t, gittest.Files{"a": "one\n"}, checks(`test -z "$(git status --porcelain)"`, "git ls-files --error-unmatch new"))
	const patch = "diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+two\n"
	assert.Empty(t, f.run(workspace.Trial{Source: workspace.Source{Patch: []byte(patch)}}).Failing())
}
