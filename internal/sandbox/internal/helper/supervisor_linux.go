package helper

import (
	"bytes"
	"errors"
	"os"
	"runtime"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock judges neither a file's attributes nor the address of a connection,
// so the seccomp filter hands those calls to the helper. Another thread of the
// command could change a path, an address or a descriptor once it is judged.
// The helper therefore copies them, judges the copies, and makes the call itself.

// The kernel's seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id     uint64
		thread uint32
		_      uint32
		number uint32
		_      [3]uint32 // architecture, instruction pointer
		args   [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
)

// maxSocketCalls bounds the threads that a command's blocked calls can hold.
const maxSocketCalls = 512

type supervisor struct {
	spec    Spec
	fd      uintptr
	sockets chan struct{} // a slot for each socket call under way
	own     ownListeners
}

// supervise answers the filter's notifications until no command is left.
func supervise(spec Spec, fd uintptr) {
	defer func() { _ = unix.Close(int(fd)) }() // after which the calls fail
	if actAsCommand() != nil {
		return
	}
	s := &supervisor{spec: spec, fd: fd, sockets: make(chan struct{}, maxSocketCalls)}
	for {
		ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err == unix.EINTR {
			continue
		} else if err != nil || ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var n notification
		if s.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) == nil { // or the caller was interrupted
			s.dispatch(n)
		}
	}
}

// actAsCommand leaves the goroutine, for good, on a thread with no more rights than the command has.
func actAsCommand() error {
	runtime.LockOSThread()
	return dropCapabilities()
}

func (s *supervisor) dispatch(n notification) {
	if handle, ok := attributeCalls[n.number]; ok {
		s.perform(n, returningZero(handle))
		return
	}
	handle, ok := socketCalls[n.number]
	if !ok {
		s.respond(judgeSignal(n))
		return
	}
	select {
	case s.sockets <- struct{}{}:
	default:
		s.respond(failure(n, unix.ENOMEM))
		return
	}
	go func() { // it may block until the command's next call
		defer func() { <-s.sockets }()
		if err := actAsCommand(); err != nil {
			s.respond(failure(n, err))
			return
		}
		s.perform(n, handle)
	}()
}

func returningZero(handle func(*call) error) func(*call) (int, error) {
	return func(c *call) (int, error) { return 0, handle(c) }
}

func (s *supervisor) perform(n notification, handle func(*call) (int, error)) {
	c := &call{notification: n, supervisor: s}
	value, err := 0, c.attach()
	if err == nil {
		value, err = handle(c)
	}
	c.release() // first, or a socket would outlive the command's close
	if err != nil {
		s.respond(failure(n, err))
		return
	}
	s.respond(response{id: n.id, value: int64(value)})
}

func failure(n notification, err error) response {
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		errno = unix.EPERM
	}
	return response{id: n.id, errno: -int32(errno)}
}

func (s *supervisor) respond(r response) {
	_ = s.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // fails if the caller has gone
}

func (s *supervisor) ioctl(request uintptr, arg unsafe.Pointer) error {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, s.fd, request, uintptr(arg)); errno != unix.EINTR {
			return asError(errno)
		}
	}
}

// A call is one system call of the command's, which waits for our answer.
type call struct {
	notification
	*supervisor
	proc   int   // the thread's folder in /proc
	memory int   // its address space
	opened []int // closed when the call ends
}

func (c *call) attach() (err error) {
	if c.proc, err = c.keep(unix.Open("/proc/"+strconv.Itoa(int(c.thread)), unix.O_PATH|unix.O_CLOEXEC, 0)); err != nil {
		return err
	}
	if c.memory, err = c.keep(unix.Openat(c.proc, "mem", unix.O_RDWR|unix.O_CLOEXEC, 0)); err != nil {
		return err
	}
	return c.stillWaits()
}

// stillWaits proves that what was opened by process id is the caller's, since ids are reused.
func (c *call) stillWaits() error {
	return c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
}

func (c *call) keep(fd int, err error) (int, error) {
	if err == nil {
		c.opened = append(c.opened, fd)
	}
	return fd, err
}

func (c *call) release() {
	for _, fd := range c.opened {
		_ = unix.Close(fd)
	}
}

// intArg returns an argument that is a C int.
func (c *call) intArg(arg int) int { return int(int32(c.args[arg])) }

// read copies size bytes of the command's memory, and refuses more than limit.
func (c *call) read(address, size, limit uint64) ([]byte, error) {
	if size > limit {
		return nil, unix.EINVAL
	}
	data := make([]byte, size)
	if got, _ := unix.Pread(c.memory, data, int64(address)); size > 0 && got != len(data) {
		return nil, unix.EFAULT
	}
	return data, nil
}

// readValue copies a structure that holds no Go pointer.
func readValue[T any](c *call, address uint64) (value T, err error) {
	size := uint64(unsafe.Sizeof(value))
	data, err := c.read(address, size, size)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&value)), size), data)
	return value, err
}

func (c *call) readString(address uint64) (string, error) {
	data := make([]byte, unix.PathMax)
	got, err := unix.Pread(c.memory, data, int64(address)) // stops short at the end of a mapping
	if err != nil {
		return "", unix.EFAULT
	}
	text, _, ended := bytes.Cut(data[:got], []byte{0})
	if !ended {
		return "", unix.ENAMETOOLONG
	}
	return string(text), nil
}

// process returns the id of the process that the calling thread is part of.
func (c *call) process() (int, error) {
	status, err := os.ReadFile(descriptorPath(c.proc) + "/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(status, []byte("\nTgid:\t"))
	id, _, _ := bytes.Cut(rest, []byte("\n"))
	return strconv.Atoi(string(id))
}

// borrow duplicates one of the command's descriptors.
func (c *call) borrow(fd int) (int, error) {
	pid, err := c.process()
	if err != nil {
		return 0, err
	}
	process, err := c.keep(unix.PidfdOpen(pid, 0))
	if err == nil {
		err = c.stillWaits()
	}
	if err != nil {
		return 0, err
	}
	return c.keep(unix.PidfdGetfd(process, fd, 0))
}

// descriptorPath leads to the very file that fd is open on, even if that is a link.
func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }
