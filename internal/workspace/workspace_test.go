package workspace_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
	"github.com/ooda/ooda/internal/testrun"
	"github.com/ooda/ooda/internal/workspace"
)

type fixture struct {
	*workspace.Workspace
	t    *testing.T
	repo *gittest.Repo
}

func open(t *testing.T, files gittest.Files, tune func(*config.Config)) fixture {
	t.Parallel()
	repo, cfg := gittest.New(t, files), config.Default()
	cfg.Sandbox.Mode = sandbox.Probe(t.Context()).Strength.Mode()
	if tune != nil {
		tune(&cfg)
	}
	w, err := workspace.Open(t.Context(), workspace.Options{
		CacheDir: t.TempDir(), ProjectDir: repo.Dir, Config: cfg, Remote: git.Remote{URL: repo.Dir},
		Mask: strings.NewReplacer("hunter2", "***").Replace,
	}, "write")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, w.Close()) })
	return fixture{w, t, repo}
}

func setup(command string) func(*config.Config) {
	return func(c *config.Config) { c.SetupCommand = command }
}

func (f fixture) prepare(src workspace.Source) {
	f.t.Helper()
	src.Commit = f.repo.Head()
	problem, err := f.Prepare(f.t.Context(), src)
	require.NoError(f.t, err)
	require.Empty(f.t, problem)
}

func (f fixture) sh(script string) string {
	f.t.Helper()
	var out strings.Builder
	_, err := f.Shell(f.t.Context(), script, workspace.ShellOptions{Stdout: &out})
	require.NoError(f.t, err)
	return strings.TrimSpace(out.String())
}

func (f fixture) patch() []byte {
	patch, err := f.Patch(f.t.Context())
	require.NoError(f.t, err)
	return patch
}

func (f fixture) test(command string) (testrun.Result, string) {
	path := filepath.Join(f.t.TempDir(), "logs", "test.log")
	result, err := f.Test(f.t.Context(), command, path)
	require.NoError(f.t, err)
	info, err := os.Stat(path)
	require.NoError(f.t, err)
	assert.EqualValues(f.t, 0o600, info.Mode().Perm())
	log, err := os.ReadFile(path)
	require.NoError(f.t, err)
	return result, string(log)
}

func TestEachCommandGetsOnlyItsOwnVariables(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, func(c *config.Config) {
		c.SetupCommand, c.SetupEnv, c.Sandbox.Env = `echo "$TOKEN,$DB,$MODE" > seen`, []string{"TOKEN"}, []string{"DB", "MODE=ci"}
	})
	f.prepare(workspace.Source{})
	assert.Equal(t, "value-of-TOKEN,,ci\n,value-of-DB,ci", f.sh(`cat seen; echo "$TOKEN,$DB,$MODE"`))
}

func TestFailedSetup(t *testing.T) {
	for command, want := range map[string]string{
		"echo $TOKEN hunter2 is wrong; exit 3":       "status 3.*setup_env.*\nvalue-of-TOKEN \\*\\*\\* is wrong$",
		"sleep 300":                                  "setup_timeout_seconds",
		"echo 'npm error code EAI_AGAIN'; exit 1":    "",
		"echo 'dial tcp: lookup x: no host'; exit 1": "",
	} {
		t.Run(command[:8], func(t *testing.T) {
			f := open(t, gittest.Files{"a": ""}, func(c *config.Config) {
				c.SetupCommand, c.SetupEnv = command, []string{"TOKEN"}
				if command == "sleep 300" {
					c.SetupTimeout = 0.1
				}
			})
			attempts := 1
			if strings.HasSuffix(command, "exit 3") || testenv.Long() {
				attempts = 2 // a failure leaves no stamp
			}
			for range attempts {
				problem, err := f.Prepare(t.Context(), workspace.Source{Commit: f.repo.Head()})
				if want == "" || command == "sleep 300" && fault.Offline() {
					require.ErrorAs(t, err, new(*fault.Wait))
				} else {
					require.NoError(t, err)
					assert.Regexp(t, want, problem)
				}
			}
			_, err := f.Test(t.Context(), "true", "")
			require.Error(t, err)
		})
	}
}

func TestOnlyFreshJUnitReportsCount(t *testing.T) {
	const report = `<testsuite><testcase name="a"/><testcase name="b"/></testsuite>`
	f := open(t, gittest.Files{"junit.xml": report}, nil)
	f.prepare(workspace.Source{})
	result, _ := f.test("mkfifo report.xml; cp junit.xml junit-new.xml; ln -s ../git/HEAD junit-link.xml")
	assert.Equal(t, 2, result.Counts.Passed)
}

func TestAMissingModuleIsSetupOnlyIfDeclared(t *testing.T) {
	f := open(t, gittest.Files{"pyproject.toml": "name = \"shop\"\n# see the config\ndependencies = [\"PyYAML>=6\"]\n"}, nil)
	f.prepare(workspace.Source{})
	for module, isSetup := range map[string]bool{"yaml": true, "shop": false, "config": false} {
		result, _ := f.test(`echo "ModuleNotFoundError: No module named '` + module + `'"; false`)
		assert.Equal(t, isSetup, result.Doubt() != "", module)
	}
}

func TestTimeoutAndCancellation(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, func(c *config.Config) { c.TestTimeout = 0.1 })
	f.prepare(workspace.Source{})
	result, _ := f.test("sleep 300")
	assert.Contains(t, result.Cause, "test_timeout_seconds")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := f.Test(ctx, "true", "")
	require.ErrorIs(t, err, context.Canceled)
}

func TestCacheDirIsKeyedByTheRealPath(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))
	cache := func(dir string) string {
		path, err := workspace.CacheDir(dir)
		require.NoError(t, err)
		return path
	}
	assert.Equal(t, cache(dir), cache(link))
	assert.NotEqual(t, cache(dir), cache(t.TempDir()))
}

func TestCommandsSeeSubmodules(t *testing.T) {
	f := open(t, gittest.Files{"a": ""}, setup("cat lib/data > seen"))
	f.repo.Git("-c", "protocol.file.allow=always", "submodule", "add", gittest.New(t, gittest.Files{"data": "x"}).Dir, "lib")
	f.repo.Commit("Add a submodule", nil)
	f.prepare(workspace.Source{Editing: true})
	assert.Equal(t, "xx", f.sh("cat seen lib/data"))
	assert.Empty(t, f.patch())
}
