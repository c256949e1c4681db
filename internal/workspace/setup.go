package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

var (
	notDownloaded = regexp.MustCompile(`(?i)ENOTCACHED|offline|network (connectivity )?(is|was) disabled|no matching distribution|GOPROXY=off|UnknownHost|unknown host|connection refused|ECONNREFUSED`)
	refused       = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED|(failed|unable|cannot|could not|couldn't) (to )?connect|proxy`)
	// setupNoise matches notices, which package managers print last, and the source line that Node prints before an error.
	setupNoise = regexp.MustCompile(`(?im)^(npm (notice|warn)|\[notice\]|npm (error|ERR!) A complete log|npm (error|ERR!)\s*$|[ \t]*throw ).*\n?`)
	errorLine  = regexp.MustCompile(`(?im)^.*(\b(error|fatal|failed|cannot|could not|not found|denied)\b|ERR[!_]|×).*`)
)

// explainingLines returns the log from its first error on, and its end too if that is far off.
func explainingLines(log string) string {
	log = strings.TrimSpace(setupNoise.ReplaceAllString(log, ""))
	at := errorLine.FindStringIndex(log)
	if at == nil || len(log) <= maxSetupTail {
		return plain.Tail(log, maxSetupTail)
	}
	return plain.BothEnds(log[at[0]:], maxSetupTail)
}

const (
	// setupProblem starts a problem that is setup's own, and not that of fetching the commit.
	setupProblem    = "setup_command "
	registryRefused = "A registry refused it: name the variable that holds the credential in setup_env"
	cutOff          = "cannot use your proxy"
)

// beyondCommits returns the words by which a problem of setup's shows that no commit can mend it, or "".
func beyondCommits(problem string) string {
	sentence, _, _ := strings.Cut(problem, "\n")
	for _, words := range []string{registryRefused, cutOff} {
		if strings.Contains(sentence, words) {
			return words
		}
	}
	return ""
}

// setupRemedies go from the surest sign to the least.
var setupRemedies = []struct {
	sign   *regexp.Regexp
	advice string
}{
	{
		regexp.MustCompile(`(?i)\b(E40[13]|ENEEDAUTH|401 Unauthorized|403 Forbidden|status( code)?:? 40[13])\b|authentication (failed|required)|could not read Username`),
		registryRefused,
	},
	{
		regexp.MustCompile(`(?i)\b(E404|ETARGET|404 Not Found|HTTP 404)\b|no matching (distribution|version|package)|unknown revision|could not find (artifact|gem)`),
		"A package was not found: correct the manifest, or name a private registry's variables in setup_env",
	},
	{
		regexp.MustCompile(`(?i)(could not|couldn't|cannot|unable to|failed to) (fetch|download|clone|access)\b.*\bhttps?://`),
		"A download failed: see that this machine can reach that address, or name its credential's variable in setup_env",
	},
	{
		regexp.MustCompile(`(?im)command not found|: not found$`),
		"A program is missing: install it, or add its folder to sandbox.read_paths and to PATH",
	},
	{
		regexp.MustCompile(`(?i)permission denied|read-only file system|\b(EACCES|EROFS)\b`),
		"It was denied a path: write only to the checkout and $HOME, and list what it reads in sandbox.read_paths",
	},
}

func setupAdvice(evidence string) string {
	for _, remedy := range setupRemedies {
		if remedy.sign.MatchString(evidence) {
			return remedy.advice
		}
	}
	return "Correct it, or name the variables that it needs in setup_env"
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

// lostNetwork matches the line in which a package manager tells of an outage.
var lostNetwork = regexp.MustCompile(`(?im)^.*(` + strings.Join([]string{
	`failure in name resolution`, `could(n't| not) resolve (host|proxy)`, `dial tcp: lookup `, `dns error`,
	`name or service not known`, `nodename nor servname`, `network is (unreachable|down)`, `no route to host`,
	`\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH|ETIMEDOUT|ECONNRESET)\b`, `i/o timeout`, `tls handshake timeout`,
	`(connection|read|operation) timed out`, `connection reset by peer`,
	`\b(429 too many requests|502 bad gateway|503 service unavailable|504 gateway time-?out)`, `code E(429|50[234])`,
}, "|") + `).*$`)
