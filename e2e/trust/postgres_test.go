package trust_test

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestAServiceWhoseTestsNeedPostgreSQL(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	bin, port := startPostgreSQL(t)
	p := e2etest.New(t, e2etest.Shop(fmt.Sprintf(`total() { %s/psql -h 127.0.0.1 -p %s -U test -Atc "select $1 + $2" postgres; }`, bin, port)))
	p.Set("test_command", `"sh test.sh"`, "safety.min_cycle_interval_minutes", "0")

	closed := p.Try("run").All()
	if unconfined(closed) || strings.Contains(closed, "Landlock") {
		t.Skip("this host lacks the full sandbox")
	}
	assert.NotContains(t, closed, "2 passed", "the port is closed until the config names it")

	p.Set("sandbox.forward_ports", "["+port+"]")
	assert.Contains(t, p.Ooda("run"), "2 passed, 0 failed")
}

func unconfined(said string) bool { return strings.Contains(said, "No sandbox holds") }

// startPostgreSQL runs a server of the test's own, and returns its programs' folder and its port.
func startPostgreSQL(t *testing.T) (bin, port string) {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		t.Skip("needs a PostgreSQL server in /usr/lib/postgresql")
	}
	bin, data := filepath.Dir(servers[0]), folderOfNobody(t)
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = data, asNobody() // PostgreSQL refuses root
		return cmd
	}
	output, err := command("initdb", "-D", data, "-U", "test", "-A", "trust", "--no-sync", "--no-locale").CombinedOutput()
	require.NoError(t, err, "%s", output)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	_, port, _ = net.SplitHostPort(free.Addr().String())
	require.NoError(t, free.Close())
	server := e2etest.Start(t, command("postgres", "-D", data, "-F", "-k", "", "-h", "127.0.0.1", "-p", port))
	t.Cleanup(func() { server.Stop() })
	e2etest.Eventually(t, "PostgreSQL serves", func() bool { return strings.Contains(server.Output(), "ready to accept connections") })
	return bin, port
}
