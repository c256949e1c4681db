package activities

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/limiter"
)

func TestAProjectIsQueuedOnlyWhileAllOfItsWorkWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, err := NewProjectEnv("shop", t.TempDir())
		require.NoError(t, err)
		slots := limiter.New(1)
		assert.False(t, p.Queued(), "idle")

		first, endFirst := p.untilHalt(t.Context())
		release, err := slots.Acquire(first)
		require.NoError(t, err)
		defer release()
		second, endSecond := p.untilHalt(t.Context())
		defer endSecond()
		go func() {
			_, err := slots.Acquire(second)
			assert.ErrorIs(t, err, errHalted)
		}()
		synctest.Wait()
		assert.False(t, p.Queued(), "one of two runs")

		endFirst()
		assert.True(t, p.Queued())

		p.Interrupt()
		synctest.Wait()
		assert.False(t, p.Queued())
	})
}
