package helper

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/netlink"
)

// ownListeners are the sockets on which the command has listened. We hold none
// of them open, and ask the kernel which of them still listen.
type ownListeners struct {
	tcp      sync.Map // a set of socket cookies, which the kernel never reuses
	abstract sync.Map // from abstractName to the socket's inode
}

type abstractName struct {
	name string // with its leading NUL
	kind int
}

func (o *ownListeners) add(s socket) error {
	if s.family != unix.AF_UNIX {
		cookie, err := unix.GetsockoptUint64(s.fd, unix.SOL_SOCKET, unix.SO_COOKIE)
		o.tcp.Store(cookie, true)
		return err
	}
	var stat unix.Stat_t
	if err := unix.Fstat(s.fd, &stat); err != nil {
		return err
	}
	name, err := rawName(s.fd)
	if len(name) > 0 && name[0] == 0 {
		o.abstract.Store(abstractName{string(name), s.kind}, stat.Ino)
	}
	return err
}

// rawName returns a Unix socket's name whole: unix.Getsockname cuts an abstract one at a NUL.
func rawName(fd int) ([]byte, error) {
	address, size := make([]byte, maxAddressBytes), uint32(maxAddressBytes)
	_, _, errno := unix.Syscall(unix.SYS_GETSOCKNAME, uintptr(fd), uintptr(unsafe.Pointer(&address[0])), uintptr(unsafe.Pointer(&size)))
	return address[familyBytes:size], asError(errno)
}

func (o *ownListeners) has(l listener) bool {
	_, ok := o.tcp.Load(l.cookie)
	return ok
}

// answers reports whether a listener of the command's, and no other, takes connections to an address.
func (o *ownListeners) answers(ip IP, port int) bool {
	listeners, err := tcpListeners(port)
	listeners = slices.DeleteFunc(listeners, func(l listener) bool { return !l.takes(ip) })
	return err == nil && len(listeners) > 0 && !slices.ContainsFunc(listeners, func(l listener) bool { return !o.has(l) })
}

// answersAbstract relies on a socket keeping its abstract name for as long as it exists.
func (o *ownListeners) answersAbstract(name string, kind int) bool {
	stored, _ := o.abstract.Load(abstractName{name, kind})
	inode, ok := stored.(uint64)
	if !ok {
		return false
	}
	table, _ := os.ReadFile("/proc/net/unix")
	const inodeColumn = 6
	for line := range bytes.Lines(table) {
		if fields := bytes.Fields(line); len(fields) > inodeColumn && string(fields[inodeColumn]) == strconv.FormatUint(inode, 10) {
			return true
		}
	}
	return false
}

// A listener is a listening TCP socket of any process's.
type listener struct {
	ip     IP
	cookie uint64
}

func (l listener) takes(ip IP) bool { return l.ip == ip || l.ip == IP{} || l.ip == anyV4 && ip.isV4() }

// tcpListeners asks by netlink, since reading /proc/net/tcp walks every connection of the host's.
func tcpListeners(port int) ([]listener, error) {
	var found []listener
	for family, size := range map[uint8]int{unix.AF_INET: 4, unix.AF_INET6: 16} {
		sockets, err := netlink.TCPSockets(unix.NLM_F_DUMP, family, 1<<unix.BPF_TCP_LISTEN, netlink.SocketID{})
		if err != nil {
			return nil, err
		}
		for _, s := range sockets {
			if int(binary.BigEndian.Uint16(s.ID.Port[:])) == port {
				found = append(found, listener{ipFrom(s.ID.IP[:size]), s.ID.Cookie})
			}
		}
	}
	return found, nil
}

func hostAddresses() ([]IP, error) {
	replies, err := netlink.Ask(unix.NETLINK_ROUTE, unix.RTM_GETADDR, unix.NLM_F_DUMP, unix.IfAddrmsg{})
	if err != nil {
		return nil, err
	}
	var addresses []IP
	for _, reply := range replies {
		attributes, err := syscall.ParseNetlinkRouteAttr(&reply)
		if err != nil {
			return nil, err
		}
		for _, a := range attributes {
			if a.Attr.Type == unix.IFA_LOCAL || a.Attr.Type == unix.IFA_ADDRESS {
				addresses = append(addresses, ipFrom(a.Value))
			}
		}
	}
	return addresses, nil
}
