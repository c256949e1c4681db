package peer

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/netlink"
)

var errClosed = errors.New("no process of this machine has that connection open")

// socket is what the kernel says of the client's end of a connection.
type socket struct {
	uid       User
	inode     uint64
	listening bool
}

// Owner returns the user who has the connection from client to server open.
func Owner(client, server netip.AddrPort) (User, error) {
	found, err := askSockDiag(client, server)
	if err != nil { // a kernel may be built without it, and then answers as for a missing socket
		found, err = readProcNet(client, server)
	}
	if err != nil {
		return 0, err
	}
	// A closed socket lingers with no inode, and shows as root's. For one that
	// is gone, sock_diag answers with whoever listens on its port.
	if found.inode == 0 || found.listening {
		return 0, errClosed
	}
	return found.uid, nil
}

// askSockDiag looks up one socket, in microseconds however many there are.
func askSockDiag(client, server netip.AddrPort) (socket, error) {
	const anyState, anyCookie = ^uint32(0), ^uint64(0)
	family, id := uint8(unix.AF_INET6), netlink.SocketID{Cookie: anyCookie}
	if client.Addr().Is4() {
		family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(id.Port[:], client.Port())
	binary.BigEndian.PutUint16(id.PeerPort[:], server.Port())
	copy(id.IP[:], client.Addr().AsSlice())
	copy(id.PeerIP[:], server.Addr().AsSlice())
	found, err := netlink.TCPSockets(unix.NLM_F_ACK, family, anyState, id)
	if len(found) != 1 {
		return socket{}, errors.Join(errClosed, err)
	}
	return socket{uid: User(found[0].UID), inode: uint64(found[0].Inode), listening: found[0].State == unix.BPF_TCP_LISTEN}, nil
}

// readProcNet goes through every socket of the machine, which takes milliseconds.
func readProcNet(client, server netip.AddrPort) (socket, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return socket{}, err
	}
	table, err := proc.NetTCP() //nolint:staticcheck // deprecated for sock_diag, which has failed
	if err != nil {
		return socket{}, err
	}
	table6, _ := proc.NetTCP6() //nolint:staticcheck // likewise; absent without IPv6
	is := func(want netip.AddrPort, ip net.IP, port uint64) bool {
		return port == uint64(want.Port()) && ip.Equal(want.Addr().AsSlice())
	}
	for _, row := range append(table, table6...) {
		if is(client, row.LocalAddr, row.LocalPort) && is(server, row.RemAddr, row.RemPort) {
			return socket{uid: User(row.UID), inode: row.Inode}, nil
		}
	}
	return socket{}, errClosed
}
