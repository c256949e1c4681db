package helper

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A refusal stops a system call when all its conditions hold.
type refusal struct {
	call   uint32
	action uint32
	when   []condition
}

// A condition compares the masked low 32 bits of an argument with a value.
type condition struct {
	arg, mask, value uint32
	differs          bool
}

func is(arg, value uint32) condition    { return condition{arg, ^uint32(0), value, false} }
func isNot(arg, value uint32) condition { return condition{arg, ^uint32(0), value, true} }
func hasBit(arg, bit uint32) condition  { return condition{arg, bit, bit, false} }

// The low bits of a socket's type; the others are flags.
const socketTypeMask = 0xf

func typeIsNot(kind uint32) condition { return condition{1, socketTypeMask, kind, true} }

func failWith(errno unix.Errno) uint32 { return unix.SECCOMP_RET_ERRNO | uint32(errno) }

func deny(call uint32, when ...condition) refusal { return refusal{call, failWith(unix.EACCES), when} }

// absent makes a call look unimplemented, so that programs fall back on one that we can judge.
func absent(call uint32) refusal { return refusal{call: call, action: failWith(unix.ENOSYS)} }

// notify hands a call to the helper.
func notify(call uint32, when ...condition) refusal {
	return refusal{call, unix.SECCOMP_RET_USER_NOTIF, when}
}

// refusals lists what neither namespaces nor the Spec's Landlock would stop. The first that applies stands.
func refusals(spec Spec) []refusal {
	list := []refusal{
		absent(unix.SYS_IO_URING_SETUP), // it makes sockets unseen by this filter
		absent(unix.SYS_KEYCTL), absent(unix.SYS_ADD_KEY), absent(unix.SYS_REQUEST_KEY),
		// Other families, such as vsock, ignore network namespaces.
		deny(unix.SYS_SOCKET, isNot(0, unix.AF_UNIX), isNot(0, unix.AF_INET), isNot(0, unix.AF_INET6), isNot(0, unix.AF_NETLINK)),
	}
	if spec.Namespaces {
		return list
	}
	if judgesSignals(spec) {
		list = append(list, signalRefusals()...)
	}
	list = append(list, socketRefusals(spec)...)
	list = append(list, fileRefusals(spec)...)
	if spec.Supervised {
		list = append(list, attributeRefusals()...)
	}
	if supervisesSockets(spec) {
		list = append(list, connectionRefusals(spec)...)
	}
	return append(list, deny(unix.SYS_PRLIMIT64, isNot(0, 0))) // another process's limits
}

// socketRefusals leaves, on the host's network, only what Landlock or the helper can judge.
func socketRefusals(spec Spec) []refusal {
	list := []refusal{
		deny(unix.SYS_SOCKET, is(0, unix.AF_NETLINK), isNot(2, unix.NETLINK_ROUTE)),
		deny(unix.SYS_SOCKETPAIR, isNot(0, unix.AF_UNIX)),
		// TCP Fast Open connects without calling connect.
		deny(unix.SYS_SENDTO, hasBit(3, unix.MSG_FASTOPEN)),
		deny(unix.SYS_SENDMSG, hasBit(2, unix.MSG_FASTOPEN)),
		deny(unix.SYS_SENDMMSG, hasBit(3, unix.MSG_FASTOPEN)),
	}
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		inet := is(0, family)
		list = append(list, // Multipath TCP among others
			deny(unix.SYS_SOCKET, inet, isNot(2, 0), isNot(2, unix.IPPROTO_TCP), isNot(2, unix.IPPROTO_UDP)))
		switch {
		case spec.Landlock < ABIPorts:
			list = append(list, deny(unix.SYS_SOCKET, inet))
		case spec.Network:
			list = append(list, deny(unix.SYS_SOCKET, inet, typeIsNot(unix.SOCK_STREAM), typeIsNot(unix.SOCK_DGRAM)))
		default:
			list = append(list, deny(unix.SYS_SOCKET, inet, typeIsNot(unix.SOCK_STREAM)))
		}
	}
	if spec.Landlock < ABIUnix {
		// A datagram socket, even one of a pair, can send to any address.
		datagram := []condition{is(0, unix.AF_UNIX), typeIsNot(unix.SOCK_STREAM), typeIsNot(unix.SOCK_SEQPACKET)}
		list = append(list, deny(unix.SYS_SOCKET, datagram...), deny(unix.SYS_SOCKETPAIR, datagram...))
		if !supervisesSockets(spec) {
			list = append(list, deny(unix.SYS_SOCKET, is(0, unix.AF_UNIX)))
		}
	}
	return list
}

// fileRefusals covers the worst of what Landlock lets be done to any file of the user's.
func fileRefusals(spec Spec) []refusal {
	var list []refusal
	for call, mode := range chmodCalls {
		list = append(list, deny(call, hasBit(mode, unix.S_ISUID)))
	}
	if spec.Landlock >= abiTruncate {
		return list
	}
	for call, flags := range openCalls {
		// Opening to truncate, without the write access that Landlock would judge.
		list = append(list,
			deny(call, condition{flags, unix.O_ACCMODE | unix.O_TRUNC, unix.O_TRUNC, false}),
			deny(call, hasBit(flags, unix.O_ACCMODE|unix.O_TRUNC)))
	}
	return append(list, deny(unix.SYS_TRUNCATE), absent(unix.SYS_OPENAT2))
}

// Offsets in the kernel's seccomp_data, on a little-endian machine.
const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// firstX32Call begins a second numbering of the calls on amd64.
const firstX32Call = 0x40000000

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func finish(action uint32) unix.SockFilter { return unix.SockFilter{Code: unix.BPF_RET, K: action} }

func compile(list []refusal) []unix.SockFilter {
	program := []unix.SockFilter{
		load(offsetArch), {Code: unix.BPF_JMP | unix.BPF_JEQ, K: auditArch, Jt: 1}, finish(failWith(unix.ENOSYS)),
		load(offsetCall), {Code: unix.BPF_JMP | unix.BPF_JGE, K: firstX32Call, Jf: 1}, finish(failWith(unix.ENOSYS)),
	}
	for _, r := range list {
		// Each test that fails jumps over the rest of its refusal.
		rest := uint8(3*len(r.when) + 1)
		program = append(program, load(offsetCall), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: r.call, Jf: rest})
		for _, c := range r.when {
			rest -= 3
			test := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: c.value, Jf: rest}
			if c.differs {
				test.Jt, test.Jf = rest, 0
			}
			program = append(program, load(offsetArgs+8*c.arg), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND, K: c.mask}, test)
		}
		program = append(program, finish(r.action))
	}
	return append(program, finish(unix.SECCOMP_RET_ALLOW))
}

func applyFilter(spec Spec) error {
	var flags uintptr
	notifies := judgesSignals(spec) || spec.Supervised
	if notifies {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	if spec.Supervised && spec.Landlock >= abiRefer { // both came with Linux 5.19
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV // or a signal would have us make the call twice
	}
	program := compile(refusals(spec))
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno == 0 && notifies {
		go supervise(spec, listener) // on another thread, which is not confined
	}
	return asError(errno)
}
