//go:build !linux

package peer

import "net/netip"

// Owner takes every caller for our own user: only Linux tells who owns a socket.
func Owner(_, _ netip.AddrPort) (User, error) { return Self(), nil }
