package helper

import "slices"

// IP is an address, with IPv4 mapped into IPv6. Importing net/netip would put
// the helper behind most of the binary's initialisers.
type IP [16]byte

var (
	anyV4      = IP{10: 0xff, 11: 0xff}
	loopbackV4 = IP{10: 0xff, 11: 0xff, 12: 127, 15: 1}
	loopbackV6 = IP{15: 1}
)

func ipFrom(raw []byte) IP {
	ip := anyV4
	copy(ip[len(ip)-len(raw):], raw)
	return ip
}

func (ip IP) isV4() bool { return [12]byte(ip[:]) == [12]byte(anyV4[:]) }

func (ip IP) isLoopback() bool { return ip == loopbackV6 || ip.isV4() && ip[12] == 127 }

// isRouted excludes loopback, multicast and link-local addresses, such as a cloud's metadata service.
func (ip IP) isRouted() bool {
	if ip.isV4() {
		return ip[12] != 0 && ip[12] != 127 && ip[12] < 224 && (ip[12] != 169 || ip[13] != 254)
	}
	return ip[0] != 0 && ip[0] < 0xfe
}

// DNSPort is where name servers answer.
const DNSPort = 53

// Reach is where a command may connect, besides its own listeners.
type Reach struct {
	Forwarded []int // ports of the host's loopback
	Outside   []int // ports of other hosts
	Resolvers []IP
	Denied    []int // ports that are closed on every address
}

// Allows judges a TCP connection. host lists this machine's addresses.
func (r Reach) Allows(ip IP, port int, host []IP) bool {
	switch {
	case slices.Contains(r.Denied, port):
		return false
	case r.isResolver(ip, port):
		return true
	case ip.isLoopback():
		return slices.Contains(r.Forwarded, port)
	}
	return ip.isRouted() && !slices.Contains(host, ip) && slices.Contains(r.Outside, port)
}

func (r Reach) isResolver(ip IP, port int) bool {
	return port == DNSPort && slices.Contains(r.Resolvers, ip)
}
