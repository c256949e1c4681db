package helper

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/netlink"
)

const loopbackIndex = 1

// dummyAddress is reserved for hosts with no address of their own (RFC 7600).
// Resolvers return nothing to a host that has only 127.0.0.1.
var dummyAddress = []byte{192, 0, 0, 8}

// buildNetwork brings up the namespace's loopback, its only device, and opens
// the sockets that the worker will serve.
func buildNetwork(spec Spec) ([]int, error) {
	if err := raiseLoopback(spec.Network); err != nil {
		return nil, step("bring up the loopback", err)
	}
	if spec.Network {
		if err := routeAllToLoopback(); err != nil {
			return nil, step("add the default route", err)
		}
	}
	var sockets []int
	for _, s := range spec.Sockets {
		fd, err := listen(s)
		if len(s.IP) == 16 && (errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EADDRNOTAVAIL)) {
			continue // a kernel without IPv6
		}
		if err != nil {
			return nil, fmt.Errorf("listen on port %d: %w", s.Port, err)
		}
		sockets = append(sockets, fd)
	}
	return sockets, nil
}

func raiseLoopback(withAddress bool) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	device, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	device.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, device); err != nil || !withAddress {
		return err
	}
	alias, err := unix.NewIfreq("lo:1")
	if err != nil {
		return err
	}
	if err := alias.SetInet4Addr(dummyAddress); err != nil {
		return err
	}
	return unix.IoctlIfreq(fd, unix.SIOCSIFADDR, alias)
}

// routeAllToLoopback is "ip route add local default dev lo". Every IPv4 address
// becomes local, so a connection to an outside host arrives at the worker's
// listener, with the address that was meant as its local address.
func routeAllToLoopback() error {
	request := struct {
		Route  unix.RtMsg
		Attr   unix.RtAttr
		Device uint32
	}{
		Route: unix.RtMsg{Family: unix.AF_INET, Table: unix.RT_TABLE_LOCAL, Protocol: unix.RTPROT_BOOT,
			Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL},
		Attr:   unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF},
		Device: loopbackIndex,
	}
	_, err := netlink.Ask(unix.NETLINK_ROUTE, unix.RTM_NEWROUTE, unix.NLM_F_CREATE|unix.NLM_F_ACK, request)
	return err
}

func listen(s Socket) (int, error) {
	family, kind := unix.AF_INET, unix.SOCK_STREAM
	var address unix.Sockaddr = &unix.SockaddrInet4{Port: s.Port, Addr: [4]byte(s.IP)}
	if len(s.IP) == 16 {
		family, address = unix.AF_INET6, &unix.SockaddrInet6{Port: s.Port, Addr: [16]byte(s.IP)}
	}
	if s.UDP {
		kind = unix.SOCK_DGRAM
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	if err = unix.Bind(fd, address); err == nil && !s.UDP {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		_ = unix.Close(fd)
	}
	return fd, err
}
