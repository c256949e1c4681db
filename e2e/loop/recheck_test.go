package loop_test

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestRecheckSetsUpFromNothingOutsideAnyCycle(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	registry := t.TempDir()
	release := func(cart string) {
		require.NoError(t, os.WriteFile(filepath.Join(registry, "cart.sh"), []byte(cart), 0o644))
	}
	files := e2etest.Shop(". deps/cart.sh\n")
	files[".gitignore"] = "deps/\n"
	p := e2etest.New(t, files)
	p.Autonomous(nil)
	p.Set("safety.min_cycle_interval_minutes", "600", "sandbox.read_paths", "["+strconv.Quote(registry)+"]",
		"setup_command", strconv.Quote("mkdir deps && cp "+registry+"/cart.sh deps"))

	card := p.Ooda("run")
	assert.Contains(t, card, "unknown at")
	assert.Contains(t, card, "ooda recheck")
	assert.Contains(t, p.Status().Main.Cause, "cart.sh")
	assert.NotContains(t, p.Ooda("log"), "success")

	release(e2etest.Sound)
	assert.Contains(t, p.Ooda("recheck"), "green at", "with nothing running")

	p.Up()
	release(e2etest.Broken)
	result := p.Try("recheck")
	assert.Equal(t, 1, result.Code)
	assert.Contains(t, result.Stdout, "No commit is at fault", "beside ooda up")
	status := p.Status()
	assert.Equal(t, state.Unknown, status.Main.Verdict, "the same commit was green")
	assert.Equal(t, 1, status.CycleCount)
	assert.Empty(t, status.Changes)

	head := p.Commit("Say more", gittest.Files{"README.md": "More\n"})
	assert.Equal(t, head, p.Status().Main.Commit)
	assert.Contains(t, p.Status().Main.Cause, "has not been tested")
}

func TestRecheckOutlivesItsCommandButNotAHalt(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p, hung := withHungTests(t)
	killed := p.Start("recheck")
	hung.awaitStart()
	killed.Kill()
	hung.awaitEnd()

	p.Up()
	hung.awaitStart()
	second := p.Start("recheck")
	s := p.Await("both requests wait", func(s *state.State) bool { return len(s.Rechecks) == 2 })
	assert.Nil(t, s.Running, "it is the first request that runs, and no cycle")
	p.Ooda("halt")
	hung.awaitEnd()
	assert.Equal(t, 3, second.Wait().Code)
	assert.Equal(t, state.Unknown, p.Status().Main.Verdict)
}
