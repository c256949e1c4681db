// Package trust_test runs the binary where people really run it: in odd
// clones, on weak hosts, offline, and beside a database.
package trust_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/testenv"
)

const nobody = 65534

func TestALinkedWorktreeOfAShallowCloneAtAPathWithSpaces(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	origin := gittest.New(t, e2etest.Shop(e2etest.Sound))
	origin.Git("branch", "--move", "trunk")
	origin.Commit("Simplify the total", gittest.Files{"cart.sh": e2etest.Broken})
	clone := origin.Clone("--depth=1")
	require.Equal(t, "true", clone.Git("rev-parse", "--is-shallow-repository"))
	linked := filepath.Join(t.TempDir(), "my shop")
	clone.Git("worktree", "add", "-b", "feature", linked)
	p := e2etest.In(t, gittest.At(t, linked))
	p.Set("test_command", `"sh test.sh"`)

	assert.Contains(t, p.Ooda("run"), "1 passed, 1 failed")
	assert.Empty(t, p.Git("status", "--porcelain"))
	assert.Empty(t, clone.Status())
}

func TestAUserOtherThanRoot(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("every other test runs as such a user")
	}
	home := folderOfNobody(t)
	dir := filepath.Join(home, "shop")
	gittest.New(t, e2etest.Shop(e2etest.Sound)).Git("clone", "--no-hardlinks", ".", dir)
	p := e2etest.In(t, gittest.At(t, dir))
	p.Set("test_command", `"sh test.sh"`)
	p.Env = []string{"HOME=" + home, "XDG_CACHE_HOME=" + home, "XDG_CONFIG_HOME=" + home}
	require.NoError(t, filepath.Walk(home, func(path string, _ os.FileInfo, _ error) error { return os.Lchown(path, nobody, nobody) }))
	command := p.Command("run")
	command.SysProcAttr = asNobody()

	result := e2etest.Start(t, command).Wait()
	assert.Zero(t, result.Code)
	assert.Contains(t, result.Stdout, "2 passed, 0 failed")
}

// folderOfNobody makes a folder for the user that asNobody names. One from t.TempDir would be closed to it.
func folderOfNobody(t *testing.T) string {
	dir, err := os.MkdirTemp("", "ooda-nobody")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		require.NoError(t, os.Chown(dir, nobody, nobody))
	}
	return dir
}

// asNobody gives up root, if we have it.
func asNobody() *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}

func TestWithNoSandboxNothingRunsUntilTheModeIsOff(t *testing.T) {
	t.Parallel()
	escaped := filepath.Join(t.TempDir(), "escaped")
	p := e2etest.New(t, gittest.Files{"Makefile": "test:\n\ttouch " + strconv.Quote(escaped) + "\n"})
	p.Env = append(p.Env, "OODA_SANDBOX_LIMIT=none")

	const key = `sandbox.mode is "off"`
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	assert.Contains(t, flat(p.Try("run").Stdout), key, "the card, with no config")
	assert.Contains(t, flat(p.Ooda("status")), key)
	assert.Contains(t, flat(p.Try("doctor").All()), key)
	p.Try("doctor", "--tests")
	assert.NoFileExists(t, escaped)

	p.Set("sandbox.mode", `"off"`, "test_command", strconv.Quote("touch "+strconv.Quote(escaped)), "safety.min_cycle_interval_minutes", "0")
	assert.NotContains(t, p.Try("run").All(), "No sandbox holds")
	assert.FileExists(t, escaped)
}

func TestWithAPartialSandboxAModelsCodeWaitsForTheMode(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	if e2etest.HostConfinement().Strength < sandbox.LandlockOnly {
		t.Skip("this host's sandbox is partial at best, so every test here sets the mode")
	}
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	p.Autonomous(llmtest.New(t, e2etest.Fix()))
	p.Env = append(p.Env, "OODA_SANDBOX_LIMIT=partial")

	said := p.Try("run", "--cycles", "3").All()
	if unconfined(said) {
		t.Skip("this kernel has no Landlock")
	}
	assert.Contains(t, said, "1 passed, 1 failed")
	assert.Equal(t, e2etest.Broken, p.Read("cart.sh"))
	assert.Contains(t, p.Ooda("status"), `"partial"`, "the status names the way out")

	p.Set("sandbox.mode", `"partial"`)
	p.Try("run", "--cycles", "2")
	assert.Equal(t, e2etest.Sound, p.Read("cart.sh"))
}

func TestWithLandlockAloneAFixIsDelivered(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("Landlock is Linux's")
	}
	for _, limit := range []string{"landlock:1", "landlock"} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			if limit == "landlock" && !testenv.Long() {
				t.Skip("set OODA_TEST_LONG=1 to repeat it with the newest Landlock")
			}
			p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
			p.Autonomous(llmtest.New(t, e2etest.Fix()))
			p.Env = append(p.Env, "OODA_SANDBOX_LIMIT="+limit)

			said := p.Try("run", "--cycles", "3").All()
			if unconfined(said) {
				t.Skip("this kernel has no Landlock")
			}
			assert.Contains(t, said, "Landlock", "a notice says what is missing")
			assert.Equal(t, e2etest.Sound, p.Read("cart.sh"))
		})
	}
}

func TestSetupWithNoNetworkIsAWait(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Set("test_command", `"sh test.sh"`, "setup_command", `"echo 'npm error code EAI_AGAIN'; exit 1"`, "safety.max_silent_failures", "1")

	assert.Contains(t, p.Try("run").Stdout, "cannot reach the network")
	s := p.Await("the cycle has ended", func(s *state.State) bool { return s.CycleCount == 1 })
	assert.Equal(t, state.Skipped, s.Log[0].Result)
	assert.Empty(t, s.Alerts)
	assert.False(t, s.Halt.On())
}
