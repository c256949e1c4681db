package sandbox

import (
	"net"
	"net/netip"
	"slices"

	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

const maxPort = 65535

// temporalPorts are denied to every command: another project's server may be there.
var temporalPorts = []int{7233, 8233}

func (p Policy) denies(port int) bool {
	return slices.Contains(p.DenyPorts, port) || slices.Contains(temporalPorts, port)
}

// permitted sorts ports and drops those that are denied or repeated.
func (p Policy) permitted(ports []int) []int {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ports))), p.denies)
}

func (p Policy) forwarded() []int { return p.permitted(p.ForwardPorts) }

func (p Policy) reach(outside []int, resolvers []netip.Addr) helper.Reach {
	reach := helper.Reach{Forwarded: p.ForwardPorts, Denied: slices.Concat(p.DenyPorts, temporalPorts)}
	if p.Network {
		reach.Outside = slices.Concat(outside, p.ForwardPorts, []int{dnsPort})
		reach.Resolvers = helperIPs(resolvers)
	}
	return reach
}

func helperIPs(addresses []netip.Addr) (ips []helper.IP) {
	for _, address := range addresses {
		ips = append(ips, address.As16())
	}
	return ips
}

// sockets lists the only ways out of a network namespace.
func (p Policy) sockets(outside []int, resolvers []netip.Addr) []helper.Socket {
	var sockets []helper.Socket
	ports, address := p.forwarded(), []byte{127, 0, 0, 1}
	for _, port := range ports {
		sockets = append(sockets, helper.Socket{IP: net.IPv6loopback, Port: port})
	}
	if p.Network {
		ports, address = p.permitted(slices.Concat(ports, outside, []int{dnsPort})), []byte{0, 0, 0, 0}
		for _, resolver := range resolvers {
			sockets = append(sockets, helper.Socket{UDP: true, IP: resolver.AsSlice(), Port: dnsPort})
		}
	}
	for _, port := range ports {
		sockets = append(sockets, helper.Socket{IP: address, Port: port})
	}
	return sockets
}

// sharedPorts lists the ports that a command may use on the host's network,
// unsupervised, where rules know ports but not addresses. Its own test servers get theirs from
// the ephemeral range, so that is open, but for the ports already taken.
func (p Policy) sharedPorts(outside []int, ephemeral helper.Range, taken []int) []helper.Range {
	open := make([]bool, maxPort+1)
	for port := ephemeral.First; port <= ephemeral.Last; port++ {
		open[port] = true
	}
	if p.Network {
		for _, port := range append(outside, dnsPort) {
			open[port] = true
		}
	}
	for _, port := range taken {
		// A web server on this host must not close HTTPS to all others.
		open[port] = open[port] && port < 1024
	}
	for _, port := range p.ForwardPorts {
		open[port] = true
	}
	ranges := []helper.Range{{First: 0, Last: 0}} // binding to any free port
	for port := 1; port <= maxPort; port++ {
		switch last := &ranges[len(ranges)-1]; {
		case !open[port] || p.denies(port):
		case last.Last == port-1:
			last.Last = port
		default:
			ranges = append(ranges, helper.Range{First: port, Last: port})
		}
	}
	return ranges
}

var loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func addrPort(address net.Addr) netip.AddrPort {
	parsed, _ := netip.ParseAddrPort(address.String())
	return parsed
}
