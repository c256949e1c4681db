package mcp

import (
	"context"
	"os/exec"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ooda/ooda/agent/plain"
)

// guardScript leads the server's process group and kills all of it when its
// input closes, which the kernel does however the worker ends.
const guardScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// spawn starts a server that lives no longer than ctx or this process.
func spawn(ctx context.Context, s spec) (connection, error) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil {
		return connection{}, err
	}
	if err := guard.Start(); err != nil {
		return connection{}, err
	}
	killGroup := func() {
		// The guard is not yet reaped, so its id cannot have been reused.
		_ = syscall.Kill(-guard.Process.Pid, syscall.SIGKILL)
		_ = guard.Wait()
	}

	stderr := plain.HeadTailBuffer{Tail: 16 << 10}
	cmd := exec.CommandContext(ctx, s.argv[0], s.argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.env, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: guard.Process.Pid}
	cmd.WaitDelay = 200 * time.Millisecond
	transport, err := startPiped(cmd)
	if err != nil {
		killGroup()
		return connection{}, err
	}
	done := make(chan struct{})
	context.AfterFunc(ctx, func() {
		killGroup()
		_ = cmd.Wait()
		close(done)
	})
	return connection{transport, func() string { <-done; return stderr.String() }}, nil
}

func startPiped(cmd *exec.Cmd) (sdk.Transport, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &sdk.IOTransport{Reader: stdout, Writer: stdin, MaxLineLength: maxMessageBytes}, cmd.Start()
}
