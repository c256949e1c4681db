package helper

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	controlFD  = 3
	exitFailed = 125
	exitSignal = 128 // plus the signal's number, as shells report it
)

// init never returns if this process is the helper, so any binary that links the sandbox can be one.
func init() {
	if len(os.Args) == 1 && os.Args[0] == Name {
		syscall.Exit(serve())
	}
}

func serve() int {
	unix.CloseOnExec(controlFD)
	control := os.NewFile(controlFD, "control")
	var spec Spec
	if err := json.NewDecoder(control).Decode(&spec); err != nil {
		return refuse(control, err)
	}
	if spec.Scratch != "" {
		defer func() { _ = os.RemoveAll(spec.Scratch) }() // what stays is in the system's temporary folder
	}
	sockets, err := prepare(spec)
	if err != nil {
		return refuse(control, err)
	}
	pid, err := start(spec)
	if err != nil {
		return refuse(control, err)
	}
	if spec.Namespaces {
		// The kernel empties a PID namespace when its first process exits, but only after slower clearing up.
		defer func() { _ = unix.Kill(-pid, unix.SIGKILL) }()
	} else {
		defer killTree(pid)
	}
	if err := handOver(sockets); err != nil {
		return exitFailed
	}
	return await(pid, control)
}

func refuse(control io.Writer, cause error) int {
	_, _ = fmt.Fprintf(control, "%c%v", Failed, cause) // nobody else to tell
	return exitFailed
}

func handOver(sockets []int) error {
	var rights []byte
	if len(sockets) > 0 {
		rights = unix.UnixRights(sockets...)
	}
	err := unix.Sendmsg(controlFD, []byte{Started}, rights, nil, 0)
	for _, fd := range sockets {
		_ = unix.Close(fd)
	}
	return err
}

// start confines one thread and forks the command from it. The thread then
// ends, so the helper stays outside the confinement, where the command can
// neither signal nor inspect it, and needs no second exec.
func start(spec Spec) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // never unlocked: that is what ends the thread
		if err = confineThread(spec); err != nil {
			return
		}
		pid, err = syscall.ForkExec(spec.Argv[0], spec.Argv, &syscall.ProcAttr{
			Dir: spec.Dir, Env: spec.Env, Files: []uintptr{0, 1, 2},
			Sys: &syscall.SysProcAttr{Setsid: true},
		})
		err = step("start "+spec.Argv[0]+" in "+spec.Dir, err)
	}()
	<-done
	return pid, err
}

// await returns the command's status, or that of a killed one once the worker hangs up.
func await(pid int, control io.Reader) int {
	status := make(chan int, 2)
	go func() { status <- reapUntil(pid) }()
	go func() {
		_, _ = io.Copy(io.Discard, control)
		status <- exitSignal + int(unix.SIGKILL)
	}()
	return <-status
}

// reapUntil also collects the orphans that fall to us while the command runs.
func reapUntil(pid int) int {
	for {
		var status unix.WaitStatus
		got, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case err == unix.EINTR:
		case err != nil:
			return exitFailed
		case got == pid && status.Signaled():
			return exitSignal + int(status.Signal())
		case got == pid:
			return status.ExitStatus()
		}
	}
}

// step names what was being done when err, if any, occurred.
func step(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
