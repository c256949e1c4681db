package e2etest

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

// Project is a scratch repository, and ooda to run in it.
type Project struct {
	*gittest.Repo
	// Env is added to the environment of every ooda process, which has a home of its own and no credentials.
	Env []string
	t   testing.TB
}

// New makes a repository with one commit and no config.
func New(t testing.TB, files gittest.Files) *Project {
	t.Helper()
	return In(t, gittest.New(t, files))
}

// In is New for a repository that exists.
func In(t testing.TB, repo *gittest.Repo) *Project {
	home := t.TempDir()
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", home).Run() }) // a module cache is read-only
	return &Project{Repo: repo, t: t, Env: []string{
		"HOME=" + home, "XDG_CACHE_HOME=" + filepath.Join(home, "cache"), "XDG_CONFIG_HOME=" + filepath.Join(home, "config"),
		"GORACE=atexit_sleep_ms=0", // or each command would linger for a second
	}}
}

// Home is where ooda keeps the project's state.
func (p *Project) Home() store.Home { return store.HomeOf(p.Dir) }

// Set sets config keys, given as pairs of a dotted key and its JSON.
func (p *Project) Set(pairs ...string) {
	p.t.Helper()
	if mode := HostConfinement().Strength.Mode(); mode != config.SandboxAuto { // or commands would be refused
		require.NoError(p.t, store.SetConfig(p.Dir, "sandbox.mode", mode))
	}
	for pair := range slices.Chunk(pairs, 2) {
		require.NoError(p.t, store.SetConfig(p.Dir, pair[0], json.RawMessage(pair[1])))
	}
}

// Autonomous configures Level 3 with no interval, the shop's test command, and a model.
func (p *Project) Autonomous(model *llmtest.Server) {
	p.t.Helper()
	p.Set("project.name", `"shop"`, "test_command", `"sh test.sh"`, "progressive_complexity.current_level", "3",
		"safety.min_cycle_interval_minutes", "0", "forge.poll_seconds", "0.5")
	if model != nil {
		p.Set("llm", model.Config())
	}
}

// Command prepares ooda to run in the repository.
func (p *Project) Command(args ...string) *exec.Cmd {
	if HostConfinement().Strength == sandbox.None && len(args) > 0 && (args[0] == "run" || args[0] == "up") {
		if cfg, err := LoadConfig(p.Dir); err != nil || cfg.Sandbox.Mode != config.SandboxOff {
			p.t.Skip("no sandbox holds on this host, so with these settings nothing of the repository runs")
		}
	}
	command := exec.Command(Binary(p.t), args...)
	command.Dir = p.Dir
	command.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"TEMPORAL_", "GITHUB_", "GH_", "GITEA_", "OPENAI_", "GIT_CONFIG"}, func(prefix string) bool {
			return strings.HasPrefix(entry, prefix)
		})
	}), p.Env...)
	return command
}

// Start starts ooda in the background.
func (p *Project) Start(args ...string) *Process {
	p.t.Helper()
	return Start(p.t, p.Command(args...))
}

// Try runs ooda to its end, whatever its exit code.
func (p *Project) Try(args ...string) Result {
	p.t.Helper()
	return p.Start(args...).Wait()
}

// Ooda runs ooda, which must succeed, and returns its standard output.
func (p *Project) Ooda(args ...string) string {
	p.t.Helper()
	result := p.Try(args...)
	require.Zero(p.t, result.Code, "ooda %v:\n%s", args, result.All())
	return result.Stdout
}

// Up starts `ooda up`, and waits until it serves.
func (p *Project) Up() *Process {
	p.t.Helper()
	up := p.Start("up")
	Eventually(p.t, "ooda is up", func() bool {
		select {
		case <-up.Ended():
			require.FailNow(p.t, "ooda up has ended", up.Output())
		default:
		}
		return strings.Contains(up.Output(), " is up ")
	})
	return up
}

// Status is `ooda status --json`.
func (p *Project) Status() (status state.Status) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.Ooda("status", "--json")), &status))
	return status
}

// Await returns the first snapshot for which a condition holds. It starts no process.
func (p *Project) Await(what string, holds func(*state.State) bool) (s state.State) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		var found bool
		s, found, _ = p.Home().Load()
		return found && holds(&s)
	})
	return s
}

// LoadConfig parses the config that dir holds now, accepted or not.
func LoadConfig(dir string) (cfg config.Config, err error) {
	name, data, err := store.ReadConfig(dir)
	if err == nil {
		cfg, _, err = config.Parse(store.ConfigFolder(dir), name, data)
	}
	return cfg, err
}
