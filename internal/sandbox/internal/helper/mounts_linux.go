package helper

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// While the new root is built, the host's tree is at oldRoot.
const (
	oldRoot = "/old"
	newRoot = "/new"
)

const inert = unix.MS_NOSUID | unix.MS_NODEV

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// buildRoot replaces the file system with one that holds only the given paths.
func buildRoot(paths []Path) error {
	if err := enterStaging(); err != nil {
		return step("make a private root", err)
	}
	if err := mountBasics(); err != nil {
		return err
	}
	covers := []string{newRoot}
	for _, p := range paths {
		if err := place(p); err != nil {
			return step("mount "+p.Name, err)
		}
		if p.Access == Hidden {
			covers = append(covers, newRoot+p.Name)
		}
	}
	// Only now, since mount points had to be made in them.
	for _, cover := range covers {
		err := unix.MountSetattr(unix.AT_FDCWD, cover, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return step("seal "+cover, err)
		}
	}
	return step("enter the new root", enterNewRoot())
}

func enterStaging() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", inert, ""); err != nil {
		return err
	}
	if err := os.Mkdir("/tmp"+oldRoot, 0o700); err != nil {
		return err
	}
	return unix.PivotRoot("/tmp", "/tmp"+oldRoot)
}

func enterNewRoot() error {
	if err := unix.Chdir(newRoot); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return err
	}
	return unix.Chdir("/")
}

func mountBasics() error {
	for _, m := range []struct {
		kind, at string
		flags    uintptr
		options  string
	}{
		{"tmpfs", "/", inert, "mode=755"},
		{"tmpfs", "/tmp", inert, "mode=1777"},
		{"tmpfs", "/var/tmp", inert, "mode=1777"},
		{"tmpfs", "/dev/shm", inert, "mode=1777"},
		{"devpts", "/dev/pts", unix.MS_NOSUID | unix.MS_NOEXEC, "newinstance,ptmxmode=666"},
		// Read-only, since the host's root may write /proc/sys with no capability.
		{"proc", "/proc", inert | unix.MS_NOEXEC | unix.MS_RDONLY, ""},
	} {
		if err := os.MkdirAll(newRoot+m.at, 0o755); err != nil {
			return err
		}
		if err := unix.Mount(m.kind, newRoot+m.at, m.kind, m.flags, m.options); err != nil {
			return step("mount "+m.at, err)
		}
	}
	for _, device := range devices {
		if err := bind(device, device, unix.MOUNT_ATTR_RDONLY); err != nil {
			return step("mount "+device, err)
		}
	}
	for name, target := range map[string]string{
		"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx",
	} {
		if err := os.Symlink(target, newRoot+"/dev/"+name); err != nil {
			return err
		}
	}
	return nil
}

func place(p Path) error {
	const attrs = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	switch p.Access {
	case Link:
		return link(p.Name, p.Target)
	case Write:
		return bind(p.Name, p.Name, attrs)
	case Read:
		return unlessGone(bind(p.Name, p.Name, attrs|unix.MOUNT_ATTR_RDONLY))
	default:
		return unlessGone(cover(p.Name))
	}
}

// unlessGone forgives a path that was removed after the worker saw it.
func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func link(name, target string) error {
	if _, err := os.Lstat(newRoot + name); err == nil {
		return nil
	}
	if err := os.MkdirAll(path.Dir(newRoot+name), 0o755); err != nil {
		return err
	}
	return os.Symlink(target, newRoot+name)
}

// cover puts an empty folder over a folder, and a device that cannot be opened over anything else.
func cover(name string) error {
	info, err := os.Lstat(newRoot + name)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return unix.Mount("tmpfs", newRoot+name, "tmpfs", inert, "mode=755")
	}
	return bind("/dev/null", name, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NODEV)
}

func bind(source, target string, attrs uint64) error {
	source, target = oldRoot+source, newRoot+target
	if err := makeMountPoint(source, target); err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attrs})
}

func makeMountPoint(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(target); err == nil {
		return nil
	}
	if info.IsDir() {
		return os.MkdirAll(target, 0o755)
	}
	if err := os.MkdirAll(path.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, nil, 0o600)
}
