package crash_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/git"
	"github.com/ooda/ooda/internal/git/gittest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

func TestAFullDiskOnlyDelays(t *testing.T) {
	if !testenv.Long() {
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
			s := newStory(t, e2etest.Bash("ls").After(gate))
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

// onSmallDisk is a shop whose working tree and git directory share a disk that fill fills.
func onSmallDisk(t *testing.T) (p *e2etest.Project, fill func() (ballast string)) {
	disk := smallDisk(t, t.TempDir())
	dir := filepath.Join(disk, "shop")
	require.NoError(t, os.CopyFS(dir, os.DirFS(gittest.New(t, e2etest.Shop(e2etest.Sound)).Dir)))
	return e2etest.In(t, gittest.At(t, dir)), func() string {
		ballast := filepath.Join(disk, "ballast")
		require.ErrorIs(t, os.WriteFile(ballast, make([]byte, diskBytes), 0o600), unix.ENOSPC)
		return ballast
	}
}

func TestHaltStopsWorkOnAFullDisk(t *testing.T) {
	t.Parallel()
	p, fill := onSmallDisk(t)
	p.Set("test_command", `"sleep 600"`, "safety.min_cycle_interval_minutes", "0")
	p.Up()
	working := func() bool { _, found := p.Home().Working(); return found }
	p.Await("a cycle runs", func(s *state.State) bool { return s.Running != nil })
	e2etest.Eventually(t, "work runs", working)
	fill()
	assert.Contains(t, p.Ooda("halt"), "Halted")
	assert.True(t, p.Status().Halted)
}

func TestAMergeThatFillsTheDiskLeavesTheTreeAsItWas(t *testing.T) {
	t.Parallel()
	p, fill := onSmallDisk(t)
	from := p.Head()
	p.Git("branch", "large")
	to := p.CommitOn("large", "Grow", gittest.Files{"README.md": "# Other\n", "cart.sh": strings.Repeat("# a long line\n", 1<<18)})
	repo, err := git.Open(t.Context(), p.Dir)
	require.NoError(t, err)
	ballast := fill()
	info, err := os.Stat(ballast)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(ballast, info.Size()-1<<20))

	obstacle, err := repo.FastForward(t.Context(), "main", from, to)
	require.NoError(t, err)
	assert.Contains(t, obstacle, "git will not update")
	assert.Equal(t, from, p.Head())
	assert.Equal(t, e2etest.Sound, p.Read("cart.sh"))
	assert.Empty(t, p.Git("status", "--porcelain"))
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
