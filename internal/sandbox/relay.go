package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

// Bounds on what one command can make the worker hold.
const (
	maxConnections = 256 // a port
	dialTimeout    = 30 * time.Second
)

// A relay is a network namespace's only link to the world. Its sockets are
// inside; it makes from the worker each connection that the policy allows.
type relay struct {
	reach helper.Reach
	work  sync.WaitGroup
}

// startRelay takes over the sockets. Call stop even after an error.
func startRelay(ctx context.Context, reach helper.Reach, sockets []int) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	r := &relay{reach: reach}
	for _, fd := range sockets {
		err = errors.Join(err, r.serve(ctx, fd))
	}
	return func() { cancel(); r.work.Wait() }, err
}

func (r *relay) serve(ctx context.Context, fd int) error {
	file := os.NewFile(uintptr(fd), "relay")
	defer func() { _ = file.Close() }()
	if kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE); kind == unix.SOCK_DGRAM {
		conn, err := net.FilePacketConn(file)
		if err == nil {
			r.work.Go(func() { relayQueries(ctx, conn) })
		}
		return err
	}
	listener, err := net.FileListener(file)
	if err == nil {
		r.work.Go(func() { r.accept(ctx, listener) })
	}
	return err
}

// closing closes c when ctx ends or the returned function is called.
func closing(ctx context.Context, c io.Closer) func() {
	stop := context.AfterFunc(ctx, func() { _ = c.Close() })
	return func() { stop(); _ = c.Close() }
}

func (r *relay) accept(ctx context.Context, listener net.Listener) {
	defer closing(ctx, listener)()
	var connections errgroup.Group
	connections.SetLimit(maxConnections)
	for {
		inside, err := listener.Accept()
		if err != nil {
			_ = connections.Wait()
			return
		}
		connections.Go(func() error { r.connect(ctx, inside); return nil })
	}
}

func (r *relay) connect(ctx context.Context, inside net.Conn) {
	defer closing(ctx, inside)()
	own, err := hostAddresses()
	if err != nil {
		return
	}
	for _, target := range r.targets(addrPort(inside.LocalAddr()), own) {
		outside, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", target.String())
		if err == nil {
			defer closing(ctx, outside)()
			splice(inside, outside)
			return
		}
	}
}

// targets returns where a connection meant for an address may go, in order of preference.
func (r *relay) targets(meant netip.AddrPort, own []netip.Addr) []netip.AddrPort {
	address, port := meant.Addr().Unmap(), meant.Port()
	switch {
	case !r.reach.Allows(address.As16(), int(port), helperIPs(own)):
		return nil
	case address.IsLoopback() && slices.Contains(r.reach.Forwarded, int(port)):
		return []netip.AddrPort{netip.AddrPortFrom(loopback4, port), netip.AddrPortFrom(netip.IPv6Loopback(), port)}
	}
	return []netip.AddrPort{meant}
}

func hostAddresses() ([]netip.Addr, error) {
	networks, err := net.InterfaceAddrs()
	var addresses []netip.Addr
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			addresses = append(addresses, prefix.Addr().Unmap())
		}
	}
	return addresses, err
}

// splice copies both ways, and passes on the end of each direction.
func splice(a, b net.Conn) {
	forward := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if tcp, ok := to.(*net.TCPConn); ok && err == nil {
			_ = tcp.CloseWrite()
		} else {
			_ = to.Close()
		}
	}
	var back sync.WaitGroup
	back.Go(func() { forward(a, b) })
	forward(b, a)
	back.Wait()
}
