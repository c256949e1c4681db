// Package netlink asks the Linux kernel about its network. It imports little,
// since the sandbox's helper must run before most of the binary's initialisers.
package netlink

import (
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"
)

const replyBytes = 32 << 10

// Ask sends one netlink request, and returns the replies up to its acknowledgement or the end of its dump.
func Ask(protocol int, kind, flags uint16, body any) ([]syscall.NetlinkMessage, error) {
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + binary.Size(body)), Type: kind, Flags: unix.NLM_F_REQUEST | flags}
	request, err := binary.Append(nil, binary.NativeEndian, header)
	if err == nil {
		request, err = binary.Append(request, binary.NativeEndian, body)
	}
	if err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, protocol)
	if err != nil {
		return nil, err
	}
	defer func() { _ = unix.Close(fd) }()
	if _, err := unix.Write(fd, request); err != nil {
		return nil, err
	}
	return readReplies(fd)
}

func readReplies(fd int) (replies []syscall.NetlinkMessage, _ error) {
	for {
		buffer := make([]byte, replyBytes)
		size, err := unix.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:size])
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			if m.Header.Type == unix.NLMSG_DONE || m.Header.Type == unix.NLMSG_ERROR {
				if code := int32(binary.NativeEndian.Uint32(m.Data)); code != 0 {
					return nil, unix.Errno(-code)
				}
				return replies, nil
			}
			replies = append(replies, m)
		}
	}
}

// The kernel's inet_diag_sockid, inet_diag_req_v2 and inet_diag_msg: see sock_diag(7).
type (
	// SocketID names a socket. Its ports are big-endian.
	SocketID struct {
		Port, PeerPort [2]byte
		IP, PeerIP     [16]byte
		Device         uint32
		Cookie         uint64
	}
	socketQuery struct {
		Family, Protocol, _, _ uint8
		States                 uint32
		ID                     SocketID
	}
	// Socket is what the kernel says of one.
	Socket struct {
		_, State, _, _      uint8
		ID                  SocketID
		_, _, _, UID, Inode uint32
	}
)

// TCPSockets returns, with NLM_F_DUMP, all sockets in a set of states, and with NLM_F_ACK the one that id names.
func TCPSockets(flags uint16, family uint8, states uint32, id SocketID) ([]Socket, error) {
	query := socketQuery{Family: family, Protocol: unix.IPPROTO_TCP, States: states, ID: id}
	replies, err := Ask(unix.NETLINK_SOCK_DIAG, unix.SOCK_DIAG_BY_FAMILY, flags, query)
	sockets := make([]Socket, len(replies))
	for i, reply := range replies {
		if _, err := binary.Decode(reply.Data, binary.NativeEndian, &sockets[i]); err != nil {
			return nil, err
		}
	}
	return sockets, err
}
