package helper

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The kernel's msghdr and iovec, with the command's pointers as numbers.
type (
	messageHeader struct {
		name                 uint64
		nameSize             uint32
		parts, partCount     uint64
		control, controlSize uint64
		_                    uint64 // flags
	}
	messagePart struct{ base, size uint64 }
)

const (
	maxMessageBytes = 4 << 20 // of a longer one a stream takes the start, as it may
	maxMessageParts = 1024
	maxControlBytes = 64 << 10
)

func sendTo(c *call) (int, error) {
	header := messageHeader{name: c.args[4], nameSize: uint32(c.args[5])}
	return c.send(header, []messagePart{{c.args[1], c.args[2]}}, c.intArg(3))
}

func sendMessage(c *call) (int, error) { return c.sendFromHeader(c.intArg(2)) }

// sendFirstMessage is sendmmsg, whose callers send the remaining messages again.
func sendFirstMessage(c *call) (int, error) {
	if c.intArg(2) == 0 {
		return 0, nil
	}
	sent, err := c.sendFromHeader(c.intArg(3))
	if err == nil {
		_, err = unix.Pwrite(c.memory, binary.NativeEndian.AppendUint32(nil, uint32(sent)), int64(c.args[1]+unix.SizeofMsghdr))
	}
	return 1, err
}

func (c *call) sendFromHeader(flags int) (int, error) {
	header, err := readValue[messageHeader](c, c.args[1])
	if err != nil {
		return 0, err
	}
	if header.partCount > maxMessageParts {
		return 0, unix.EMSGSIZE
	}
	parts := make([]messagePart, header.partCount)
	for i := range parts {
		if parts[i], err = readValue[messagePart](c, header.parts+uint64(i)*unix.SizeofIovec); err != nil {
			return 0, err
		}
	}
	return c.send(header, parts, flags)
}

func (c *call) send(header messageHeader, parts []messagePart, flags int) (int, error) {
	s, err := c.socket()
	if err != nil {
		return 0, err
	}
	var address, data []byte
	if header.name != 0 && header.nameSize != 0 && s.kind != unix.SOCK_STREAM {
		if address, err = c.readAddress(header.name, header.nameSize); err != nil {
			return 0, err
		}
		if address, err = c.allowPeer(s, address); err != nil {
			return 0, err
		}
	}
	for _, part := range parts {
		piece, err := c.read(part.base, min(part.size, uint64(maxMessageBytes-len(data))), maxMessageBytes)
		if err != nil {
			return 0, err
		}
		data = append(data, piece...)
	}
	control, err := c.readControl(s, header)
	if err != nil {
		return 0, err
	}
	sent, err := sendRaw(s.fd, address, data, control, flags&^unix.MSG_ZEROCOPY|unix.MSG_NOSIGNAL)
	if errors.Is(err, unix.EPIPE) && flags&unix.MSG_NOSIGNAL == 0 {
		if pid, err := c.process(); err == nil {
			_ = unix.Tgkill(pid, int(c.thread), unix.SIGPIPE)
		}
	}
	return sent, err
}

// readControl returns the descriptors that a message passes, as ours. It refuses other control data.
func (c *call) readControl(s socket, header messageHeader) ([]byte, error) {
	raw, err := c.read(header.control, header.controlSize, maxControlBytes)
	if err != nil || len(raw) == 0 {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(raw)
	if err != nil || s.family != unix.AF_UNIX {
		return nil, unix.EINVAL
	}
	var ours []int
	for _, message := range messages {
		if len(message.Data)%4 != 0 {
			return nil, unix.EINVAL
		}
		theirs, err := unix.ParseUnixRights(&message)
		if err != nil {
			return nil, err
		}
		for _, fd := range theirs {
			if fd, err = c.borrow(fd); err != nil {
				return nil, err
			}
			ours = append(ours, fd)
		}
	}
	return unix.UnixRights(ours...), nil
}

func sendRaw(fd int, address, data, control []byte, flags int) (int, error) {
	message := unix.Msghdr{
		Name: unsafe.SliceData(address), Namelen: uint32(len(address)),
		Iov: &unix.Iovec{Base: unsafe.SliceData(data), Len: uint64(len(data))}, Iovlen: 1,
		Control: unsafe.SliceData(control), Controllen: uint64(len(control)),
	}
	for {
		if sent, _, errno := unix.Syscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&message)), uintptr(flags)); errno != unix.EINTR {
			return int(sent), asError(errno)
		}
	}
}
