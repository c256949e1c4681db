// Package defaults_test holds the built binary to doing no harm with default settings.
package defaults_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if e2etest.HostConfinement().Strength != sandbox.Full {
		t.Skip("default settings need the full sandbox, which this host lacks")
	}
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skip(name + " is not installed")
	}
}

// detectableShop is a shop whose tests are found with no config.
func detectableShop(cart string) gittest.Files {
	files := e2etest.Shop(cart)
	files["Makefile"] = "test:\n\tsh test.sh\n"
	return files
}

// workingTree returns every file and folder outside .git, with its mode and content.
func workingTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" || err != nil {
			return fs.SkipDir
		}
		info, err := entry.Info()
		require.NoError(t, err)
		data, _ := os.ReadFile(filepath.Join(dir, name))
		tree[name] = fmt.Sprint(info.Mode(), string(data))
		return nil
	}))
	return tree
}

func TestAFirstRunLeavesTheWorkingTreeAsItWas(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	needProgram(t, "make")
	p := e2etest.New(t, detectableShop(e2etest.Sound))
	p.Write(gittest.Files{"agent/state/changes/notes.md": "mine", "agent/state/cycles/2020/plan.md": "mine"})
	require.NoError(t, filepath.WalkDir(p.Path("agent"), func(path string, _ fs.DirEntry, _ error) error {
		return os.Chtimes(path, time.Time{}, time.Now().AddDate(-1, 0, 0))
	}))
	before := workingTree(t, p.Dir)

	assert.Contains(t, p.Ooda("run"), "2 passed")
	p.Ooda("report")
	p.Ooda("halt")
	status := p.Status()
	assert.True(t, status.Halted)
	assert.Equal(t, p.Path(".git/ooda"), status.StateDir)
	assert.Equal(t, before, workingTree(t, p.Dir))
}

func TestNoConfinedCommandReadsTheHome(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	main := gittest.New(t, e2etest.Shop(e2etest.Sound))
	linked, stateDir := filepath.Join(t.TempDir(), "linked"), filepath.Join(t.TempDir(), "state")
	main.Git("worktree", "add", "-q", linked)
	main.Write(gittest.Files{".git/worktrees/linked/seen": ""})
	p, gitDir := e2etest.In(t, gittest.At(t, linked)), main.Path(".git/worktrees/linked")
	p.Set("state_dir", strconv.Quote(stateDir), "sandbox.read_paths", fmt.Sprintf("[%q, %q]", main.Dir, filepath.Dir(stateDir)), "test_command",
		strconv.Quote(fmt.Sprintf("cat '%s/seen' && ! cat '%[1]s/ooda/home.json' && ! cat '%s/temporal.schema' && sh test.sh", gitDir, stateDir)))

	p.Ooda("run")
	assert.FileExists(t, gitDir+"/ooda/home.json")
	assert.FileExists(t, stateDir+"/temporal.schema")
	assert.Equal(t, state.Green, p.Status().Main.Verdict)
}

func TestNpmPacksNoneOfTheState(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	needProgram(t, "npm")
	files := e2etest.Shop(e2etest.Sound)
	files["package.json"] = `{"name": "shop", "version": "1.0.0"}`
	p := e2etest.New(t, files)
	p.Autonomous(llmtest.New(t, e2etest.WriteFile("AGENTS.md", "Be brief.\n"), llmtest.Say("Done.")))
	p.Set("safety.first_cycle_observe_only", "false")
	p.Ooda("task", "Write AGENTS.md")
	p.Ooda("run")
	require.Len(t, p.Status().Approvals, 1)
	p.Ooda("halt")

	pack := exec.Command("npm", "pack", "--dry-run", "--json", "--offline")
	pack.Dir, pack.Env = p.Dir, append(os.Environ(), p.Env...)
	var packed []string
	for _, match := range regexp.MustCompile(`"path": "(.*)"`).FindAllStringSubmatch(e2etest.Start(t, pack).Wait().Stdout, -1) {
		packed = append(packed, match[1])
	}
	assert.ElementsMatch(t, []string{"README.md", "cart.sh", "test.sh", "package.json", "config.json", ".agent/settings.toml"}, packed)
}

// touchAsTold runs the `touch` command that some output gives.
func touchAsTold(t *testing.T, p *e2etest.Project, output string) {
	t.Helper()
	told := regexp.MustCompile("`(touch [^`]*)`").FindStringSubmatch(output)
	require.NotNil(t, told, output)
	touch := exec.Command("sh", "-c", told[1])
	touch.Dir = p.Dir
	require.Zero(t, e2etest.Start(t, touch).Wait().Code)
	require.True(t, p.Status().Halted)
}

func TestTouchHaltsAfterInitOrWithAHandWrittenConfig(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"init", "status"} {
		p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
		if command != "init" {
			p.Write(gittest.Files{"config.json": `{"test_command": "sh test.sh"}`})
		}
		output := p.Ooda(command)
		assert.Contains(t, output, "`touch agent/safety/HALT`")
		touchAsTold(t, p, output)
	}
}

func TestAFlatSetuptoolsProjectStillInstalls(t *testing.T) {
	t.Parallel()
	p := e2etest.New(t, gittest.Files{"pyproject.toml": "[project]\nname = 'shop'\nversion = '1'\n", "shop/__init__.py": ""})
	touchAsTold(t, p, p.Ooda("init"))
	p.Ooda("resume")
	p.Ooda("halt")
	assert.NoDirExists(t, p.Path("agent"))
	if os.Getenv("OODA_TEST_REGISTRIES") == "" {
		t.Skip("pip needs its registry: set OODA_TEST_REGISTRIES=1")
	}
	install := exec.Command("sh", "-c", `python3 -m venv "$0" && "$0/bin/pip" install -q -e .`, t.TempDir())
	install.Dir = p.Dir
	result := e2etest.Start(t, install).Wait()
	assert.Zero(t, result.Code, result.All())
}

func TestGitCleanLiftsNoHaltAndTakesNoState(t *testing.T) {
	t.Parallel()
	model := llmtest.New(t)
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	p.Autonomous(model)
	p.Git("add", "config.json")
	p.Git("commit", "-qm", "Share the config")
	p.Ooda("trust", "--yes")
	p.Ooda("run")
	p.Write(gittest.Files{"agent/safety/HALT": "release week"})
	p.Up()

	p.Git("clean", "-fdx")
	p.Await("the worker has seen it go", func(s *state.State) bool { return s.Halt.File })
	assert.Equal(t, 3, p.Try("run").Code)
	status := p.Status()
	assert.Contains(t, status.HaltReason, "release week")
	assert.Equal(t, 1, status.CycleCount)
	assert.Len(t, status.Actions, 1)
	assert.Empty(t, model.Requests())
	p.Ooda("level", "2")
	p.Ooda("resume")
	p.Await("it goes on", func(s *state.State) bool { return s.CycleCount > 1 })
}
