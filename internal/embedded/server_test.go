package embedded

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const childDir = "OODA_TEST_SERVER_DIR"

// TestMain lets the test binary stand in for another program, another user, or a server that gets killed.
func TestMain(m *testing.M) {
	if file := os.Getenv(childLocks); file != "" {
		holdWriteLock(file)
		return
	}
	if address := os.Getenv(childCalls); address != "" {
		callAs(os.Args[1], address)
		return
	}
	dir := os.Getenv(childDir)
	if dir == "" {
		os.Exit(m.Run())
	}
	server, err := Start(context.Background(), Options{Dir: dir, UI: true})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.Info().Address)
	_, _ = io.Copy(io.Discard, os.Stdin) // ends with the parent
}

func echoSignal(ctx workflow.Context) (string, error) {
	var text string
	workflow.GetSignalChannel(ctx, "say").Receive(ctx, &text)
	return text, nil
}

func start(t *testing.T, opts Options) *Server {
	server, err := Start(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return server
}

// attach starts a worker and the one workflow, or finds that running.
func attach(t *testing.T, address string) (run client.WorkflowRun, c client.Client, stop func()) {
	c, err := client.Dial(client.Options{HostPort: address, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	w := worker.New(c, "queue", worker.Options{})
	w.RegisterWorkflow(echoSignal)
	require.NoError(t, w.Start())
	stop = sync.OnceFunc(func() { w.Stop(); c.Close() })
	t.Cleanup(stop)
	run, err = c.ExecuteWorkflow(t.Context(), client.StartWorkflowOptions{ID: "echo", TaskQueue: "queue", WorkflowTaskTimeout: 3 * time.Second}, echoSignal)
	require.NoError(t, err)
	return run, c, stop
}

func result(t *testing.T, run client.WorkflowRun) (text string) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, run.Get(ctx, &text))
	return text
}

func TestWorkOutlivesAKill(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?c#d%20é")
	require.NoError(t, os.Mkdir(dir, 0o700))
	for _, leftover := range []string{"-draft", "-wal"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, databaseFile+leftover), []byte("half made"), 0o600))
	}
	child := exec.CommandContext(t.Context(), os.Args[0])
	var stderr bytes.Buffer
	child.Env, child.Stderr = append(os.Environ(), childDir+"="+dir), &stderr
	_, err := child.StdinPipe()
	require.NoError(t, err)
	stdout, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	firstLine, _ := bufio.NewReader(stdout).ReadString('\n')

	info, found := Find(dir)
	require.True(t, found, &stderr)
	assert.Equal(t, info.Address+"\n", firstLine)
	assert.Equal(t, child.Process.Pid, info.PID)
	_, err = Start(t.Context(), Options{Dir: dir})
	require.ErrorIs(t, err, ErrRunning)

	before, _, stop := attach(t, info.Address)
	runID := before.GetRunID()
	stop()
	require.NoError(t, child.Process.Kill())
	_ = child.Wait()
	assert.Empty(t, stderr.String())
	_, found = Find(dir)
	assert.False(t, found)

	server := start(t, Options{Dir: dir})
	after, c, stop := attach(t, server.Info().Address)
	assert.Equal(t, runID, after.GetRunID())
	require.NoError(t, c.SignalWorkflow(t.Context(), "echo", "", "say", "again"))
	assert.Equal(t, "again", result(t, after))
	for _, suffix := range []string{"", "-wal"} {
		stat, err := os.Stat(filepath.Join(dir, databaseFile+suffix))
		require.NoError(t, err)
		assert.Equal(t, os.FileMode(0o600), stat.Mode())
	}
	stop()
	server.Stop()
	_, found = Find(dir)
	assert.False(t, found)

	require.NoError(t, os.WriteFile(filepath.Join(dir, versionFile), []byte("99.1/0.1"), 0o600))
	_, err = Start(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, "upgrade ooda")

	require.NoError(t, os.WriteFile(filepath.Join(dir, versionFile), []byte("0.1/0.1"), 0o600))
	afresh, _, _ := attach(t, start(t, Options{Dir: dir}).Info().Address)
	assert.NotEqual(t, runID, afresh.GetRunID())
	assert.FileExists(t, filepath.Join(dir, retiredFolder, databaseFile))
}

func TestTwoProjectsWantTheSamePortsWhileProbed(t *testing.T) {
	ports, err := freePorts(0, 2)
	require.NoError(t, err)
	probing, done := context.WithCancel(t.Context())
	defer done()
	var wg sync.WaitGroup
	for range 2 {
		dir := t.TempDir()
		go func() {
			for ; probing.Err() == nil; time.Sleep(time.Millisecond) {
				Find(dir)
			}
		}()
		wg.Go(func() {
			server, err := Start(t.Context(), Options{Dir: dir, UI: true, Port: ports[0], UIPort: ports[1]})
			if assert.NoError(t, err) {
				t.Cleanup(server.Stop)
				info, _ := Find(dir)
				assert.Equal(t, server.Info(), info)
				assert.Len(t, info.Ports, len(services)+1)
			}
		})
	}
	wg.Wait()
}

func TestPortLostAtTheLastMomentIsAnError(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, prepareDatabase(t.Context(), dir))
	rival, taken, err := listen(0)
	require.NoError(t, err)
	ports, err := freePorts(0, len(services))
	require.NoError(t, err)
	ports[0] = taken
	assert.ErrorIs(t, new(Server).startOn(dir, ports, slog.New(slog.DiscardHandler)), syscall.EADDRINUSE)
	require.NoError(t, rival.Close())
}

func TestDamagedDatabaseIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, databaseFile), bytes.Repeat([]byte("junk"), 4096), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, versionFile), []byte(schemaVersion), 0o600))
	_, err := Start(t.Context(), Options{Dir: dir})
	require.ErrorContains(t, err, "not a database")
	assert.Less(t, len(err.Error()), 400, err)
}

func TestOnlyTheUIsOwnPagesMaySignal(t *testing.T) {
	info := start(t, Options{Dir: t.TempDir(), UI: true}).Info()
	run, _, _ := attach(t, info.Address)
	send := func(method, path, host, origin, text string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, info.UI+path, strings.NewReader(
			`{"input": {"payloads": [{"metadata": {"encoding": "anNvbi9wbGFpbg=="}, "data": "`+text+`"}]}}`))
		require.NoError(t, err)
		request.Host = host
		request.Header.Set("Origin", origin)
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Empty(t, response.Header.Get("Access-Control-Allow-Origin"))
		return response.StatusCode
	}
	const signal, no, yes = "/api/v1/namespaces/default/workflows/echo/signal/say", "Im5vIg==", "InllcyI="
	own := strings.TrimPrefix(info.UI, "http://")
	assert.Equal(t, http.StatusOK, send(http.MethodGet, "/", own, "", ""))
	assert.Equal(t, http.StatusForbidden, send(http.MethodPost, signal, own, "https://foreign.example", no))
	assert.Equal(t, http.StatusForbidden, send(http.MethodPost, signal, own, "http://127.0.0.1:3000", no))
	assert.Equal(t, http.StatusForbidden, send(http.MethodPost, signal, "rebound.example", "http://rebound.example", no))
	assert.Equal(t, http.StatusOK, send(http.MethodPost, signal, own, info.UI, yes))
	assert.Equal(t, "yes", result(t, run))
}
