package limiter

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWaitingForASlotUsesUpNoTimeLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots, over := New(1), errors.New("over")
		release, err := slots.Acquire(t.Context())
		require.NoError(t, err)
		time.AfterFunc(time.Hour, release)

		began := time.Now()
		ctx, stop := WithTimeout(t.Context(), time.Minute, over)
		_, err = slots.Acquire(ctx)
		require.NoError(t, err)
		<-ctx.Done()
		assert.Equal(t, time.Hour+time.Minute, time.Since(began))
		assert.Equal(t, time.Minute, stop())

		_, err = slots.Acquire(ctx)
		assert.ErrorIs(t, err, over, "a wait ends with its context")
	})
}
