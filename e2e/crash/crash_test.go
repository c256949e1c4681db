// These tests kill the real binary, again and again, on its way from an alert
// to a merge and on to the revert of that merge.
package crash_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/renameio/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/safety"
	"github.com/ooda/ooda/agent/state"
	"github.com/ooda/ooda/e2e/e2etest"
	"github.com/ooda/ooda/internal/llm/llmtest"
	"github.com/ooda/ooda/internal/testenv"
)

var (
	kills = flag.Int("kills", 6, "how many times to kill the binary")
	seed  = flag.Uint64("seed", 1, "seeds the moments of the kills")
)

const killsPerStory = 5

// A story's kills follow side effects chosen at random: half of them at once,
// before the step that made it can be recorded, and half a random moment later.
func TestKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	landed := map[string]int{}
	t.Cleanup(func() {
		for _, where := range slices.Sorted(maps.Keys(landed)) {
			t.Logf("%3d kills %s", landed[where], where)
		}
	})
	for n := 0; n*killsPerStory < *kills; n++ {
		t.Run(fmt.Sprintf("story %d of seed %d", n, *seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(*seed, uint64(n)))
			s := newBusyStory(t, []string{e2etest.Sound, e2etest.Broken}[n%2])
			effects, left := s.effects(), min(killsPerStory, *kills-n*killsPerStory)
			for i, effect := range effects {
				if effect.name == "alert" {
					s.queueTasks()
				}
				if random.IntN(len(effects)-i) >= left {
					continue
				}
				left--
				where := s.killAfter(effect, random.IntN(2) == 0, time.Duration(1+random.IntN(600))*time.Millisecond)
				mu.Lock()
				landed[where]++
				mu.Unlock()
			}
			s.finish(s.Up())
		})
	}
}

// killAfter runs the binary until an effect, or a delay after it, and says where the kill landed.
func (s *story) killAfter(e effect, atOnce bool, delay time.Duration) (where string) {
	switch {
	case e.happened():
		where = "at a random moment of its start"
	case atOnce:
		where, delay = "right at: "+e.name, 0
	default:
		where = "at a random moment"
	}
	up := s.Start("up")
	for deadline := time.Now().Add(3 * time.Minute); !e.happened(); time.Sleep(time.Millisecond) {
		require.True(s.t, time.Now().Before(deadline), "still waiting for: %s", e.name)
	}
	time.Sleep(delay)
	up.Kill()
	require.Equal(s.t, -1, up.Wait().Code, "it had ended by itself")
	s.kills++
	s.awaitNoStrays()
	return where
}

func TestACutOffReplyIsPaidForAndAskedAgain(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	s := newStory(t, llmtest.Drop())
	s.dropped = 1
	s.finish(s.Up())
	assert.Len(t, s.model.Requests(), 5)
	assert.Greater(t, s.Status().Totals.Spent, 5*llmtest.CallCost, "the lost reply is booked at its reservation")
}

// A file is written beside its place and then moved in. A kill between the two leaves the draft.
func TestADraftThatAKillLeavesStaysOutOfGitStatus(t *testing.T) {
	testenv.NeedLong(t)
	t.Parallel()
	s := newStory(t)
	up := s.Up()
	s.Await("a change has begun", func(now *state.State) bool { return len(now.Changes) > 0 })
	s.Ooda("halt")
	up.Kill()

	written := strings.Split(s.Git("ls-files", "--others"), "\n")
	require.Subset(t, written, []string{"config.json", ".agent/settings.toml", safety.HaltFile})
	for _, name := range written {
		draft, err := renameio.TempFile(filepath.Dir(s.Path(name)), s.Path(name))
		require.NoError(t, err)
		require.NoError(t, draft.Close())
	}
	assert.Empty(t, s.Git("ls-files", "--others", "--exclude-standard"))
}
