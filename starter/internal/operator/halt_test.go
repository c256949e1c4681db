package operator

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/store"
)

func TestHaltNamesAWorkerThatWillNotStop(t *testing.T) {
	const homeVariable = "OODA_TEST_WORKS_IN"
	if home := os.Getenv(homeVariable); home != "" { // this process is that worker, until its input ends
		activity, err := store.Home(home).Serve()
		require.NoError(t, err)
		defer activity.Close()
		activity.SetWorking(true)
		fmt.Println("working")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	p, err := Open(gittest.New(t, nil).Dir)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(p.Home.Path(), 0o700))
	worker := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	worker.Env = append(os.Environ(), homeVariable+"="+p.Home.Path())
	input, err := worker.StdinPipe()
	require.NoError(t, err)
	output, err := worker.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, worker.Start())
	require.True(t, bufio.NewScanner(output).Scan())

	impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = p.Halt(impatient, "lunch")
	require.ErrorContains(t, err, fmt.Sprint("work still runs in the worker with the process id ", worker.Process.Pid))
	assert.True(t, p.HaltFile().Read().Halted)

	require.NoError(t, input.Close())
	require.NoError(t, worker.Wait())
	reason, err := p.Halt(t.Context(), "lunch")
	require.NoError(t, err)
	assert.Equal(t, "lunch", reason)
}
