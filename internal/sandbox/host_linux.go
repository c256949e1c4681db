package sandbox

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

// neutralLocale has UTF-8, and messages in no other language than the program's own.
const neutralLocale = "C.UTF-8"

const socketCloseOnExec = unix.SOCK_CLOEXEC

// FullSandboxAdvice says how to get the full sandbox on this system.
const FullSandboxAdvice = "The full sandbox needs Linux 5.12 and user namespaces. " +
	"On Ubuntu, give this program an AppArmor profile with the rule \"userns,\"; " +
	"in Docker, set the security options seccomp, apparmor and systempaths to unconfined; " +
	"elsewhere, set the sysctl user.max_user_namespaces above 0. See docs/sandbox.md."

// systemPaths are readable to every command. Two files of /etc are named since they are often links out of it.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/etc/resolv.conf", "/etc/hosts",
	"/var/lib/ca-certificates", "/nix/store", "/snap", "/home/linuxbrew/.linuxbrew",
	"/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage",
}

// ownBinary works even after an upgrade has replaced the file.
func ownBinary() string { return "/proc/self/exe" }

func candidates() []tier {
	abi := helper.LandlockABI()
	full := tier{Full, abi}
	if abi == 1 {
		full.landlock = 0 // it forbids moving files between folders, and the mounts hold without it
	}
	return []tier{full, {LandlockOnly, abi}, {Unsupervised, abi}}
}

func (t tier) lacksPortRules() bool {
	return t.strength.restsOnLandlock() && t.landlock < helper.ABIPorts
}

func (t tier) shortcomings() string {
	text := "Commands are confined by Landlock only: they have no /tmp but $TMPDIR, no /dev/shm and no terminal device."
	if t.lacksPortRules() {
		text += " On this kernel they get no network at all, not even a loopback."
	}
	if t.strength == Unsupervised {
		text += " They cannot be supervised here (in Docker that takes --cap-add SYS_PTRACE), " +
			"so they can change the modes and times of your files, and reach high TCP ports on any host."
	}
	return text
}

// complete adds the network rules.
func (t tier) complete(spec helper.Spec, policy Policy, outside []int) (helper.Spec, error) {
	spec.Reach = policy.reach(outside, nameservers())
	if spec.Namespaces {
		spec.Sockets = policy.sockets(outside, slices.DeleteFunc(nameservers(), netip.Addr.Is6))
	}
	if t.strength != Unsupervised {
		return spec, nil
	}
	taken, err := listeningPorts()
	spec.Ports = policy.sharedPorts(outside, ephemeralPorts(), taken)
	return spec, err
}

func (t tier) processAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true} // away from the operator's terminal
	if t.strength == Full {
		attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE}
	}
	return attributes
}

func ephemeralPorts() helper.Range {
	var ports helper.Range
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if _, err := fmt.Sscan(string(text), &ports.First, &ports.Last); err != nil {
		return helper.Range{First: 32768, Last: 60999}
	}
	return ports
}

func listeningPorts() ([]int, error) {
	const listening = "0A"
	v4, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return nil, fmt.Errorf("list the ports in use: %w", err)
	}
	v6, _ := os.ReadFile("/proc/net/tcp6") // absent without IPv6
	var ports []int
	for line := range strings.Lines(string(v4) + string(v6)) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[3] == listening {
			_, hex, _ := strings.Cut(fields[1], ":")
			if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
				ports = append(ports, int(port))
			}
		}
	}
	return ports, nil
}

// hostSockets lists the Unix sockets in use, since a read-only mount does not stop a connection.
func hostSockets() []string {
	var paths []string
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); ok {
			if info, err := os.Lstat("/" + path); err == nil && info.Mode()&os.ModeSocket != 0 {
				paths = append(paths, "/"+path)
			}
		}
	}
	return paths
}
