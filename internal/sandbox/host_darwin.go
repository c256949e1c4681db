package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/ooda/ooda/internal/sandbox/internal/helper"
)

const neutralLocale = "en_US.UTF-8" // older versions have no C.UTF-8

const socketCloseOnExec = 0 // macOS has no such flag

// FullSandboxAdvice says how to get the full sandbox on this system.
const FullSandboxAdvice = "The full sandbox needs Linux, for example in a virtual machine. See docs/sandbox.md."

const netstatTimeout = 2 * time.Second

// systemPaths are readable to every command.
var systemPaths = append(xcodeBundles(os.Getenv("DEVELOPER_DIR"), "/var/db/xcode_select_link", "/var/select/developer_dir"),
	"/usr", "/bin", "/sbin", "/etc", "/etc/resolv.conf", "/System/Library", "/System/Cryptexes", "/Library/Apple",
	"/System/Volumes/Preboot/Cryptexes", "/Library/Developer", "/Library/Frameworks", "/Library/Java",
	"/Applications/Xcode.app", "/opt/homebrew", "/opt/local", "/nix/store", "/var/db/timezone", "/var/db/dyld", "/var/select",
	"/Library/Preferences/com.apple.dt.Xcode.plist", // without it, Apple's python3, git and cc take the licence for not accepted
)

func ownBinary() string {
	path, _ := os.Executable() // starting "" reports the failure
	return path
}

func candidates() []tier { return []tier{{strength: Seatbelt}} }

func (tier) lacksPortRules() bool { return false }

func (tier) shortcomings() string {
	return "Commands are confined by sandbox-exec: they share this host's loopback, except the ports in use when they start, " +
		"and a daemon that leaves its process group outlives them."
}

// complete wraps the command in sandbox-exec.
func (tier) complete(spec helper.Spec, policy Policy, outside []int) (helper.Spec, error) {
	ctx, cancel := context.WithTimeout(context.Background(), netstatTimeout)
	defer cancel()
	own, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return spec, fmt.Errorf("list the ports in use: %w", err)
	}
	defer func() { _ = own.Close() }()
	table, err := exec.CommandContext(ctx, "/usr/sbin/netstat", "-an", "-p", "tcp").Output()
	if err != nil {
		return spec, fmt.Errorf("list the ports in use: %w", err)
	}
	taken, err := portsInUse(string(table), own.Addr().(*net.TCPAddr).Port)
	if err != nil {
		return spec, err
	}
	profile := seatbeltProfile(spec.Paths, policy, outside, taken)
	// xcrun's usual cache names the programs that the user's own git and cc start, so no command may write it.
	spec.Env = append(spec.Env, "xcrun_db="+filepath.Join(spec.Scratch, "xcrun_db"))
	spec.Argv = append([]string{"/usr/bin/sandbox-exec", "-p", profile}, spec.Argv...)
	return spec, nil
}

func (tier) processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true} // away from the operator's terminal
}

// hostSockets lists none, since the profile denies them all.
func hostSockets() []string { return nil }
