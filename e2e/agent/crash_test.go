package agent_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestTwentyTurnsOutliveHaltAndKills(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	const haltAt, killAt, killInCommandAt = 4, 9, 14
	halt, kill, outside := llmtest.NewGate(), llmtest.NewGate(), t.TempDir()
	var script []llmtest.Reply
	var lines string
	for turn := 1; turn < 20; turn++ {
		script = append(script, e2etest.Bash(fmt.Sprintf("echo %d >> lines.txt", turn)))
		lines += fmt.Sprintln(turn)
	}
	script[haltAt-1], script[killAt-1] = script[haltAt-1].After(halt), script[killAt-1].After(kill)
	script[killInCommandAt-1] = e2etest.Bash(fmt.Sprintf(
		"echo %d >> lines.txt; echo once >> ignored.log; until [ -e %s/go ]; do sleep 0.1; done; cat ignored.log", killInCommandAt, outside))
	files := e2etest.Shop(e2etest.Sound)
	files[".gitignore"] = "*.log\n"
	s := newScene(t, "allow", files)
	cache := t.TempDir()
	s.Env = append(s.Env, "XDG_CACHE_HOME="+cache)
	s.assign(llmtest.New(t, script...), "sandbox.read_paths", list(outside))

	up := s.Up()
	<-halt.Reached()
	s.Ooda("halt")
	paused := s.change("it has paused", func(c *state.TrackedChange) bool { return c.Wait.For == state.ForResume })
	assert.Equal(t, haltAt-1, paused.Cursor.Turn)
	assert.Greater(t, paused.Spent, haltAt*llmtest.CallCost, "the dropped call is booked at its reservation")
	halt.Release()
	s.Ooda("resume")

	<-kill.Reached()
	up.Kill()
	kill.Release()
	up = s.Up()

	e2etest.Eventually(t, "the command has appended its line", func() bool {
		found, _ := filepath.Glob(filepath.Join(cache, "ooda", "*", "write", "*", "ignored.log"))
		return len(found) > 0
	})
	up.Kill()
	before := len(s.model.Requests())
	require.NoError(t, os.WriteFile(filepath.Join(outside, "go"), nil, 0o644))
	s.Up()

	assert.Equal(t, state.Merged, s.ended().Outcome)
	assert.Equal(t, lines, s.Read("lines.txt"))
	assert.Equal(t, "once\n[exit code 0]", s.heard(killInCommandAt), "an ignored file is put back too")
	var sent []int
	for _, request := range s.model.Requests() {
		sent = append(sent, request.Turn)
	}
	assert.True(t, slices.IsSorted(sent), "only a call in flight is sent again: %v", sent)
	assert.Equal(t, killInCommandAt+1, sent[before], "the answered call is not")
	assert.Equal(t, 20, s.turns())
}

func TestAnInterruptedMCPCallIsNotRepeated(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	log := filepath.Join(t.TempDir(), "calls")
	calls := func() int {
		text, _ := os.ReadFile(log)
		return strings.Count(string(text), "sent")
	}
	s := newScene(t, "", e2etest.Shop(e2etest.Sound))
	s.permit("allow", fmt.Sprintf("[mcp_servers.mail]\ncommand = %q\nargs = %s\n", self(t), list("mcp", log)))
	s.assign(llmtest.New(t, llmtest.Use("mcp__mail__send", "{}")))
	up := s.Up()
	e2etest.Eventually(t, "the server has the call", func() bool { return calls() > 0 })
	up.Kill()
	s.Up()
	s.ended()
	assert.Contains(t, s.heard(1), "interrupted and was not repeated")
	assert.Equal(t, 1, calls())
}
