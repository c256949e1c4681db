package helper

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// socketCalls name a peer, or wait for one.
var socketCalls = map[uint32]func(*call) (int, error){
	unix.SYS_CONNECT: returningZero(connect), unix.SYS_LISTEN: returningZero(listenOnLoopback),
	unix.SYS_SENDTO: sendTo, unix.SYS_SENDMSG: sendMessage, unix.SYS_SENDMMSG: sendFirstMessage,
}

// supervisesSockets is false where Landlock has no port rules, since commands then get no socket.
func supervisesSockets(spec Spec) bool { return spec.Supervised && spec.Landlock >= ABIPorts }

func connectionRefusals(spec Spec) []refusal {
	option := func(level, name uint32) refusal { return deny(unix.SYS_SETSOCKOPT, is(1, level), is(2, name)) }
	list := []refusal{
		notify(unix.SYS_CONNECT), notify(unix.SYS_LISTEN),
		option(unix.IPPROTO_TCP, unix.TCP_FASTOPEN_CONNECT), // puts the connection off until the first write
		// These send packets by way of another host.
		option(unix.IPPROTO_IP, unix.IP_OPTIONS), option(unix.IPPROTO_IPV6, unix.IPV6_RTHDR), option(unix.IPPROTO_IPV6, unix.IPV6_2292PKTOPTIONS),
	}
	if spec.Network { // only then is there UDP, where each message can name a peer
		list = append(list, notify(unix.SYS_SENDTO, isNot(5, 0)), notify(unix.SYS_SENDMSG), notify(unix.SYS_SENDMMSG))
	}
	return list
}

// checkSocketSupervision fails where a container or the kernel's build withholds what is needed.
func checkSocketSupervision() error {
	var c call
	defer c.release()
	self, err := c.keep(unix.PidfdOpen(unix.Getpid(), 0))
	if err == nil {
		_, err = c.keep(unix.PidfdGetfd(self, controlFD, 0))
	}
	if err != nil {
		return step("call pidfd_getfd", err)
	}
	_, err = tcpListeners(0)
	return step("list listening sockets", err)
}

// A socket is our duplicate of one of the command's.
type socket struct{ fd, family, kind int }

func (c *call) socket() (s socket, err error) {
	if s.fd, err = c.borrow(c.intArg(0)); err != nil {
		return s, err
	}
	if s.family, err = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_DOMAIN); err != nil {
		return s, err
	}
	s.kind, err = unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TYPE)
	return s, err
}

func connect(c *call) error {
	s, err := c.socket()
	if err != nil {
		return err
	}
	address, err := c.readAddress(c.args[1], uint32(c.args[2]))
	if err == nil && familyOf(address) != unix.AF_UNSPEC { // which disconnects
		address, err = c.allowPeer(s, address)
	}
	if err != nil {
		return err
	}
	_, _, errno := unix.Syscall(unix.SYS_CONNECT, uintptr(s.fd), uintptr(unsafe.Pointer(&address[0])), uintptr(len(address)))
	return asError(errno)
}

const (
	familyBytes     = 2
	maxAddressBytes = 128
)

func (c *call) readAddress(pointer uint64, size uint32) ([]byte, error) {
	if size < familyBytes {
		return nil, unix.EINVAL
	}
	return c.read(pointer, uint64(size), maxAddressBytes)
}

func familyOf(address []byte) int { return int(binary.NativeEndian.Uint16(address)) }

// allowPeer returns the address to use in place of the command's. It refuses
// with the error that the full sandbox's own network would give.
func (c *call) allowPeer(s socket, address []byte) ([]byte, error) {
	switch family := familyOf(address); {
	case s.family == unix.AF_NETLINK:
		return address, nil
	case s.family == unix.AF_UNIX && family == unix.AF_UNIX:
		return c.allowUnixPeer(s, address)
	case s.family == unix.AF_UNIX:
	case family == unix.AF_INET && len(address) >= unix.SizeofSockaddrInet4:
		return address, c.allowInternetPeer(s, address[4:8], int(binary.BigEndian.Uint16(address[2:])))
	case family == unix.AF_INET6 && len(address) >= 24:
		return address, c.allowInternetPeer(s, address[8:24], int(binary.BigEndian.Uint16(address[2:])))
	}
	return nil, unix.EAFNOSUPPORT
}

// allowInternetPeer rewrites the unspecified address in raw to the loopback, which is what it means.
func (c *call) allowInternetPeer(s socket, raw []byte, port int) error {
	ip := ipFrom(raw)
	switch ip {
	case anyV4:
		ip = loopbackV4
	case IP{}:
		ip = loopbackV6
	}
	copy(raw, ip[len(ip)-len(raw):])

	reach := c.spec.Reach
	if s.kind != unix.SOCK_STREAM {
		if reach.isResolver(ip, port) {
			return nil
		}
		return unix.ENETUNREACH
	}
	if ip.isLoopback() {
		if reach.Allows(ip, port, nil) || c.own.answers(ip, port) {
			return nil
		}
		return unix.ECONNREFUSED
	}
	host, err := hostAddresses()
	switch {
	case err != nil || reach.Allows(ip, port, host):
		return err
	case c.spec.Network:
		return unix.ECONNREFUSED
	}
	return unix.ENETUNREACH
}

func (c *call) allowUnixPeer(s socket, address []byte) ([]byte, error) {
	name := string(address[familyBytes:])
	if name == "" || name[0] == 0 {
		if c.own.answersAbstract(name, s.kind) {
			return address, nil
		}
		return nil, unix.ECONNREFUSED
	}
	path, _, _ := strings.Cut(name, "\x00")
	fd, err := c.open(unix.AT_FDCWD, path, 0)
	if err != nil {
		return nil, err
	}
	if !c.owns(fd) {
		return nil, unix.EACCES
	}
	return append(address[:familyBytes], descriptorPath(fd)...), nil
}

// listenOnLoopback records a listener as the command's own, and keeps other hosts from it.
func listenOnLoopback(c *call) error {
	s, err := c.socket()
	if err != nil {
		return err
	}
	if s.family != unix.AF_UNIX {
		if device, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX); device != loopbackIndex {
			if err := unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, loopbackIndex); err != nil {
				return err
			}
		}
	}
	if err := c.own.add(s); err != nil {
		return err
	}
	if err := c.checkPort(s); err != nil {
		return err
	}
	if err := unix.Listen(s.fd, c.intArg(1)); err != nil {
		return err
	}
	if err := c.checkPort(s); err != nil { // another thread may have bound it meanwhile
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR)
		return err
	}
	return nil
}

// checkPort keeps a command from standing in for a server of the host's.
func (c *call) checkPort(s socket) error {
	var ip IP
	var port int
	name, err := unix.Getsockname(s.fd)
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		ip, port = ipFrom(name.Addr[:]), name.Port
	case *unix.SockaddrInet6:
		ip, port = name.Addr, name.Port
	}
	if port == 0 {
		return err
	}
	if slices.Contains(c.spec.Reach.Denied, port) {
		return unix.EADDRINUSE
	}
	// The kernel would refuse a port in use, but for SO_REUSEPORT.
	if shared, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEPORT); shared == 0 {
		return nil
	}
	listeners, err := tcpListeners(port)
	if slices.ContainsFunc(listeners, func(l listener) bool { return !c.own.has(l) && (l.takes(ip) || listener{ip: ip}.takes(l.ip)) }) {
		return unix.EADDRINUSE
	}
	return err
}
