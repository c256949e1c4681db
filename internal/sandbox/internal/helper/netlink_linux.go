package helper

import (
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"
)

const netlinkReplyBytes = 32 << 10

// askKernel sends one netlink request, and returns the replies up to its acknowledgement or the end of its dump.
func askKernel(protocol int, kind, flags uint16, body any) ([]syscall.NetlinkMessage, error) {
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
		buffer := make([]byte, netlinkReplyBytes)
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
				return replies, asError(unix.Errno(-int32(binary.NativeEndian.Uint32(m.Data))))
			}
			replies = append(replies, m)
		}
	}
}
