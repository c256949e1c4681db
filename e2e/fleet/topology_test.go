package fleet_test

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/testenv"
)

// topology is docker-compose.yml as plain processes: PostgreSQL, and a Temporal server on it.
type topology struct {
	t                  *testing.T
	address            string
	programs, data     string // PostgreSQL's
	port               string
	server             *exec.Cmd // never started: the pattern for each start
	postgres, temporal *e2etest.Process
}

func newTopology(t *testing.T) *topology {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 || !testenv.Long() {
		t.Skip("needs OODA_TEST_LONG=1, and PostgreSQL's programs on PATH or in /usr/lib/postgresql")
	}
	binary := filepath.Join(t.TempDir(), "cluster")
	succeed(t, exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "./cluster"))
	data, err := os.MkdirTemp("", "postgres") // not t.TempDir, which another user cannot enter
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	ports := freePorts(t, 5)
	c := &topology{t: t, programs: filepath.Dir(found[0]), data: data, port: ports[0], address: "127.0.0.1:" + ports[1]}
	c.server = &exec.Cmd{Path: binary, Env: []string{
		"DB=postgres12", "POSTGRES_SEEDS=127.0.0.1", "DB_PORT=" + c.port, "POSTGRES_USER=temporal", "POSTGRES_PWD=unchecked", "LOG_LEVEL=fatal",
		"SQL_MAX_CONNS=5", "SQL_VIS_MAX_CONNS=2",
		"FRONTEND_GRPC_PORT=" + ports[1], "HISTORY_GRPC_PORT=" + ports[2], "MATCHING_GRPC_PORT=" + ports[3], "WORKER_GRPC_PORT=" + ports[4],
		"FRONTEND_HTTP_PORT=0", "DYNAMIC_CONFIG_FILE_PATH=" + filepath.Join(e2etest.Root(), "deploy", "temporal", "dynamicconfig.yaml"),
	}}
	succeed(t, c.program("initdb", "-D", data, "-U", "temporal", "-A", "trust", "--no-sync", "--no-locale", "-E", "UTF8"))
	c.startPostgreSQL()
	for _, database := range []string{"temporal", "temporal_visibility"} {
		succeed(t, c.program("createdb", "-h", "127.0.0.1", "-p", c.port, "-U", "temporal", database))
	}
	c.startTemporal()
	return c
}

func (c *topology) program(name string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(c.programs, name), args...)
	command.Dir = c.data
	if os.Geteuid() == 0 { // which PostgreSQL refuses
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		require.NoError(c.t, os.Chown(c.data, nobody, nobody))
	}
	return command
}

func (c *topology) startPostgreSQL() {
	postgres := e2etest.Start(c.t, c.program("postgres", "-D", c.data, "-F", "-k", "", "-h", "127.0.0.1", "-p", c.port))
	c.t.Cleanup(func() { quit(postgres) })
	c.postgres = postgres
	whileRunning(c.t, postgres, "PostgreSQL is up", func() bool {
		return c.program("pg_isready", "-h", "127.0.0.1", "-p", c.port, "-U", "temporal").Run() == nil
	})
}

// quit ends PostgreSQL with no checkpoint, so that its next start is a recovery from a crash.
func quit(postgres *e2etest.Process) {
	select {
	case <-postgres.Ended():
	default:
		_ = syscall.Kill(postgres.PID(), syscall.SIGQUIT)
		<-postgres.Ended()
	}
}

func (c *topology) startTemporal() {
	command := exec.Command(c.server.Path)
	command.Env = c.server.Env
	c.temporal = e2etest.Start(c.t, command)
	lazy, err := client.NewLazyClient(client.Options{HostPort: c.address, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))})
	require.NoError(c.t, err)
	defer lazy.Close()
	whileRunning(c.t, c.temporal, "Temporal has its namespace", func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), 5*time.Second)
		defer cancel()
		_, _ = lazy.WorkflowService().RegisterNamespace(ctx, &workflowservice.RegisterNamespaceRequest{
			Namespace: client.DefaultNamespace, WorkflowExecutionRetentionPeriod: durationpb.New(72 * time.Hour),
		})
		_, err := lazy.DescribeWorkflowExecution(ctx, "absent", "")
		_, answered := errors.AsType[*serviceerror.NotFound](err)
		return answered
	})
}

// crash kills both servers, does something while they are down, and starts them again.
func (c *topology) crash(meanwhile func()) {
	quit(c.postgres)
	c.temporal.Kill()
	meanwhile()
	c.startPostgreSQL()
	c.startTemporal()
}

func succeed(t *testing.T, command *exec.Cmd) {
	t.Helper()
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

// freePorts draws from below the ephemeral range, where no outgoing connection takes one while its server is down.
func freePorts(t *testing.T, n int) (ports []string) {
	for len(ports) < n {
		port := strconv.Itoa(12000 + rand.IntN(8000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			defer func() { require.NoError(t, listener.Close()) }()
			ports = append(ports, port)
		}
	}
	return ports
}
