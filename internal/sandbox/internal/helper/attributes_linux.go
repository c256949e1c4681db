package helper

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A locator opens the file that a call names. A change reads the call's other
// arguments, from position arg on, and applies them to a path.
type (
	locator func(c *call) (fd int, err error)
	change  func(c *call, path string, arg int) error
)

// attributeCalls change a file's mode, owner, times or extended attributes.
var attributeCalls = func() map[uint32]func(*call) error {
	calls := map[uint32]func(*call) error{
		unix.SYS_FCHMOD:       onOwnFile(byDescriptor, setMode, 1),
		unix.SYS_FCHMODAT:     onOwnFile(byFolder, setMode, 2),
		unix.SYS_FCHMODAT2:    onOwnFile(byFolderAndFlags(3), setMode, 2),
		unix.SYS_FCHOWN:       onOwnFile(byDescriptor, setOwner, 1),
		unix.SYS_FCHOWNAT:     onOwnFile(byFolderAndFlags(4), setOwner, 2),
		unix.SYS_UTIMENSAT:    onOwnFile(orDescriptor(byFolderAndFlags(3)), setTimes, 2),
		unix.SYS_SETXATTR:     onOwnFile(byPath, setAttribute, 1),
		unix.SYS_LSETXATTR:    onOwnFile(byLink, setAttribute, 1),
		unix.SYS_FSETXATTR:    onOwnFile(byDescriptor, setAttribute, 1),
		unix.SYS_REMOVEXATTR:  onOwnFile(byPath, removeAttribute, 1),
		unix.SYS_LREMOVEXATTR: onOwnFile(byLink, removeAttribute, 1),
		unix.SYS_FREMOVEXATTR: onOwnFile(byDescriptor, removeAttribute, 1),
	}
	maps.Copy(calls, olderAttributeCalls)
	return calls
}()

// The ioctls that change a file through a descriptor that is open only for reading.
var attributeIoctls = []uint32{
	unix.FS_IOC_SETFLAGS, unix.FS_IOC_ENABLE_VERITY, unix.FS_IOC_SET_ENCRYPTION_POLICY,
	0x401c5820,             // FS_IOC_FSSETXATTR
	0x40087602, 0x40086604, // FS_IOC_SETVERSION, and ext4's own
	0x4008941a, // BTRFS_IOC_SUBVOL_SETFLAGS
	0x40047211, // FAT_IOCTL_SET_ATTRIBUTES
}

func attributeRefusals() []refusal {
	list := []refusal{absent(unix.SYS_SETXATTRAT), absent(unix.SYS_REMOVEXATTRAT), absent(sysFileSetattr)}
	for _, request := range attributeIoctls {
		list = append(list, refusal{unix.SYS_IOCTL, failWith(unix.EOPNOTSUPP), []condition{is(1, request)}})
	}
	for number := range attributeCalls {
		list = append(list, notify(number))
	}
	return list
}

const sysFileSetattr = 469

func onOwnFile(locate locator, apply change, arg int) func(*call) error {
	return func(c *call) error {
		fd, err := locate(c)
		if err != nil {
			return err
		}
		if !c.owns(fd) {
			return unix.EACCES
		}
		return apply(c, descriptorPath(fd), arg)
	}
}

// owns reports whether a file lies in the command's own folders, or in none.
// Landlock lets no file be moved or linked into them.
func (c *call) owns(fd int) bool {
	name, err := os.Readlink(descriptorPath(fd))
	if err != nil {
		return false
	}
	for _, rule := range slices.Backward(c.spec.Paths) { // the deepest comes last
		if rule.Access != Link && Within(name, rule.Name) {
			return rule.Access == Write
		}
	}
	var stat unix.Stat_t
	return strings.HasPrefix(name, "pipe:") || strings.HasPrefix(name, "socket:") || unix.Fstat(fd, &stat) == nil && stat.Nlink == 0
}

