package sandbox

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

const (
	dnsPort = helper.DNSPort
	// The system's resolver uses no more than the first three.
	maxNameservers = 3
)

// Bounds on what one command's queries can make the worker hold.
const (
	maxQueries   = 64
	queryTimeout = 5 * time.Second
	maxDatagram  = 4096
)

// nameservers returns the host's resolvers.
func nameservers() []netip.Addr {
	var found []netip.Addr
	text, _ := os.ReadFile("/etc/resolv.conf")
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0] != "nameserver" || len(found) == maxNameservers {
			continue
		}
		if address, err := netip.ParseAddr(fields[1]); err == nil && !slices.Contains(found, address) {
			found = append(found, address)
		}
	}
	if len(found) == 0 {
		return []netip.Addr{loopback4}
	}
	return found
}

// relayQueries passes DNS queries to the resolver whose address the socket has inside.
func relayQueries(ctx context.Context, inside net.PacketConn) {
	defer closing(ctx, inside)()
	var queries errgroup.Group
	queries.SetLimit(maxQueries)
	for {
		query := make([]byte, maxDatagram)
		size, asker, err := inside.ReadFrom(query)
		if err != nil {
			_ = queries.Wait()
			return
		}
		queries.Go(func() error {
			answer, err := askResolver(ctx, inside.LocalAddr().String(), query[:size])
			if err != nil {
				answer = serverFailure(query[:size])
			}
			_, _ = inside.WriteTo(answer, asker) // the asker repeats a query that is lost
			return nil
		})
	}
}

// serverFailure turns a query into the answer SERVFAIL. Silence would make a
// package manager with no network sit out a timeout for every name.
func serverFailure(query []byte) []byte {
	const isResponse, recursionAvailable, servFail = 0x80, 0x80, 2
	if len(query) > 3 {
		query[2] |= isResponse
		query[3] = recursionAvailable | servFail
	}
	return query
}

func askResolver(ctx context.Context, resolver string, query []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "udp", resolver)
	if err != nil {
		return nil, err
	}
	defer closing(ctx, conn)()
	if _, err := conn.Write(query); err != nil {
		return nil, err
	}
	answer := make([]byte, maxDatagram)
	size, err := conn.Read(answer)
	return answer[:size], err
}
