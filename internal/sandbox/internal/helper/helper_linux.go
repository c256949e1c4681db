package helper

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// prepare does the set-up that concerns the whole process.
func prepare(spec Spec) (sockets []int, err error) {
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return nil, step("forbid tracing", err)
	}
	if supervisesSockets(spec) {
		if err := checkSocketSupervision(); err != nil {
			return nil, err
		}
	}
	if !spec.Namespaces {
		return nil, step("adopt orphans", unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	}
	if err := buildRoot(spec.Paths); err != nil {
		return nil, err
	}
	return buildNetwork(spec)
}

func confineThread(spec Spec) error {
	if !spec.Namespaces && spec.Landlock == 0 {
		return nil
	}
	// Without this, root would get its capabilities back at exec.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return step("forbid new privileges", err)
	}
	if spec.Landlock > 0 {
		if err := applyLandlock(spec); err != nil {
			return step("apply Landlock", err)
		}
	}
	if err := dropCapabilities(); err != nil {
		return step("drop capabilities", err)
	}
	return step("apply the seccomp filter", applyFilter(spec))
}

// dropCapabilities acts on the calling thread.
func dropCapabilities() error {
	var none [2]unix.CapUserData // emptying these sets empties the ambient one too
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// killTree kills our children until none is left. As a subreaper we inherit
// the children of each, whatever session they have moved to.
func killTree(pid int) {
	_ = unix.Kill(-pid, unix.SIGKILL)
	for {
		switch got, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); {
		case err == unix.ECHILD:
			return
		case got > 0:
			continue
		}
		for _, other := range processes() {
			if parent(other) == os.Getpid() {
				_ = unix.Kill(other, unix.SIGKILL)
			}
		}
		time.Sleep(time.Millisecond)
	}
}

func processes() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// parent returns 0 for a process that is gone.
func parent(pid int) int {
	// "pid (name) state parent ...", where the name may hold anything.
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	number, _ := strconv.Atoi(string(fields[1]))
	return number
}
