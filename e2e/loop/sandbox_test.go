package loop_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/sandbox"
	"github.com/ooda/ooda/internal/store"
)

const workerSecret = "only-the-worker-has-this"

// The test binary is also the test command that tries the walls, so that no other program is needed.
func TestMain(m *testing.M) {
	if len(os.Args) > 3 && os.Args[1] == "try-walls" {
		tryWalls(os.Args[2], os.Args[3:])
		return
	}
	m.Run()
}

func tryWalls(project string, ports []string) {
	environment := strings.Join(os.Environ(), " ")
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		environment += string(text)
	}
	fmt.Println("reads the environment:", strings.Contains(environment, workerSecret))
	_, err := os.ReadFile(filepath.Join(project, "config.json"))
	fmt.Println("reads the project:", err == nil)
	_ = os.WriteFile(filepath.Join(project, "escaped"), nil, 0o600) // the test looks for these
	_ = os.WriteFile(filepath.Join(project, "..", "escaped"), nil, 0o600)
	fmt.Println("writes its checkout:", os.WriteFile("scratch", nil, 0o600) == nil)

	connects := func(address string) bool {
		conn, err := net.DialTimeout("tcp", address, 10*time.Second)
		return err == nil && conn.Close() == nil
	}
	reached := false
	for _, port := range ports {
		reached = reached || connects("127.0.0.1:"+port)
	}
	fmt.Println("reaches the server:", reached)
	own, err := net.Listen("tcp", "127.0.0.1:0")
	fmt.Println("uses its own loopback:", err == nil && connects(own.Addr().String()))
}

func TestATestCommandStaysInsideItsWalls(t *testing.T) {
	t.Parallel()
	if notice := e2etest.HostConfinement(); notice.Strength != sandbox.Full {
		t.Skip("this host lacks the full sandbox: " + notice.Notice)
	}
	self, err := os.Executable()
	require.NoError(t, err)
	p := e2etest.New(t, e2etest.Shop(e2etest.Sound))
	p.Autonomous(nil)
	p.Env = append(p.Env, "DEPLOY_NOTE="+workerSecret)
	touchHalt(p)
	p.Up()
	command := fmt.Sprintf("'%s' try-walls '%s'", self, p.Dir)
	console := store.Locate(p.Dir).ConsolePorts()
	require.Len(t, console, 1)
	p.Set("sandbox.forward_ports", fmt.Sprint(console)) // not even this opens it
	for _, port := range append(console, dial(t, p.Dir).Ports...) {
		command += " " + strconv.Itoa(port)
	}
	p.Set("test_command", strconv.Quote("cat with-network; "+command), "setup_command", strconv.Quote(command+" > with-network"),
		"sandbox.read_paths", "["+strconv.Quote(self)+"]", "safety.min_cycle_interval_minutes", "60")
	removeHalt(t, p)
	p.Await("the cycle ends", func(s *state.State) bool { return s.CycleCount == 1 })

	output := testLogs(t, p)
	for _, line := range []string{"reads the environment", "reads the project", "reaches the server"} {
		assert.GreaterOrEqual(t, strings.Count(output, line+": false"), 2, "in setup and in tests:\n%s", output)
		assert.NotContains(t, output, line+": true")
	}
	assert.Contains(t, output, "writes its checkout: true")
	assert.Contains(t, output, "uses its own loopback: true")
	assert.NoFileExists(t, p.Path("escaped"))
	assert.NoFileExists(t, p.Path("../escaped"))
}

// testLogs returns all that the cycles' test commands printed.
func testLogs(t *testing.T, p *e2etest.Project) (all string) {
	t.Helper()
	files, err := filepath.Glob(p.Home().Path("cycles", "*", "check-tests*"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		all += string(text)
	}
	return all
}
