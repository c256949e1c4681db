package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/plain"
	"github.com/ooda/ooda/internal/deps"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/sandbox"
)

const (
	maxSetupTail = 1500
	// setupLogBytes is how much of each end of setup's output is kept.
	setupLogBytes    = 16 << 20
	setupLogLifetime = 30 * 24 * time.Hour
)

// setupRun is one run of setup_command.
type setupRun struct {
	commit    string
	untrusted bool
	// offlineFor names the edits for which setup runs without the network and setup_env.
	offlineFor  []string
	held        deps.Versions
	constraints string // the file by which pip holds them
}

// NeedsNetwork says that setup uses files which a model has edited, and cannot do without the network.
type NeedsNetwork struct{ Files []string }

func (e *NeedsNetwork) Error() string {
	return "setup_command needs the network, and would run the model's edit of " + plain.Line(strings.Join(e.Files, ", "), 300)
}

// Unwrap keeps it from being retried.
func (e *NeedsNetwork) Unwrap() error { return fault.Finalf("%s", e.Error()) }

// offlineEnv has package managers make do with what they have downloaded, and not wait for more.
var offlineEnv = []string{"npm_config_offline=true", "UV_OFFLINE=1", "CARGO_NET_OFFLINE=true", "PIP_RETRIES=0", "YARN_ENABLE_OFFLINE_MODE=1"}

// setupVariables has of sandbox.env what is written out in the config, but none of the worker's variables.
func (w *Workspace) setupVariables() []string {
	env := slices.DeleteFunc(slices.Clone(w.project.Config.Sandbox.Env), func(entry string) bool { return !strings.Contains(entry, "=") })
	return slices.Insert(env, 0, "UV_LINK_MODE=copy") // through a hard link, an edit in .venv would reach uv's cache
}

func (w *Workspace) runSetup(ctx context.Context, run setupRun) (problem string, err error) {
	c := w.project.Config
	if w.commands.Setup == "" {
		return "", nil
	}
	env := w.setupVariables()
	online := len(run.offlineFor) == 0
	if online {
		env = append(env, c.SetupEnv...)
	} else if !c.Sandbox.Network && c.Sandbox.Mode != config.SandboxOff {
		env = append(env, offlineEnv...)
	}
	out := plain.HeadTailBuffer{Head: setupLogBytes, Tail: setupLogBytes}
	result, err := w.run(ctx, w.commands.Setup, ShellOptions{
		Timeout: c.SetupTimeout.Duration(), Network: online, Output: &out, Env: withConstraints(environment(env), run.constraints),
	}, run.untrusted)
	if err != nil || result.ExitCode == 0 && !result.TimedOut {
		return "", err
	}
	log := strings.TrimSpace(w.readable(&out))
	outage, proxyAdvice := Outage(log), ""
	if outage != "" || result.TimedOut || refused.MatchString(log) {
		proxyAdvice = sandbox.ProxyAdvice(c.Sandbox, environment(env))
	}
	switch {
	case !online && (outage != "" || result.TimedOut || len(c.SetupEnv) > 0 || notDownloaded.MatchString(log)):
		return "", &NeedsNetwork{Files: run.offlineFor}
	case proxyAdvice != "": // no wait would mend it
	case outage != "":
		return "", fault.Waitf(0, "setup_command cannot reach the network: %s", plain.Line(outage, 300))
	case result.TimedOut && fault.Offline(): // npm goes on trying, and says nothing meanwhile
		return "", fault.Waitf(0, "setup_command did not finish, and this machine has no network")
	}
	logName, err := w.keepSetupLog(run.commit, log)
	if err != nil {
		return "", fmt.Errorf("write the log of setup_command: %w", err)
	}
	evidence := explainingLines(log)
	// Some readers get the first line alone.
	problem = fmt.Sprintf(setupProblem+"failed with status %d", result.ExitCode)
	if line := errorLine.FindString(evidence); line != "" {
		problem += " (" + plain.Line(line, 100) + ")"
	}
	problem += ". " + cmp.Or(w.adviceOnOutside(log), setupAdvice(evidence))
	if proxyAdvice != "" {
		problem = setupProblem + cutOff + ". " + proxyAdvice
	} else if result.TimedOut {
		problem = fmt.Sprintf(setupProblem+"did not finish in %s. Raise setup_timeout_seconds", c.SetupTimeout.Duration())
	}
	return strings.TrimSpace(fmt.Sprintf("%s, then run `ooda recheck`. Log: %s\n%s", problem, logName, evidence)), nil
}

// keepSetupLog returns the log's name as a shell takes it, since no absolute path may enter Temporal's history.
func (w *Workspace) keepSetupLog(commit, log string) (string, error) {
	dir := w.slotFile(logFolder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	older, _ := os.ReadDir(dir)
	for _, entry := range older {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > setupLogLifetime {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	name := filepath.Join(dir, fmt.Sprintf("setup-%.8s.log", commit))
	err := os.WriteFile(name, []byte(log+"\n"), 0o600)
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME"} {
		if base, _ := filepath.EvalSymlinks(os.Getenv(variable)); filepath.IsAbs(base) && strings.HasPrefix(name, base+"/") {
			return "$" + variable + strings.TrimPrefix(name, base), err
		}
	}
	return name, err
}
