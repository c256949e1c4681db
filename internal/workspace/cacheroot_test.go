package workspace_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/workspace"
)

func TestCheckoutsLieBelowNoDotFolder(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux keeps caches in a dot folder")
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	for cache, want := range map[string]string{"": "/ooda-cache", home + "/.cache": "/ooda-cache", home + "/big": "/big/ooda"} {
		t.Setenv("XDG_CACHE_HOME", cache)
		dir, err := workspace.CacheDir(home)
		require.NoError(t, err)
		require.Equal(t, home+want, filepath.Dir(dir))
	}
}

// asUser runs a script in a checkout of the repository, in the place that a user with a new home folder gets.
func asUser(t *testing.T, repo *gittest.Repo, rules config.Sandbox, script string) string {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	cache, err := workspace.CacheDir(repo.Dir)
	require.NoError(t, err)
	project := workspace.Options{Mask: strings.Clone, CacheDir: cache, ProjectDir: repo.Dir, Config: config.Default(), Remote: git.Remote{URL: repo.Dir}}
	project.Config.Sandbox = rules
	w, err := workspace.Open(t.Context(), project, workspace.Observe)
	require.NoError(t, err)
	defer func() { _ = w.Close() }()
	problem, err := w.Prepare(t.Context(), workspace.Source{Commit: repo.Git("rev-parse", "HEAD")})
	require.NoError(t, err)
	require.Empty(t, problem)
	var output bytes.Buffer
	_, err = w.Shell(t.Context(), script, workspace.ShellOptions{Output: &output})
	require.NoError(t, err)
	return output.String()
}

func TestExpressServesAFileOfTheCheckout(t *testing.T) {
	express := os.Getenv("OODA_TEST_EXPRESS")
	if express == "" {
		t.Skip("set OODA_TEST_EXPRESS to a node_modules folder that holds Express 5")
	}
	repo := gittest.New(t, gittest.Files{"page.txt": "served", "test.js": `
		const server = require("express")().get("/", (_, reply) => reply.sendFile(__dirname + "/page.txt")).listen(0, async () => {
			console.log(await (await fetch("http://localhost:" + server.address().port)).text()); process.exit() })`})
	rules := config.Sandbox{Mode: sandbox.Probe(t.Context()).Strength.Mode(), ReadPaths: []string{express}, Env: []string{"NODE_PATH=" + express}}
	require.Equal(t, "served\n", asUser(t, repo, rules, "node test.js"))
}

func TestUnconfinedTestsImportTheCommitAndNotTheWorkingTree(t *testing.T) {
	if os.Getenv("OODA_TEST_REGISTRIES") == "" {
		t.Skip("set OODA_TEST_REGISTRIES=1 to install packages from the network")
	}
	repo := gittest.New(t, gittest.Files{
		"lib/shop/__init__.py": "def main(): print('broken')\n",
		"pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\nscripts = {shop = 'shop:main'}\n" +
			"[tool.setuptools]\npackages = ['shop']\npackage-dir = {shop = 'lib/shop'}\n",
	})
	venv := filepath.Join(repo.Dir, ".venv")
	for _, args := range [][]string{{"python3", "-m", "venv", venv}, {venv + "/bin/pip", "install", "-q", "-e", repo.Dir}} {
		output, err := exec.Command(args[0], args[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "lib/shop/__init__.py"), []byte("def main(): print('mended')\n"), 0o600))
	t.Setenv("VIRTUAL_ENV", venv)
	t.Setenv("PATH", venv+"/bin:"+os.Getenv("PATH"))
	require.Equal(t, "broken\nbroken\n", asUser(t, repo, config.Sandbox{Mode: config.SandboxOff}, `shop; python -c 'import shop; shop.main()'`))
}
