package crash_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
)

func TestAFullDiskOnlyDelays(t *testing.T) {
	if os.Getenv("OODA_TEST_LONG") == "" {
		t.Skip("it waits out retries: set OODA_TEST_LONG=1")
	}
	t.Parallel()
	p := e2etest.New(t, e2etest.Shop(e2etest.Broken))
	disk := p.Path("agent/state")
	require.NoError(t, os.MkdirAll(disk, 0o700))
	if err := unix.Mount("tmpfs", disk, "tmpfs", 0, "size=64m"); err != nil {
		t.Skipf("it needs the right to mount a small disk: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(disk, unix.MNT_DETACH) })
	gate := llmtest.NewGate()
	s := newStory(t, p, e2etest.Bash("ls").After(gate))

	up := s.Up()
	<-gate.Reached()
	ballast := filepath.Join(disk, "ballast")
	require.ErrorIs(t, os.WriteFile(ballast, make([]byte, 64<<20), 0o600), unix.ENOSPC)
	gate.Release()
	time.Sleep(3 * time.Second) // every write fails meanwhile
	up.Kill()
	require.NoError(t, os.Remove(ballast))
	s.turns++
	s.finish()
}
