package helper

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// Each call, with the position of its mode or flags among the arguments.
var (
	chmodCalls = map[uint32]uint32{unix.SYS_CHMOD: 1, unix.SYS_FCHMOD: 1, unix.SYS_FCHMODAT: 2, unix.SYS_FCHMODAT2: 2}
	openCalls  = map[uint32]uint32{unix.SYS_OPEN: 1, unix.SYS_OPENAT: 2}
)

// olderAttributeCalls are those that newer architectures have dropped.
var olderAttributeCalls = map[uint32]func(*call) error{
	unix.SYS_CHMOD:     onOwnFile(byPath, setMode, 1),
	unix.SYS_CHOWN:     onOwnFile(byPath, setOwner, 1),
	unix.SYS_LCHOWN:    onOwnFile(byLink, setOwner, 1),
	unix.SYS_UTIME:     onOwnFile(byPath, timesIn(fromSeconds), 1),
	unix.SYS_UTIMES:    onOwnFile(byPath, timesIn(fromMicroseconds), 1),
	unix.SYS_FUTIMESAT: onOwnFile(orDescriptor(byFolder), timesIn(fromMicroseconds), 2),
}

func fromSeconds(t unix.Utimbuf) [2]unix.Timespec {
	return [2]unix.Timespec{{Sec: t.Actime}, {Sec: t.Modtime}}
}

func fromMicroseconds(t [2]unix.Timeval) [2]unix.Timespec {
	return [2]unix.Timespec{{Sec: t[0].Sec, Nsec: t[0].Usec * 1000}, {Sec: t[1].Sec, Nsec: t[1].Usec * 1000}}
}
