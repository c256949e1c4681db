package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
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
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/etc", "/etc/resolv.conf", "/System/Library", "/System/Cryptexes", "/Library/Apple",
	"/System/Volumes/Preboot/Cryptexes", "/Library/Developer", "/Library/Frameworks", "/Library/Java",
	"/Applications/Xcode.app", "/opt/homebrew", "/opt/local", "/nix/store", "/var/db/timezone", "/var/db/dyld", "/var/select",
}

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
	table, err := exec.CommandContext(ctx, "/usr/sbin/netstat", "-an", "-p", "tcp").Output()
	if err != nil {
		return spec, fmt.Errorf("list the ports in use: %w", err)
	}
	profile := seatbeltProfile(spec.Paths, policy, outside, netstatListeners(string(table)))
	spec.Argv = append([]string{"/usr/bin/sandbox-exec", "-p", profile}, spec.Argv...)
	return spec, nil
}

func processAttributes(helper.Spec) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true} // away from the operator's terminal
}

// hostSockets lists none, since the profile denies them all.
func hostSockets() []string { return nil }
