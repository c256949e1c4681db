package helper

import (
	"os"
	"path"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The system calls are made directly: go-landlock confines every thread of a
// process, and the helper must confine only the one that forks.

// The Landlock ABI versions that brought what we use.
const (
	abiRefer    = 2
	abiTruncate = 3
	ABIPorts    = 4 // rules for TCP ports
	abiScopes   = 6 // no signals or abstract sockets across the boundary
	ABIUnix     = 9 // rules for Unix sockets in the file system
)

const (
	accessResolveUnix = 1 << 16
	ruleNetPort       = 2

	accessV1   = unix.LANDLOCK_ACCESS_FS_REFER - 1
	accessRead = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	accessAll  = ^uint64(0)
	accessFile = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	accessTCP = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
)

// LandlockABI returns the kernel's Landlock version, or 0 if it has none.
func LandlockABI() int {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return int(version)
}

// handled is the kernel's landlock_ruleset_attr: the rights that are denied unless a rule grants them.
type handled struct{ files, ports, scopes uint64 }

type ruleset struct {
	fd      uintptr
	handled handled
}

func applyLandlock(spec Spec) error {
	r := ruleset{handled: handledRights(spec)}
	var errno unix.Errno
	r.fd, _, errno = unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&r.handled)), unsafe.Sizeof(r.handled), 0)
	if errno != 0 {
		return errno
	}
	defer func() { _ = unix.Close(int(r.fd)) }()
	if err := r.allowPaths(landlockPaths(spec)); err != nil {
		return err
	}
	if err := r.allowPorts(spec.Ports); err != nil {
		return err
	}
	_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, r.fd, 0, 0)
	return asError(errno)
}

func handledRights(spec Spec) handled {
	rights := handled{files: accessV1}
	if spec.Landlock >= abiRefer {
		rights.files |= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if spec.Landlock >= abiTruncate {
		rights.files |= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if spec.Landlock >= ABIPorts && !spec.Namespaces {
		rights.ports = accessTCP
	}
	if supervisesSockets(spec) {
		rights.ports = unix.LANDLOCK_ACCESS_NET_CONNECT_TCP // with no rule: only the helper connects
	}
	if spec.Landlock >= abiScopes {
		rights.scopes = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if spec.Landlock >= ABIUnix {
		rights.files |= accessResolveUnix
	}
	return rights
}

// landlockPaths adds what the mounts provide to the Spec's paths. In namespaces
// the mounts decide what is seen, and Landlock is a second lock on writing.
func landlockPaths(spec Spec) []Path {
	if !spec.Namespaces {
		paths := append(slices.Clone(spec.Paths), Path{Name: "/proc", Access: Read})
		for _, device := range devices {
			paths = append(paths, Path{Name: device, Access: Write})
		}
		return paths
	}
	paths := []Path{{Name: "/", Access: Read}}
	for _, name := range []string{"/tmp", "/var/tmp", "/dev"} {
		paths = append(paths, Path{Name: name, Access: Write})
	}
	for _, p := range spec.Paths {
		if p.Access == Write {
			paths = append(paths, p)
		}
	}
	return paths
}

func (r ruleset) allowPaths(paths []Path) error {
	var hidden []string
	for _, p := range paths {
		if p.Access == Hidden {
			hidden = append(hidden, p.Name)
		}
	}
	for _, p := range paths {
		var err error
		switch p.Access {
		case Read:
			err = r.allowAround(p.Name, accessRead, hidden)
		case Write:
			err = r.allowAround(p.Name, accessAll, hidden)
		case Link, Hidden:
		}
		if err != nil {
			return step(p.Name, err)
		}
	}
	return nil
}

// allowAround grants a tree but for the hidden paths in it. Landlock cannot
// subtract, so a folder that holds one is granted entry by entry.
func (r ruleset) allowAround(name string, access uint64, hidden []string) error {
	if slices.Contains(hidden, name) {
		return nil
	}
	if !slices.ContainsFunc(hidden, func(h string) bool { return Within(h, name) }) {
		return r.allow(name, access)
	}
	entries, _ := os.ReadDir(name) // what cannot be listed is not granted
	for _, entry := range entries {
		if err := r.allowAround(path.Join(name, entry.Name()), access, hidden); err != nil {
			return err
		}
	}
	return nil
}

func (r ruleset) allow(name string, access uint64) error {
	fd, err := unix.Open(name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return unlessGone(err)
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= accessFile
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: access & r.handled.files, Parent_fd: int32(fd)}
	return r.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&rule))
}

func (r ruleset) allowPorts(ranges []Range) error {
	if r.handled.ports == 0 {
		return nil
	}
	for _, ports := range ranges {
		for port := ports.First; port <= ports.Last; port++ {
			rule := struct{ access, port uint64 }{accessTCP, uint64(port)}
			if err := r.add(ruleNetPort, unsafe.Pointer(&rule)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r ruleset) add(kind uintptr, rule unsafe.Pointer) error {
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, kind, uintptr(rule), 0, 0, 0)
	return asError(errno)
}

func asError(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
