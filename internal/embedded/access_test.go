package embedded

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
)

const (
	childCalls = "OODA_TEST_CALL_ADDRESS"
	otherUser  = 4242
)

// callAs becomes the other user, makes one kind of call, and prints its error.
func callAs(kind, address string) {
	if err := syscall.Setuid(otherUser); err != nil {
		panic(err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := call(ctx, kind, address); err != nil {
		fmt.Print(err)
	}
}

func call(ctx context.Context, kind, address string) error {
	if kind == "page" {
		response, err := http.Post("http://"+address+"/api/v1/namespaces/default/workflows/echo/signal/say", "application/json",
			strings.NewReader(`{"input": {"payloads": [{"metadata": {"encoding": "anNvbi9wbGFpbg=="}, "data": "Im90aGVyIg=="}]}}`))
		if err != nil || response.StatusCode == http.StatusOK {
			return err
		}
		body, _ := io.ReadAll(response.Body)
		return errors.New(response.Status + ": " + string(body))
	}
	security := insecure.NewCredentials()
	if kind == "tls" {
		security = credentials.NewTLS(&tls.Config{InsecureSkipVerify: true})
	}
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(security), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	health := grpc_health_v1.NewHealthClient(conn)
	if kind != "stream" {
		_, err = health.Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		return err
	}
	stream, err := health.Watch(ctx, &grpc_health_v1.HealthCheckRequest{})
	if err == nil {
		_, err = stream.Recv()
	}
	return err
}

func needOtherUser(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells the server who calls")
	}
	probe := exec.Command("true")
	probe.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: otherUser}}
	if err := probe.Run(); err != nil {
		t.Skipf("needs root, to act as a second user: %v", err)
	}
}

// asOtherUser returns the error of a call by the other user; it is empty if the call went through.
func asOtherUser(t *testing.T, kind, address string) string {
	child := exec.CommandContext(t.Context(), os.Args[0], kind)
	child.Env, child.Stderr = append(os.Environ(), childCalls+"="+address), os.Stderr
	output, err := child.Output()
	require.NoError(t, err)
	return string(output)
}

func listing(names ...string) func() []string { return func() []string { return names } }

func TestAnotherUserIsRefusedOnEveryPort(t *testing.T) {
	t.Parallel()
	needOtherUser(t)
	info := start(t, Options{Dir: t.TempDir(), UI: true, AllowUsers: listing("4243")}).Info()
	run, c, _ := attach(t, info.Address)

	const remedy = `add "4242" to server.allow_users`
	page := asOtherUser(t, "page", strings.TrimPrefix(info.UI, "http://"))
	assert.Contains(t, page, "403 Forbidden")
	assert.Contains(t, page, remedy)
	for _, kind := range []string{"unary", "stream"} {
		assert.Contains(t, asOtherUser(t, kind, info.Address), remedy, kind)
		assert.NoError(t, call(t.Context(), kind, info.Address), "the owner's %s call", kind)
	}
	for _, port := range info.Ports[1:len(services)] {
		for _, kind := range []string{"unary", "stream", "tls"} {
			assert.Contains(t, asOtherUser(t, kind, address(port)), "code = Unavailable", kind)
		}
	}
	require.NoError(t, c.SignalWorkflow(t.Context(), "echo", "", "say", "owner"))
	assert.Equal(t, "owner", result(t, run))
}

func TestAUserIsLetInWhileListed(t *testing.T) {
	t.Parallel()
	needOtherUser(t)
	var listed atomic.Value
	listed.Store([]string{strconv.Itoa(otherUser)})
	info := start(t, Options{Dir: t.TempDir(), UI: true, AllowUsers: func() []string { return listed.Load().([]string) }}).Info()
	run, _, _ := attach(t, info.Address)
	assert.Empty(t, asOtherUser(t, "unary", info.Address))
	assert.Empty(t, asOtherUser(t, "stream", info.Address))
	assert.Empty(t, asOtherUser(t, "page", strings.TrimPrefix(info.UI, "http://")))
	assert.Equal(t, "other", result(t, run))

	listed.Store([]string{})
	for deadline := time.Now().Add(time.Minute); asOtherUser(t, "unary", info.Address) == ""; time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "still let in")
	}
}

func TestAnUnknownUserIsAnError(t *testing.T) {
	_, err := Start(t.Context(), Options{Dir: t.TempDir(), AllowUsers: listing("no-such-user")})
	assert.ErrorContains(t, err, `server.allow_users: this machine has no user "no-such-user"`)
}

func TestAProjectsServerRefusesOtherProjects(t *testing.T) {
	t.Parallel()
	own, other := t.TempDir(), t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(own, link))
	dial := func(address, dir string) (client.Client, error) {
		c, err := client.Dial(client.Options{
			HostPort: address, Logger: slog.New(slog.DiscardHandler),
			ConnectionOptions: client.ConnectionOptions{DialOptions: []grpc.DialOption{ForProject(dir)}},
		})
		if err == nil {
			t.Cleanup(c.Close)
		}
		return c, err
	}
	shared := start(t, Options{Dir: t.TempDir(), Shared: true})
	joined, err := dial(shared.Info().Address, other)
	require.NoError(t, err)
	shared.Stop()

	info := start(t, Options{Dir: own, Port: shared.Info().Ports[0]}).Info()
	_, err = dial(info.Address, link)
	require.NoError(t, err)
	for _, dir := range []string{other, ""} {
		_, err = dial(info.Address, dir)
		assert.ErrorContains(t, err, "run `ooda server`")
	}
	if info.Address == shared.Info().Address { // unless some other process took the port between the two
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = joined.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: "queue"}, echoSignal)
		assert.ErrorContains(t, err, "run `ooda server`", "a client of the server that had the port before")
	}
}
