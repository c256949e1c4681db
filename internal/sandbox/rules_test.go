package sandbox

import (
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

func TestNoRuleOpensADeniedPort(t *testing.T) {
	ports := rapid.SliceOfN(rapid.SampledFrom([]int{53, 443, 5432, 7233, 8233, 40000, 40001, 65535}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		policy := Policy{Network: rapid.Bool().Draw(t, "network"), ForwardPorts: ports.Draw(t, "forward"), DenyPorts: ports.Draw(t, "deny")}
		outside, taken := ports.Draw(t, "outside"), ports.Draw(t, "taken")
		ranges := policy.sharedPorts(outside, helper.Range{First: 32768, Last: maxPort}, taken)
		open := func(port int) bool {
			return slices.ContainsFunc(ranges, func(r helper.Range) bool { return r.First <= port && port <= r.Last })
		}
		denied := append([]int{7233, 8233}, policy.DenyPorts...)
		for _, port := range denied {
			require.False(t, open(port))
		}
		for _, socket := range policy.sockets(outside, nil) {
			require.NotContains(t, denied, socket.Port)
		}
		for _, port := range taken {
			require.False(t, open(port) && port >= 1024 && !slices.Contains(policy.ForwardPorts, port))
		}
	})
}

func TestRelayTargets(t *testing.T) {
	policy := Policy{Network: true, ForwardPorts: []int{5432, 9000}, DenyPorts: []int{9000}}
	r := relay{reach: policy.reach([]int{80, 443, 7233}, []netip.Addr{netip.MustParseAddr("127.0.0.53")})}
	own := []netip.Addr{netip.MustParseAddr("192.0.2.7")}
	for address, allowed := range map[string]bool{
		"198.51.100.1:443": true, "10.1.2.3:443": true, "127.0.0.1:5432": true, "[::1]:5432": true, "127.0.0.53:53": true,
		"127.0.0.1:443": false, "127.0.0.1:53": false, "0.0.0.0:443": false, "192.0.2.7:443": false, "[::ffff:192.0.2.7]:443": false,
		"169.254.1.1:80": false, "224.0.0.1:80": false, "127.0.0.1:9000": false, "198.51.100.1:9000": false, "198.51.100.1:7233": false,
		"198.51.100.1:40000": false, "[2001:db8::1]:443": true, "[fe80::1]:443": false, "[ff02::1]:443": false, "[::]:443": false,
	} {
		require.Equal(t, allowed, len(r.targets(netip.MustParseAddrPort(address), own)) > 0, address)
	}
	policy.Network = false
	r.reach = policy.reach([]int{443}, nil)
	require.Empty(t, r.targets(netip.MustParseAddrPort("198.51.100.1:5432"), own))
}

func TestAnAddressLosesOnlyItsCredentials(t *testing.T) {
	for value, want := range map[string]string{
		"https://r.test/simple": "https://r.test/simple", "https://r.test/@acme/": "https://r.test/@acme/", "ssh://git@r.test/i": "ssh://git@r.test/i",
		"https://me:word@r.test": "https://r.test", "sparse+https://token@r.test/": "sparse+https://r.test/", "https://r.test/?token=a,b": "https://r.test/",
		"https://a.test https://me:a,b@c@r.test": "https://a.test https://r.test", "ssh://me:word@r.test": "ssh://r.test",
		"me:word@r.test:3128": withheldAddress, "https://me:a/b@r.test": withheldAddress,
	} {
		require.Equal(t, want, withoutCredentials(value), value)
	}
	require.Equal(t, "https://a.test,https://r.test", proxiesWithoutCredentials("https://a.test,https://me:word@r.test,https://public.test,direct"))
}

func TestGoProxyOrder(t *testing.T) {
	for proxy, want := range map[string]string{
		"https://p.test,direct": "https://p.test|file:///a%20b,https://p.test,direct", "https://p.test": "https://p.test|file:///a%20b",
		"direct": "file:///a%20b,direct", "off": "file:///a%20b,off",
	} {
		env, tools := environment{}, &toolchains{goModules: "/a b", goProxy: proxy}
		env.setGo(tools, true)
		require.Equal(t, want, env["GOPROXY"])
		env.setGo(tools, false)
		require.Equal(t, "file:///a%20b,off", env["GOPROXY"])
	}
}

func TestOutsidePortsFollowRegistriesAndProxies(t *testing.T) {
	env := environment{
		"GOPROXY": "https://p.test:8443,direct", "https_proxy": "proxy.test:3128",
		"NO_PROXY": "db.test:5432", "PIP_INDEX_URL": "http://localhost:3141",
	}
	require.ElementsMatch(t, []int{22, 80, 443, 9418, 8443, 3128, 4873}, env.outsidePorts([]string{"sparse+https://r.test:4873/"}))
}

func TestSeatbeltProfile(t *testing.T) {
	taken := netstatListeners("tcp4 0 0 127.0.0.1.5432 *.* LISTEN\ntcp46 0 0 *.9000 *.* LISTEN\ntcp4 0 0 10.0.0.2.5000 10.0.0.3.443 ESTABLISHED\n")
	require.Equal(t, []int{5432, 9000}, taken)
	profile := seatbeltProfile([]helper.Path{{Name: `/a") (allow default) ("`, Access: helper.Read}},
		Policy{ForwardPorts: []int{5432, 9000}, DenyPorts: []int{9000}}, []int{443}, taken)
	require.Contains(t, profile, `(subpath "/a\") (allow default) (\"")`)
	require.NotContains(t, profile, "*:443")
	require.Contains(t, profile, `(allow network-outbound (remote tcp "localhost:5432"))`)
	require.Contains(t, profile[strings.LastIndex(profile, "(allow"):], `(deny network-outbound (remote tcp "*:9000"))`)
}

func TestANetstatThatMissesOurOwnListenerIsRefused(t *testing.T) {
	const table = "tcp4 0 0 127.0.0.1.5432 *.* LISTEN\ntcp4 0 0 127.0.0.1.50000 *.* LISTEN\n"
	ports, err := portsInUse(table, 50000)
	require.NoError(t, err)
	require.Contains(t, ports, 5432)
	_, err = portsInUse("", 50000)
	require.ErrorContains(t, err, "sandbox.mode")
}

func TestTheSelectedXcodeIsReadableWhole(t *testing.T) {
	dir, _ := resolve(t.TempDir())
	require.NoError(t, os.MkdirAll(dir+"/Xcode-beta.app/Contents/Developer", 0o700))
	require.NoError(t, os.Symlink(dir+"/Xcode-beta.app/Contents/Developer", dir+"/link"))
	require.Equal(t, []string{dir + "/link", dir + "/Xcode-beta.app"}, xcodeBundles("", dir, dir+"/absent", dir+"/link"))
}
