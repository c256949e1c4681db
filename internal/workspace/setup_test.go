package workspace_test

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/workspace"
)

func TestAFailedInstallShowsItsErrorAndKeepsItsLog(t *testing.T) {
	need(t, "npm")
	registry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(registry.Close)
	f := open(t, gittest.Files{"package.json": `{"dependencies": {"absent": "1.0.0"}}`}, func(c *config.Config) {
		c.Sandbox.ForwardPorts = []int{registry.Listener.Addr().(*net.TCPAddr).Port}
		c.SetupCommand = `seq 1000; npm install --no-audit --no-update-notifier --noproxy 127.0.0.1 --registry ` + registry.URL +
			` || { seq -f 'npm notice New version of npm available! %g' 100; exit 1; }`
	})
	problem, err := f.Prepare(t.Context(), workspace.Source{Commit: f.repo.Head()})
	require.NoError(t, err)
	assert.Regexp(t, "^setup_command failed .*E404.* package was not found.*`ooda recheck`.*\nnpm (error|ERR!) code E404\n", problem)
	assert.NotContains(t, problem, "npm notice")

	log, err := os.ReadFile(os.ExpandEnv(regexp.MustCompile(`Log: (.*)`).FindStringSubmatch(problem)[1]))
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(string(log), "1\n2\n") && strings.HasSuffix(string(log), "available! 100\n"))
}

func TestAFailedDownloadLeadsTheProblem(t *testing.T) {
	for log, want := range map[string]string{
		"! could not fetch remote https://example.com/data\nnpm error code 1": "(! could not fetch remote https://example.com/data). A download failed",
		"  throw new Error(\n  ^\nError: Server answered with HTTP 404":       "(Error: Server answered with HTTP 404). A package was not found",
	} {
		t.Run("", func(t *testing.T) {
			f := open(t, gittest.Files{"log": log}, setup("cat log; exit 1"))
			problem, err := f.Prepare(t.Context(), workspace.Source{Commit: f.repo.Head()})
			require.NoError(t, err)
			assert.Contains(t, problem, want)
		})
	}
}

func TestNpmInstallsAgainOnlyIfItBuildsTheSources(t *testing.T) {
	need(t, "npm")
	needRecordedReads(t)
	for name, prepare := range map[string]string{"plain": "true", "builds": "tr a-z A-Z < src/a.js > dist.js"} {
		t.Run(name, func(t *testing.T) {
			f := open(t, gittest.Files{"package.json": `{"scripts": {"prepare": "` + prepare + `"}}`, "src/a.js": "old\n"},
				setup("npm install --offline --no-package-lock --no-audit && "+markRun))
			f.prepare(workspace.Source{})
			f.repo.Commit("Edit", gittest.Files{"src/a.js": "head\n"})
			require.Equal(t, name == "builds", f.setsUp(workspace.Source{}))
			if name == "builds" {
				assert.Equal(t, "HEAD", f.sh("cat dist.js"))
				f.prepare(workspace.Source{Patch: f.patchOf(gittest.Files{"src/a.js": "patch\n"}), Untrusted: true})
				assert.Equal(t, "PATCH", f.sh("cat dist.js"))
			}
		})
	}
}

func TestPipNeverLeavesAnOldCopyToBeTested(t *testing.T) {
	if os.Getenv("OODA_TEST_REGISTRIES") != "1" {
		t.Skip("set OODA_TEST_REGISTRIES=1 to let pip fetch setuptools")
	}
	need(t, "python3")
	const answer = `python -c 'import shop; print(shop.answer)'`
	for name, flag := range map[string]string{"copied": "", "editable": "-e"} {
		t.Run(name, func(t *testing.T) {
			f := open(t, gittest.Files{
				"pyproject.toml":       "[project]\nname = 'shop'\nversion = '1'\nreadme = 'README.md'\n",
				"src/shop/__init__.py": "answer = 1\n", "README.md": "Shop\n",
			}, setup("python3 -m venv .venv && .venv/bin/pip install --quiet "+flag+" ."))
			f.prepare(workspace.Source{})
			f.repo.Commit("Edit", gittest.Files{"src/shop/__init__.py": "answer = 2\n"})
			f.prepare(workspace.Source{})
			assert.Equal(t, "2", f.sh(answer))

			patch := f.patchOf(gittest.Files{"src/shop/__init__.py": "answer = 3\n", "src/shop/new.py": "x = 1\n", "README.md": "More\n"})
			src := workspace.Source{Commit: f.repo.Head(), Patch: patch, Untrusted: true}
			if name == "copied" {
				_, err := f.Prepare(t.Context(), src)
				require.ErrorAs(t, err, new(*workspace.NeedsNetwork))
				src.SetupOnPatch = true
			}
			f.prepare(src)
			assert.Equal(t, "3", f.sh(answer))
		})
	}
}
