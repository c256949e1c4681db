package store

import (
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// activityFile has a byte on which each worker holds a shared lock while it serves the project, and one that it locks
// while work runs. A lock needs no room on the disk, ends with its process, and tells whose it is.
const activityFile = "server.activity.lock"

const (
	servingByte = 0
	workingByte = 1
)

// Activity is a worker's hold on that file.
type Activity struct {
	file    *os.File
	working atomic.Bool
}

// held has this process's holds, by path. It must not open such a file again, since closing that would drop its locks.
var held = struct {
	sync.Mutex
	byPath map[string]*Activity
}{byPath: map[string]*Activity{}}

// Serve marks this process as a worker of the project, until Close.
func (h Home) Serve() (*Activity, error) {
	held.Lock()
	defer held.Unlock()
	file, err := os.OpenFile(h.Path(activityFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	a := &Activity{file: file}
	a.lock(servingByte, unix.F_RDLCK)
	held.byPath[file.Name()] = a
	return a, nil
}

func (a *Activity) lock(at int64, kind int16) {
	// Nobody takes the other kind of lock, so this fails only where there are no locks, and then no worker runs.
	_ = unix.FcntlFlock(a.file.Fd(), unix.F_SETLK, &unix.Flock_t{Type: kind, Start: at, Len: 1})
}

// SetWorking says whether any work runs. A nil Activity does nothing.
func (a *Activity) SetWorking(working bool) {
	switch {
	case a == nil:
	case working:
		a.working.Store(true)
		a.lock(workingByte, unix.F_RDLCK)
	default:
		a.lock(workingByte, unix.F_UNLCK)
		a.working.Store(false)
	}
}

// Close drops the marks.
func (a *Activity) Close() {
	if a == nil {
		return
	}
	held.Lock()
	defer held.Unlock()
	delete(held.byPath, a.file.Name())
	_ = a.file.Close() // nothing was written
}

// Working returns a process in which work runs for the project. Its id is 0 if it is on another host or in a container.
func (h Home) Working() (pid int, found bool) { return h.holder(workingByte) }

// Serving is Working for any worker, idle or not.
func (h Home) Serving() (pid int, found bool) { return h.holder(servingByte) }

func (h Home) holder(at int64) (pid int, found bool) {
	held.Lock()
	defer held.Unlock()
	if own := held.byPath[h.Path(activityFile)]; own != nil { // the kernel tells a process nothing of its own locks
		if pid, found = otherHolder(own.file, at); !found && (at == servingByte || own.working.Load()) {
			return os.Getpid(), true
		}
		return pid, found
	}
	file, err := os.Open(h.Path(activityFile))
	if err != nil {
		return 0, false
	}
	defer func() { _ = file.Close() }()
	return otherHolder(file, at)
}

func otherHolder(file *os.File, at int64) (pid int, found bool) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return 0, false
	}
	return max(int(lock.Pid), 0), true
}
