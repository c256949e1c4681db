package mcp

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/llm"
)

type servers = map[string]config.MCPServer

func newPool(t *testing.T) *Pool {
	p := NewPool()
	p.Dir = t.TempDir()
	t.Cleanup(p.Close)
	return p
}

func call(t *testing.T, p *Pool, s servers, tool string) string {
	t.Helper()
	text, err := p.Call(t.Context(), s, os.Getenv, llm.Call{Name: "mcp__s__" + tool, Arguments: []byte(`{"a":1}`)})
	require.NoError(t, err)
	return text
}

func requireEnded(t *testing.T, pids string) {
	t.Helper()
	for _, field := range strings.Fields(pids) {
		pid, err := strconv.Atoi(field)
		require.NoError(t, err)
		require.Eventually(t, func() bool {
			stat, _ := os.ReadFile("/proc/" + field + "/stat")
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z")
		}, 20*time.Second, 10*time.Millisecond, "process %d lives on", pid)
	}
}

func TestToolsAreNamespacedAndCalled(t *testing.T) {
	p, s := newPool(t), stdio("a.b", strings.Repeat("long", 20))
	tools, err := p.Tools(t.Context(), s, os.Getenv)
	require.NoError(t, err)
	var names []string
	for _, tool := range tools {
		assert.True(t, IsTool(tool.Name))
		assert.Regexp(t, `^[\w-]{1,64}$`, tool.Name)
		assert.JSONEq(t, `{"type":"object","properties":{}}`, string(tool.Schema))
		names = append(names, tool.Name)
	}
	assert.True(t, slices.IsSorted(names))
	assert.JSONEq(t, `{"a":1}`, call(t, p, s, "echo"))
	assert.Equal(t, "(no output)", call(t, p, s, "a_b"))
	assert.Contains(t, call(t, p, s, "absent"), "no MCP server has a tool")
	assert.LessOrEqual(t, len(call(t, p, s, "flood")), maxResultBytes)
}

func TestACollisionIsAnError(t *testing.T) {
	_, err := newPool(t).Tools(t.Context(), servers{"a": stdio("b__c")["s"], "a__b": stdio("c")["s"]}, os.Getenv)
	require.ErrorAs(t, err, new(*fault.Final))
	assert.ErrorContains(t, err, "both be named mcp__a__b__c")
}

func TestTooManyToolsAreAnErrorThatNamesTheLimit(t *testing.T) {
	var names []string
	for i := range 68 {
		names = append(names, "t"+strconv.Itoa(i))
	}
	_, err := newPool(t).Tools(t.Context(), servers{"a": stdio(names...)["s"], "b": stdio(names...)["s"]}, os.Getenv)
	require.ErrorAs(t, err, new(*fault.Final))
	assert.ErrorContains(t, err, "150 tools (a has 75, b has 75), and a model is sent at most 120")
}

func TestAnErrorIsAnAnswerAndTheServerLives(t *testing.T) {
	p, s := newPool(t), stdio("fail")
	pid := call(t, p, s, "pid")
	assert.Equal(t, "Error: the tracker is down", call(t, p, s, "fail"))
	assert.Equal(t, pid, call(t, p, s, "pid"))
}

func TestAServerGetsOnlyTheEnvironmentNamed(t *testing.T) {
	t.Setenv("UNNAMED", "private")
	t.Setenv("SOURCE", "marked-token")
	p, s := newPool(t), stdio()
	s["s"].Env["TOKEN"] = "$SOURCE"
	t.Setenv("REGION", "eu-central-1")
	s["s"].Env["REGION"] = "$REGION"
	assert.ElementsMatch(t, []string{"REGION=eu-central-1", "PATH=" + os.Getenv("PATH"), "ROLE=server", "TOKEN=[[redacted]]"}, strings.Split(call(t, p, s, "env"), "\n"))

	t.Setenv("SOURCE", "")
	_, err := p.Tools(t.Context(), s, os.Getenv)
	assert.ErrorContains(t, err, "$SOURCE, which is not set")
}

func TestAServerLivesUntilClosedOrReconfigured(t *testing.T) {
	p := newPool(t)
	pid := call(t, p, stdio(), "pid")
	assert.Equal(t, pid, call(t, p, stdio(), "pid"))
	family := call(t, p, stdio("other"), "spawn")
	requireEnded(t, pid)
	p.Close()
	requireEnded(t, family)

	family = call(t, p, stdio(), "spawn")
	_, err := p.Tools(t.Context(), nil, os.Getenv)
	require.NoError(t, err)
	requireEnded(t, family)
}

func TestServersDieWithTheWorker(t *testing.T) {
	worker := exec.CommandContext(t.Context(), stdio()["s"].Command)
	worker.Env = append(os.Environ(), "ROLE=worker")
	out, err := worker.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, worker.Start())
	family, err := bufio.NewReader(out).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, worker.Process.Kill())
	_ = worker.Wait()
	requireEnded(t, family)
}

func TestAnInterruptedCallIsReportedAndNotRetried(t *testing.T) {
	p := newPool(t)
	assert.Contains(t, call(t, p, stdio(), "crash"), "interrupted")
	calls, err := os.ReadFile(filepath.Join(p.Dir, "calls"))
	require.NoError(t, err)
	assert.Equal(t, "called\n", string(calls))

	pid := call(t, p, stdio(), "pid")
	p.callTimeout = 50 * time.Millisecond
	assert.Contains(t, call(t, p, stdio(), "hang"), "no answer within")
	requireEnded(t, pid)
}

func TestCancellingEndsTheCallAndTheServer(t *testing.T) {
	p := newPool(t)
	family := call(t, p, stdio(), "spawn")
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(300*time.Millisecond, cancel)
	_, err := p.Call(ctx, stdio(), os.Getenv, llm.Call{Name: "mcp__s__hang"})
	require.ErrorIs(t, err, context.Canceled)
	requireEnded(t, family)
}

func TestAServerThatCannotStartSaysWhy(t *testing.T) {
	for want, server := range map[string]config.MCPServer{
		"not found":             {Command: "no-such-program"},
		"it said: no database":  {Command: "sh", Args: []string{"-c", "echo no database >&2"}},
		"no answer within":      {Command: "sleep", Args: []string{"60"}},
		"either command or url": {},
	} {
		p := newPool(t)
		if server.Command == "sleep" {
			p.startTimeout = 50 * time.Millisecond
		}
		_, err := p.Tools(t.Context(), servers{"s": server}, os.Getenv)
		require.ErrorAs(t, err, new(*fault.Final))
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "mcp_servers.s")
	}
}
