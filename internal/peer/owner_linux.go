package peer

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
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

// The structs of linux/inet_diag.h: see sock_diag(7).
type (
	diagSockID struct {
		SourcePort, DestinationPort [2]byte
		Source, Destination         [16]byte
		Interface                   uint32
		Cookie                      [2]uint32
	}
	diagRequest struct {
		Header                          unix.NlMsghdr
		Family, Protocol, Extensions, _ uint8
		States                          uint32
		ID                              diagSockID
	}
	diagReply struct {
		Header                                     unix.NlMsghdr
		Family, State, Timer, Retransmits          uint8
		ID                                         diagSockID
		Expires, ReadQueue, WriteQueue, UID, Inode uint32
	}
)

// askSockDiag looks up one socket, in microseconds however many there are.
func askSockDiag(client, server netip.AddrPort) (socket, error) {
	const all = ^uint32(0)
	request := diagRequest{Family: unix.AF_INET6, Protocol: unix.IPPROTO_TCP, States: all, ID: diagSockID{Cookie: [2]uint32{all, all}}}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	if client.Addr().Is4() {
		request.Family = unix.AF_INET
	}
	binary.BigEndian.PutUint16(request.ID.SourcePort[:], client.Port())
	binary.BigEndian.PutUint16(request.ID.DestinationPort[:], server.Port())
	copy(request.ID.Source[:], client.Addr().AsSlice())
	copy(request.ID.Destination[:], server.Addr().AsSlice())
	message, err := binary.Append(nil, binary.NativeEndian, request)
	if err != nil {
		return socket{}, err
	}

	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return socket{}, err
	}
	defer func() { _ = unix.Close(fd) }()
	if err := unix.Sendto(fd, message, 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return socket{}, err
	}
	var reply diagReply
	message = make([]byte, binary.Size(reply))
	n, _, err := unix.Recvfrom(fd, message, unix.MSG_DONTWAIT) // the kernel answers before the send returns
	if err != nil {
		return socket{}, err
	}
	if _, err := binary.Decode(message[:n], binary.NativeEndian, &reply); err != nil || reply.Header.Type != unix.SOCK_DIAG_BY_FAMILY {
		return socket{}, errClosed
	}
	return socket{uid: User(reply.UID), inode: uint64(reply.Inode), listening: reply.State == unix.BPF_TCP_LISTEN}, nil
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
