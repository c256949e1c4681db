package operator_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/store"
)

// doctor runs it, and returns its exit code and each check's findings as lines.
func doctor(t *testing.T, p *e2etest.Project, flags ...string) (int, map[string]string) {
	result := p.Try(append([]string{"doctor", "--json"}, flags...)...)
	var printed struct {
		Checks []struct{ Check, Status, Detail, Remedy string }
	}
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &printed), result.All())
	assert.NotContains(t, result.All(), "marked-credential")
	found := map[string]string{}
	for _, c := range printed.Checks {
		found[c.Check] += c.Status + ": " + c.Detail + " " + c.Remedy + "\n"
	}
	return result.Code, found
}

func TestTheDoctorSaysWhatToMend(t *testing.T) {
	t.Parallel()
	hook := newChat(t, nil)
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(nil)
	p.Set("sandbox.mode", `"off"`)
	hook.asWebhook(p)
	code, found := doctor(t, p)
	assert.Zero(t, code, found)
	assert.Contains(t, found["model"], "llm.model")
	assert.Empty(t, hook.with(""), "nothing is sent unasked")

	p.Set("test_timeout_seconds", "0.001", "test_command", `"sleep 0.1; sh test.sh"`,
		"llm", `{"model": "m", "base_url": "`+hook.url+`", "api_key": "$UNSET_KEY", "price": {"input_per_mtok": 10, "output_per_mtok": 50}}`)
	code, found = doctor(t, p, "--tests", "--notify")
	assert.Equal(t, 1, code)
	assert.Regexp(t, `ok: 2 passed.*\nfailed: .*Set test_timeout_seconds to \d+`, found["tests"], "it outlasts the limit to learn the duration")
	assert.Regexp(t, "failed: .*UNSET_KEY", found["model"])
	assert.Contains(t, found["budget"], "skills.dev-cycle.cost_limit_usd")
	assert.Len(t, hook.with("A test message"), 1)

	require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "config.json"), []byte(`{"test_timeout_seconds": "long"}`), 0o600))
	code, found = doctor(t, p)
	assert.Equal(t, 2, code)
	assert.Regexp(t, "failed: .*test_timeout_seconds", found["config"])
	assert.Contains(t, found["git"], "ok: ")
	assert.NoFileExists(t, p.Home().Path("temporal.db"), "it starts no server")
}

func TestAnImportInPlaceSurvivesACycle(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(nil)
	folder := store.Home(p.Path("agent/state"))
	for name, text := range map[string]string{
		"state.json":        `{"cycle_count": 90, "last_cycle": "2026-01-05T10:00:00Z"}`,
		"confidence.json":   `{"billing": 0.4, "test_coverage": 0.9}`,
		"action_queue.json": `{"pending": [{"title": "Test refunds", "source_domain": "test_coverage"}]}`,
		"goals.json":        `{}`,
	} {
		require.NoError(t, store.WriteFile(folder.Path("evolve", name), []byte(text)))
	}
	assert.Contains(t, p.Try("run").Stderr, "ooda import")
	before := p.Git("status", "--porcelain", "-uall", "agent")
	assert.Contains(t, p.Ooda("import", "agent/state"), "evolve/goals.json")
	assert.Contains(t, p.Ooda("level"), "a person merges each", "OODA-loop merged only when told to")
	p.Ooda("run")

	status := p.Status()
	assert.Equal(t, 91, status.CycleCount)
	assert.Equal(t, "0.40", status.Domains["billing"].Confidence.String())
	assert.Equal(t, "0.90", status.Domains["test_coverage"].Confidence.String())
	require.Len(t, status.Actions, 1)
	assert.Equal(t, state.Pending, status.Actions[0].Status)
	assert.FileExists(t, strings.TrimSpace(p.Ooda("report")))
	assert.Equal(t, before, p.Git("status", "--porcelain", "-uall"))
	assert.Contains(t, p.Read("agent/state/evolve/state.json"), `"cycle_count": 90`, "OODA-loop's files stay as they were")

	other := t.TempDir()
	require.NoError(t, store.WriteFile(filepath.Join(other, "state.json"), []byte(`{"cycle_count": 1}`)))
	assert.Contains(t, p.Try("import", other).Stderr, "has state already")
	require.NoError(t, os.RemoveAll(p.Home().Path("evolve")))
	assert.Contains(t, p.Try("import", other).Stderr, "the workflow ooda/shop is running")
}

func TestAnImportWithNoConfigStillDetectsTheTests(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	require.NoError(t, store.WriteFile(p.Path("agent/state/evolve/state.json"), []byte(`{"cycle_count": 1}`)))

	p.Ooda("import", "agent/state")

	assert.Regexp(t, `(?s)"test_command": "auto".*"enable_auto_merge": false`, p.Read("config.json"))
}

func TestCompletionScriptsLoad(t *testing.T) {
	t.Parallel()
	for shell, script := range map[string]string{
		"bash": `eval "$SCRIPT"; complete -p ooda`,
		"zsh":  `autoload -U compinit; compinit -u -D; eval "$SCRIPT"; echo $_comps[ooda]`,
	} {
		t.Run(shell, func(t *testing.T) {
			if _, err := exec.LookPath(shell); err != nil {
				t.Skip(shell + " is not installed")
			}
			p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
			command := exec.Command(shell, "-f", "-c", script)
			command.Env = append(os.Environ(), "SCRIPT="+p.Ooda("completion", shell))
			assert.Contains(t, e2etest.Start(t, command).Wait().Stdout, "_ooda")
		})
	}
}
