package worker

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/activities"
	"github.com/ooda/ooda/internal/store"
)

func TestNoIdleProjectOfALargeFleetIsOverlooked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fleet []*servedProject
		for i := range idleConfigTicks + 1 {
			p, err := activities.NewProjectEnv(fmt.Sprint("p", i), t.TempDir())
			require.NoError(t, err)
			fleet = append(fleet, &servedProject{ProjectEnv: p})
		}
		w := newWatcher(fleet, nil, slog.New(slog.DiscardHandler))
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go w.poll(ctx)
		wokenAfter := func(d time.Duration) int { // on the bubble's clock
			time.Sleep(d)
			synctest.Wait()
			woken := len(w.toWake)
			for range woken {
				(<-w.toWake).wakeQueued.Store(false)
			}
			return woken
		}
		assert.Zero(t, wokenAfter(5*time.Second))

		for _, p := range fleet {
			require.NoError(t, os.WriteFile(filepath.Join(p.Dir, "config.json"), []byte(`{"test_command": "true"}`), 0o600))
		}
		assert.Equal(t, len(fleet), wokenAfter(5*time.Second), "a saved config")

		for _, p := range fleet {
			require.NoError(t, store.Halt{Place: p.Place()}.Write("lunch", ""))
		}
		assert.Equal(t, len(fleet), wokenAfter(time.Second), "a HALT file")
		assert.Zero(t, wokenAfter(5*time.Second), "each is told once")
	})
}
