package loop_test

import (
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/store"
	"github.com/ooda/ooda/internal/testenv"
)

// withHungTests is a shop whose test command never ends.
func withHungTests(t *testing.T) (*e2etest.Project, hang) {
	t.Helper()
	hung := newHang(t)
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(nil)
	p.Set("test_command", strconv.Quote("echo begun; "+hung.command()))
	return p, hung
}

// With -v, this logs how long each halt took to end the command.
func TestHaltEndsARunningCommand(t *testing.T) {
	t.Parallel()
	p, hung := withHungTests(t)
	up := p.Up()
	server := dial(t, p.Dir)
	endsCycle := func(cycle int, how string, halt func()) {
		hung.awaitStart()
		began := time.Now()
		halt()
		hung.awaitEnd()
		t.Logf("%s ended the command in %s", how, time.Since(began).Round(time.Millisecond))
		s := p.Await("the cycle ends", func(s *state.State) bool { return s.CycleCount == cycle && s.Halt.File })
		assert.Equal(t, state.Halted, s.Log[len(s.Log)-1].Result)
		assert.Zero(t, s.Failures)
	}
	resumeIsRefused := func(notes int) {
		server.signal("resume", nil)
		s := p.Await("the signal is noted", func(s *state.State) bool { return len(s.Notes) == notes })
		assert.True(t, s.Notes[notes-1].Refused)
		assert.FileExists(t, p.Path(safety.HaltFile))
	}

	endsCycle(1, "the file", func() { touchHalt(p) })
	resumeIsRefused(1)
	removeHalt(t, p)

	endsCycle(2, "the signal", func() { server.signal("halt", nil) })
	server.signal("resume", nil)

	endsCycle(3, "the signal", func() { server.signal("halt", nil) })
	p.Ooda("halt")
	resumeIsRefused(2) // a person has now said so too

	sound := p.Read("config.json")
	require.NoError(t, os.WriteFile(store.ConfigPath(p.Dir), []byte(`{"test_command": 7}`), 0o600))
	p.Ooda("resume")
	awaitOutput(t, up, "paused: config.json")
	status := p.Status()
	assert.Contains(t, status.Problem, "test_command")
	assert.False(t, status.CycleRunning)
	assert.Equal(t, 3, status.CycleCount)
	require.NoError(t, os.WriteFile(store.ConfigPath(p.Dir), []byte(sound), 0o600))
	hung.awaitStart()

	up.Kill()
	hung.awaitEnd() // nothing outlives the worker
}

func TestHaltNeedsNeitherAWorkerNorTemporal(t *testing.T) {
	t.Parallel()
	testenv.NeedLong(t)
	hung, gate := newHang(t), llmtest.NewGate()
	model := llmtest.New(t, e2etest.WriteFile("note.txt", "x\n").After(gate), llmtest.Say("Done."))
	p := withTask(t, model)
	p.Set("test_command", strconv.Quote(hung.command()))
	server, serverProcess := outside(t, p)
	up := upWithTask(t, p)
	e2etest.Eventually(t, "the model is called", func() bool { return len(model.Requests()) == 1 })

	up.Kill()
	server.signal("halt", nil)
	gate.Release()
	p.Up()
	awaitChange(p, "the change holds", held)
	assert.Len(t, model.Requests(), 1, "the call that the crash cut short is not made again")
	assert.FileExists(t, p.Path(safety.HaltFile))

	server.signal("resume", nil)
	hung.awaitStart()
	serverProcess.Kill()
	began := time.Now()
	touchHalt(p)
	hung.awaitEnd()
	t.Logf("with Temporal down, the file ended the command in %s", time.Since(began).Round(time.Millisecond))
	assert.True(t, p.Status().Halted)
}

func TestHungSkillsAreCancelledUntilTheBreakerHalts(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	p, hung := withHungTests(t)
	p.Set("safety.lock_timeout_minutes", "0.05", "safety.max_silent_failures", "2")

	result := p.Try("run", "--cycles", "5")
	assert.Equal(t, 3, result.Code)
	assert.Contains(t, result.Stdout, "safety.lock_timeout_minutes")
	assert.Contains(t, p.Read(safety.HaltFile), "2 skill errors in a row")
	assert.Equal(t, 2, p.Status().CycleCount)
	hung.awaitEnd()

	p.Ooda("resume")
	result = p.Try("run")
	assert.Equal(t, 1, result.Code, "one error, counted from zero")
	assert.Contains(t, result.Stderr, "cycle 3 failed")

	p.Set("safety.min_cycle_interval_minutes", "30")
	result = p.Try("run")
	assert.Equal(t, 4, result.Code)
	assert.Contains(t, result.Stderr, "the next cycle is due")
	assert.Contains(t, p.Ooda("run", "--dry-run"), "a real cycle would wait")
}

func TestATestCommandsTimeLimitEndsItsWholeTree(t *testing.T) {
	t.Parallel()
	testenv.NeedLong(t)
	p, hung := withHungTests(t)
	p.Set("test_timeout_seconds", "3")
	assert.Contains(t, p.Ooda("run"), "test_timeout_seconds")
	assert.Zero(t, hung.processes())
	assert.Empty(t, p.Status().Actions)
	assert.Contains(t, testLogs(t, p), "begun", "what it printed is kept")
}
