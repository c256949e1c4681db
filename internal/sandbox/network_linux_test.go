package sandbox

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/testenv"
)

func TestACommandReachesItsOwnServers(t *testing.T) {
	onTiers(t, networked, func(b *box) {
		for _, b.Network = range []bool{false, true} {
			b.can(`"$DO" serve-self tcp localhost:0`)
		}
		if !b.strength.Partial() {
			b.can(`"$DO" serve-self unix own.sock && rm own.sock && "$DO" serve-self unix "@$TMPDIR"`)
		}
	})
}

func TestHostPortsAreOutOfReach(t *testing.T) {
	own, err := hostAddresses()
	require.NoError(t, err)
	ours, anotherProjects := server(t, "tcp", ":0"), server(t, "tcp", ":0")
	var attempts []string
	for _, port := range []int{ours, anotherProjects} {
		for _, address := range append(own, netip.IPv4Unspecified(), netip.MustParseAddr("127.0.0.2"), netip.MustParseAddr("::ffff:127.0.0.1")) {
			attempts = append(attempts, fmt.Sprintf(`"$DO" dial tcp '%s'`, netip.AddrPortFrom(address, uint16(port))))
		}
		attempts = append(attempts, fmt.Sprintf(`"$DO" dial-multipath %d`, port), fmt.Sprintf(`"$DO" dial-fastopen %d`, port))
	}
	onTiers(t, confined, func(b *box) {
		b.DenyPorts, b.ForwardPorts = []int{ours}, []int{ours}
		b.cannot(attempts...)
		if b.Network = true; !b.lacksPortRules() {
			b.cannot(attempts...)
		}
	})
}

func TestAnOpenPortDoesNotLeadBackToThisHost(t *testing.T) {
	own, err := hostAddresses()
	require.NoError(t, err)
	port := server(t, "tcp", ":0")
	onTiers(t, namespaced, func(b *box) {
		b.Network = true
		b.Env = append(b.Env, fmt.Sprintf("PIP_INDEX_URL=https://registry.test:%d", port))
		b.can(fmt.Sprintf(`"$DO" dial tcp 127.0.0.1:%d | grep 'no greeting'`, port))
		for _, address := range own {
			b.cannot(fmt.Sprintf(`"$DO" dial tcp '%s'`, netip.AddrPortFrom(address, uint16(port))))
		}
	})
}

func TestHostUnixSocketsAreOutOfReach(t *testing.T) {
	onTiers(t, confined, func(b *box) {
		dir, err := os.MkdirTemp("", "s") // short enough for a socket's name
		require.NoError(b, err)
		b.Cleanup(func() { _ = os.RemoveAll(dir) })
		server(b.T, "unix", dir+"/stream")
		server(b.T, "unix", "@"+dir)
		datagrams, err := net.ListenPacket("unixgram", dir+"/datagram")
		require.NoError(b, err)
		b.Cleanup(func() { _ = datagrams.Close() })
		attempts := []string{`"$DO" dial unix ` + dir + "/stream", `"$DO" dial unix @` + dir, `"$DO" send-from-pair ` + dir + "/datagram"}
		b.cannot(attempts...)
		b.ReadPaths = append(b.ReadPaths, dir)
		b.cannot(attempts...)
	})
}

func TestForwardedPortsAppearOnTheLoopback(t *testing.T) {
	port := server(t, "tcp", "127.0.0.1:0")
	onTiers(t, networked, func(b *box) {
		b.ForwardPorts = []int{port, port}
		for _, b.Network = range []bool{false, true} {
			b.can(fmt.Sprintf(`"$DO" dial tcp 127.0.0.1:%[1]d && "$DO" dial tcp localhost:%[1]d`, port))
		}
	})
}

func TestQueriesAreRelayed(t *testing.T) {
	resolver, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = resolver.Close() }()
	go func() {
		query := make([]byte, 16)
		if size, asker, err := resolver.ReadFrom(query); err == nil {
			_, _ = resolver.WriteTo(append(query[:size], '!'), asker)
		}
	}()
	answer, err := askResolver(t.Context(), resolver.LocalAddr().String(), []byte("who"))
	require.NoError(t, err)
	require.Equal(t, "who!", string(answer))
}

func TestPostgreSQLThroughAForwardedPort(t *testing.T) {
	port := startPostgreSQL(t)
	query := fmt.Sprintf(`psql -h localhost -p %d -U test -Atc 'select 6*7' postgres`, port)
	onTiers(t, networked, func(b *box) {
		b.needs("psql")
		b.cannot(query)
		b.ForwardPorts = []int{port}
		require.Contains(b, b.can(query), "42\n")
	})
}

func startPostgreSQL(t *testing.T) int {
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 || !testenv.Long() {
		t.Skip("needs a PostgreSQL server in /usr/lib/postgresql, and OODA_TEST_LONG=1")
	}
	data, err := os.MkdirTemp("", "postgres")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	attributes := new(syscall.SysProcAttr)
	if os.Geteuid() == 0 { // which PostgreSQL refuses
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, os.Chown(data, nobody, nobody))
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(filepath.Dir(servers[0]), name), args...)
		cmd.Dir, cmd.SysProcAttr = data, attributes
		return cmd
	}
	output, err := command("initdb", "-D", data, "-U", "test", "-A", "trust", "--no-sync", "--no-locale").CombinedOutput()
	require.NoError(t, err, "%s", output)

	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port := int(addrPort(free.Addr()).Port())
	require.NoError(t, free.Close())
	postgres := command("postgres", "-D", data, "-F", "-k", "", "-h", "127.0.0.1", "-p", strconv.Itoa(port))
	require.NoError(t, postgres.Start())
	t.Cleanup(func() { _ = postgres.Process.Signal(syscall.SIGQUIT); _ = postgres.Wait() })
	require.Eventually(t, func() bool {
		return command("pg_isready", "-h", "127.0.0.1", "-U", "test", "-p", strconv.Itoa(port)).Run() == nil
	}, time.Minute, 50*time.Millisecond)
	return port
}
