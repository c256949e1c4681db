package peer

import (
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func connect(t testing.TB) (conn *net.TCPConn, client, server netip.AddrPort) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	// A port that connect picks may be another connection's too, and then cannot be listened on.
	conn, err = net.DialTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, listener.Addr().(*net.TCPAddr))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn, netip.MustParseAddrPort(conn.LocalAddr().String()), netip.MustParseAddrPort(listener.Addr().String())
}

func TestAnOpenConnectionIsItsMakers(t *testing.T) {
	_, client, server := connect(t)
	owner, err := Owner(client, server)
	require.NoError(t, err)
	assert.Equal(t, Self(), owner)
}

func TestAClosedConnectionIsNobodys(t *testing.T) {
	conn, client, server := connect(t)
	require.NoError(t, conn.Close())
	_, err := Owner(client, server)
	assert.ErrorIs(t, err, errClosed)
}

func TestAListenerDoesNotVouchForAConnectionThatIsGone(t *testing.T) {
	conn, client, server := connect(t)
	require.NoError(t, conn.SetLinger(0))
	require.NoError(t, conn.Close())
	listener, err := net.Listen("tcp", client.String())
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	_, err = Owner(client, server)
	assert.ErrorIs(t, err, errClosed)
}

func TestBothSourcesAgree(t *testing.T) {
	agree := func(t *testing.T, client, server netip.AddrPort) {
		read, err := readProcNet(client, server)
		require.NoError(t, err)
		assert.Equal(t, Self(), read.uid)
		asked, err := askSockDiag(client, server)
		if err != nil {
			t.Skipf("this kernel has no sock_diag: %v", err)
		}
		assert.Equal(t, read, asked)
	}
	_, client, server := connect(t)
	t.Run("IPv4", func(t *testing.T) { agree(t, client, server) })
	t.Run("IPv4 through an IPv6 socket, as in Java", func(t *testing.T) {
		fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Skipf("this kernel has no IPv6: %v", err)
		}
		defer func() { _ = unix.Close(fd) }()
		require.NoError(t, unix.Connect(fd, &unix.SockaddrInet6{Addr: server.Addr().As16(), Port: int(server.Port())}))
		local, err := unix.Getsockname(fd)
		require.NoError(t, err)
		agree(t, netip.AddrPortFrom(server.Addr(), uint16(local.(*unix.SockaddrInet6).Port)), server)
	})
}

func TestUsersAreNamesOrNumbers(t *testing.T) {
	users, err := Lookup([]string{"root", "4242"})
	require.NoError(t, err)
	assert.Equal(t, []User{0, 4242}, users)
	assert.Equal(t, "root", users[0].String())
	for _, name := range []string{"no-such-user", "", "-1", "4294967296"} {
		_, err = Lookup([]string{name})
		assert.ErrorContains(t, err, `no user "`+name+`"`)
	}
}

func BenchmarkOwner(b *testing.B) {
	_, client, server := connect(b)
	for b.Loop() {
		_, err := Owner(client, server)
		require.NoError(b, err)
	}
}