func byDescriptor(c *call) (int, error) { return c.openDescriptor(c.intArg(0)) }
func byPath(c *call) (int, error)       { return c.openArg(unix.AT_FDCWD, 0, 0) }
func byLink(c *call) (int, error)       { return c.openArg(unix.AT_FDCWD, 0, unix.AT_SYMLINK_NOFOLLOW) }
func byFolder(c *call) (int, error)     { return c.openArg(c.intArg(0), 1, 0) }

func byFolderAndFlags(arg int) locator {
	return func(c *call) (int, error) { return c.openArg(c.intArg(0), 1, c.intArg(arg)) }
}

// orDescriptor is for the calls in which a null path means the descriptor itself.
func orDescriptor(locate locator) locator {
	return func(c *call) (int, error) {
		if c.args[1] == 0 {
			return byDescriptor(c)
		}
		return locate(c)
	}
}

func (c *call) openArg(folder, arg, flags int) (int, error) {
	if flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return 0, unix.EINVAL
	}
	path, err := c.readString(c.args[arg])
	if err != nil {
		return 0, err
	}
	return c.open(folder, path, flags)
}

// open resolves a path as the command would, without opening the file for any use.
func (c *call) open(folder int, path string, flags int) (_ int, err error) {
	for _, prefix := range []string{"/proc/self/fd/", "/proc/thread-self/fd/", "/dev/fd/"} { // which would be ours
		rest, ok := strings.CutPrefix(path, prefix)
		number, below, _ := strings.Cut(rest, "/")
		if fd, err := strconv.Atoi(number); ok && err == nil {
			folder, path, flags = fd, below, flags|unix.AT_EMPTY_PATH
		}
	}
	switch {
	case strings.HasPrefix(path, "/"):
	case folder == unix.AT_FDCWD:
		folder, err = c.keep(unix.Openat(c.proc, "cwd", unix.O_PATH|unix.O_CLOEXEC, 0))
	default:
		folder, err = c.openDescriptor(folder)
	}
	if err != nil || path == "" && flags&unix.AT_EMPTY_PATH != 0 {
		return folder, err
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	return c.keep(unix.Openat2(folder, path, &how))
}

func (c *call) openDescriptor(number int) (int, error) {
	fd, err := c.keep(unix.Openat(c.proc, "fd/"+strconv.Itoa(number), unix.O_PATH|unix.O_CLOEXEC, 0))
	if errors.Is(err, unix.ENOENT) {
		err = unix.EBADF
	}
	return fd, err
}

func setMode(c *call, path string, arg int) error { return unix.Chmod(path, uint32(c.args[arg])) }

func setOwner(c *call, path string, arg int) error {
	return unix.Chown(path, c.intArg(arg), c.intArg(arg+1))
}

var setTimes = timesIn(func(times [2]unix.Timespec) [2]unix.Timespec { return times })

// timesIn makes the change that sets a file's times from a structure T. A null pointer means now.
func timesIn[T any](convert func(T) [2]unix.Timespec) change {
	return func(c *call, path string, arg int) error {
		if c.args[arg] == 0 {
			return unix.UtimesNanoAt(unix.AT_FDCWD, path, nil, 0)
		}
		given, err := readValue[T](c, c.args[arg])
		if err != nil {
			return err
		}
		times := convert(given)
		return unix.UtimesNanoAt(unix.AT_FDCWD, path, times[:], 0)
	}
}

const maxAttributeBytes = 64 << 10

func setAttribute(c *call, path string, arg int) error {
	name, err := c.readString(c.args[arg])
	if err != nil {
		return err
	}
	value, err := c.read(c.args[arg+1], c.args[arg+2], maxAttributeBytes)
	if err != nil {
		return err
	}
	return unix.Setxattr(path, name, value, c.intArg(arg+3))
}

func removeAttribute(c *call, path string, arg int) error {
	name, err := c.readString(c.args[arg])
	if err != nil {
		return err
	}
	return unix.Removexattr(path, name)
}
