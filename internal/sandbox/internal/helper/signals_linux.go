package helper

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Before Landlock had scopes, a command outside a PID namespace could kill the
// worker, or the helper that is to end its daemons. There the filter refers each
// signal to the helper. The target is a number, not a pointer, so the command
// cannot change it once it is judged.

// The ioctls that name a process for the kernel to signal.
const (
	ioctlSetOwner = 0x8901
	ioctlSetGroup = 0x8902
)

func judgesSignals(spec Spec) bool { return !spec.Namespaces && spec.Landlock < abiScopes }

func signalRefusals() []refusal {
	refer := func(call, signalArg uint32) refusal {
		// SIGURG harms nobody, and Go programs send it to themselves all the time.
		return notify(call, isNot(signalArg, uint32(unix.SIGURG)))
	}
	return []refusal{
		refer(unix.SYS_KILL, 1), refer(unix.SYS_TKILL, 1), refer(unix.SYS_RT_SIGQUEUEINFO, 1),
		refer(unix.SYS_TGKILL, 2), refer(unix.SYS_RT_TGSIGQUEUEINFO, 2),
		absent(unix.SYS_PIDFD_SEND_SIGNAL),
		deny(unix.SYS_FCNTL, is(1, unix.F_SETOWN)), deny(unix.SYS_FCNTL, is(1, unix.F_SETOWN_EX)),
		deny(unix.SYS_IOCTL, is(1, ioctlSetOwner)), deny(unix.SYS_IOCTL, is(1, ioctlSetGroup)),
	}
}

func judgeSignal(n notification) response {
	if !maySignal(int(int32(n.args[0]))) {
		return failure(n, unix.ESRCH) // as in a PID namespace, there is no such process
	}
	return response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
}

// maySignal judges a target as kill(2) reads it. The command has a session of
// its own, so a process group is wholly inside or wholly outside.
func maySignal(target int) bool {
	if target >= 0 {
		return target == 0 || isDescendant(target)
	}
	return target != -1 && slices.ContainsFunc(processes(), func(pid int) bool {
		group, err := unix.Getpgid(pid)
		return err == nil && group == -target && isDescendant(pid)
	})
}

func isDescendant(pid int) bool {
	for pid > 1 {
		if pid = parent(pid); pid == os.Getpid() {
			return true
		}
	}
	return false
}
