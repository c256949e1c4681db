package workspace_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

// runWith makes one trial, in a test that sets variables or changes the config.
func runWith(t *testing.T, repo *gittest.Repo, cfg config.Config) testrun.Result {
	t.Helper()
	return runAt(t, repo, repo.Head(), cfg)
}

func runAt(t *testing.T, repo *gittest.Repo, commit string, cfg config.Config) testrun.Result {
	t.Helper()
	w, err := workspace.Open(t.Context(), workspace.Options{
		CacheDir: t.TempDir(), ProjectDir: repo.Dir, Config: cfg, Remote: git.Remote{URL: repo.Dir}, Mask: strings.Clone,
	}, workspace.Observe)
	require.NoError(t, err)
	defer func() { require.NoError(t, w.Close()) }()
	result, err := w.Run(t.Context(), workspace.Trial{Source: workspace.Source{Commit: commit}, Command: cfg.TestCommand})
	require.NoError(t, err)
	return result
}

func needFullSandbox(t *testing.T) {
	if sandbox.Probe(t.Context()).Strength != sandbox.Full {
		t.Skip("needs the full sandbox")
	}
}

func TestTheAdviceOnAProxyMendsSetup(t *testing.T) {
	need(t, "curl")
	needFullSandbox(t)
	// It stands for the registry too, and refuses whoever does not come as to a proxy, with the password.
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "" {
			w.WriteHeader(http.StatusProxyAuthRequired)
		}
	}))
	t.Cleanup(proxy.Close)
	for _, name := range strings.Fields("HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY https_proxy all_proxy no_proxy") {
		t.Setenv(name, "")
	}
	t.Setenv("http_proxy", strings.Replace(proxy.URL, "//", "//pat:hunter2@", 1))
	repo, cfg, port := gittest.New(t, nil), config.Default(), proxy.Listener.Addr().(*net.TCPAddr).Port
	cfg.SetupCommand, cfg.TestCommand = "curl -sSf "+proxy.URL+"/package", "true"

	result := runWith(t, repo, cfg)
	assert.Contains(t, result.Cause, "http_proxy holds a password, so it is not passed on: list it in setup_env")
	assert.NotContains(t, result.Cause, "hunter2")
	assert.NotEmpty(t, result.Failures[0].Advice, "no commit is to be blamed")

	cfg.SetupEnv = []string{"http_proxy"}
	assert.Contains(t, runWith(t, repo, cfg).Cause, fmt.Sprintf("list %d in sandbox.forward_ports", port))
	cfg.Sandbox.ForwardPorts = []int{port}
	assert.Equal(t, state.Green, runWith(t, repo, cfg).Verdict)
}

func TestTheAdviceOnADependencyOutsideTheRepositoryMendsIt(t *testing.T) {
	need(t, "npm")
	needFullSandbox(t)
	t.Parallel()
	repo, cfg := gittest.New(t, gittest.Files{
		"package.json": `{"name": "shop", "dependencies": {"prices": "file:../prices"}}`, "a.test.js": "require('prices')",
	}), config.Default()
	repo.Write(gittest.Files{"../prices/package.json": `{"name": "prices", "version": "1.0.0"}`, "../prices/index.js": ""})
	const install = "npm install --offline --no-package-lock --no-audit "
	cfg.SetupCommand, cfg.TestCommand = install, "node a.test.js"
	assert.Regexp(t, `depends on \.\./prices, outside the repository.*sandbox.read_paths.*setup_command`, runWith(t, repo, cfg).Doubt())

	cfg.Sandbox.ReadPaths, cfg.SetupCommand = []string{repo.Path("../prices")}, install+"--no-save "+repo.Path("../prices")
	assert.Equal(t, state.Green, runWith(t, repo, cfg).Verdict)
}

func TestTheAdviceOnAnotherUsersRepositoryLetsItsTestsRun(t *testing.T) {
	needFullSandbox(t)
	global := filepath.Join(t.TempDir(), "config")
	t.Setenv("GIT_CONFIG_GLOBAL", global)
	repo, cfg := gittest.New(t, gittest.Files{"a": ""}), config.Default()
	head := repo.Head()
	if exec.Command("chown", "-R", "4242", repo.Dir).Run() != nil {
		t.Skip("only root can give a folder away")
	}
	if _, err := git.Open(t.Context(), repo.Dir); err != nil { // the system's config may trust every folder
		require.ErrorContains(t, err, "git config --global --add safe.directory '"+repo.Dir+"'")
	}
	require.NoError(t, exec.Command("git", "config", "--file", global, "safe.directory", repo.Dir).Run())
	cfg.TestCommand = "git ls-files --error-unmatch a"
	assert.Equal(t, state.Green, runAt(t, repo, head, cfg).Verdict)
}

func TestAHomeThatCannotBeWrittenNamesTheVariable(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux reads XDG_CACHE_HOME")
	}
	home, project := t.TempDir(), t.TempDir()
	if require.NoError(t, os.Chmod(home, 0o500)); os.Geteuid() == 0 { // whom no mode stops
		home = os.DevNull
	}
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	err := workspace.CheckCache(project)
	require.ErrorAs(t, err, new(*fault.Final))
	require.ErrorContains(t, err, "set XDG_CACHE_HOME")

	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	require.NoError(t, workspace.CheckCache(project))
}
