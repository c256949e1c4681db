package helper

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// Each call, with the position of its mode or flags among the arguments.
var (
	chmodCalls = map[uint32]uint32{unix.SYS_FCHMOD: 1, unix.SYS_FCHMODAT: 2, unix.SYS_FCHMODAT2: 2}
	openCalls  = map[uint32]uint32{unix.SYS_OPENAT: 2}
)

var olderAttributeCalls map[uint32]func(*call) error
