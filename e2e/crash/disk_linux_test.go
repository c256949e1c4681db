package crash_test

import (
	"fmt"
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
	stateFolder := func(s *story) string { return s.Path(".git/ooda") }
	for name, c := range map[string]struct {
		folder func(*story) string
		killed bool
	}{
		"the state's":            {folder: stateFolder},
		"the state's and a kill": {folder: stateFolder, killed: true},
		"the checkouts'":         {folder: (*story).cache},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gate := llmtest.NewGate()
			s := newStory(t, e2etest.New(t, e2etest.Shop(e2etest.Broken)), e2etest.Bash("ls").After(gate))
			s.turns, s.dropped = s.turns+1, 1 // the reply that cannot be saved
			ballast := filepath.Join(smallDisk(t, c.folder(s)), "ballast")

			up := s.Up()
			<-gate.Reached()
			require.ErrorIs(t, os.WriteFile(ballast, make([]byte, diskBytes), 0o600), unix.ENOSPC)
			gate.Release()
			time.Sleep(10 * time.Second) // every write fails, for longer than the quick retries last
			if c.killed {
				up.Kill()
				s.kills++
			}
			require.NoError(t, os.Remove(ballast))
			if c.killed {
				up = s.Up()
			}
			s.finish(up)
		})
	}
}

const diskBytes = 64 << 20

func smallDisk(t *testing.T, folder string) string {
	require.NoError(t, os.MkdirAll(folder, 0o700))
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprint("size=", diskBytes)); err != nil {
		t.Skipf("it needs the right to mount a small disk: %v", err)
	}
	t.Cleanup(func() { _ = unix.Unmount(folder, unix.MNT_DETACH) })
	return folder
}
