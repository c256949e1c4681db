package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ooda/ooda/internal/fault"
	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

// This file serves macOS only, but builds everywhere so that it is tested everywhere.

const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow network-bind network-inbound (local tcp "localhost:*"))
(allow network-outbound (remote tcp "localhost:*"))
`

const seatbeltResolver = `(allow network-outbound (literal "/private/var/run/mDNSResponder") (remote udp "*:53"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))
`

// seatbeltProfile writes a profile for sandbox-exec, in which the last rule that matches stands.
func seatbeltProfile(paths []helper.Path, policy Policy, outside, taken []int) string {
	profile := seatbeltBase
	for _, path := range paths {
		profile += seatbeltPath(path)
	}
	if policy.Network {
		profile += seatbeltResolver + seatbeltPorts("allow", "*", outside)
	}
	return profile + seatbeltPorts("deny", "localhost", taken) + seatbeltPorts("allow", "localhost", policy.forwarded()) +
		seatbeltPorts("deny", "*", slices.Concat(policy.DenyPorts, temporalPorts))
}

func seatbeltPath(path helper.Path) string {
	tree := `(subpath "` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path.Name) + `")`
	switch path.Access {
	case helper.Read:
		return fmt.Sprintf("(allow file-read* file-map-executable %[1]s)\n(deny file-write* %[1]s)\n", tree)
	case helper.Write:
		return fmt.Sprintf("(allow file-read* file-map-executable file-write* network-bind network-outbound %s)\n", tree)
	case helper.Hidden:
		return fmt.Sprintf("(deny file-read* file-write* %[1]s)\n(allow file-read-metadata %[1]s)\n", tree)
	default:
		return ""
	}
}

func seatbeltPorts(verdict, host string, ports []int) string {
	var rules strings.Builder
	for _, port := range ports {
		if port > 0 {
			fmt.Fprintf(&rules, "(%s network-outbound (remote tcp \"%s:%d\"))\n", verdict, host, port)
		}
	}
	return rules.String()
}

// xcodeBundles returns what "xcode-select -p" may name, and the whole application around it, whose frameworks its tools load.
func xcodeBundles(developerDirs ...string) (paths []string) {
	for _, dir := range developerDirs {
		name, _ := resolve(dir)
		if bundle := strings.TrimSuffix(name, "/Contents/Developer"); strings.HasSuffix(bundle, ".app") {
			paths = append(paths, dir, bundle)
		} else if exists(filepath.Join(name, "usr/bin/clang")) && name != "" && name != "/" { // the Command Line Tools
			paths = append(paths, dir)
		}
	}
	return paths
}

// portsInUse trusts netstat's table only if it has a port on which we listen. Where the
// system keeps the sockets from netstat it lists none, and every server would be left open.
func portsInUse(table string, own int) ([]int, error) {
	ports := netstatListeners(table)
	if !slices.Contains(ports, own) {
		return nil, fault.Finalf(`netstat does not show this host's listeners, so commands cannot be kept from them: run ooda on Linux, or set sandbox.mode to "off"`)
	}
	return ports, nil
}

// netstatListeners reads the listening ports from lines such as "tcp4 0 0 127.0.0.1.7233 *.* LISTEN".
func netstatListeners(table string) []int {
	var ports []int
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 5 && fields[5] == "LISTEN" {
			if port, err := strconv.Atoi(fields[3][strings.LastIndex(fields[3], ".")+1:]); err == nil {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
