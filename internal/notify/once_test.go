package notify

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
)

func hookAt(url string) Target {
	return Target{Name: "webhook", send: func(ctx context.Context, msg Message) error { return sendWebhook(ctx, url, msg) }}
}

func TestAMessageIsRepeatedOnlyWhenItSurelyFailed(t *testing.T) {
	for name, c := range map[string]struct {
		first    func(w http.ResponseWriter, r *http.Request, stop func())
		requests int32
	}{
		"taken":              {func(http.ResponseWriter, *http.Request, func()) {}, 1},
		"an outage":          {func(w http.ResponseWriter, _ *http.Request, _ func()) { w.WriteHeader(http.StatusBadGateway) }, 2},
		"hung up":            {func(http.ResponseWriter, *http.Request, func()) { panic(http.ErrAbortHandler) }, 2},
		"we stop in between": {func(_ http.ResponseWriter, r *http.Request, stop func()) { stop(); <-r.Context().Done() }, 1},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			var requests atomic.Int32
			target := hookAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if requests.Add(1) == 1 {
					c.first(w, r, stop)
				}
			}).URL)
			mark := filepath.Join(t.TempDir(), "marks", "one")
			_ = target.SendOnce(ctx, Message{}, mark)
			require.NoError(t, target.SendOnce(t.Context(), Message{}, mark))
			require.NoError(t, target.SendOnce(t.Context(), Message{}, mark))
			assert.Equal(t, c.requests, requests.Load())
		})
	}
}

func TestASilentTargetGetsNoSecondCopy(t *testing.T) {
	url, attempts := serve(t, func(http.ResponseWriter, *http.Request) {}).URL, 0
	target := Target{Name: "webhook", send: func(ctx context.Context, msg Message) error {
		if attempts++; attempts > 1 { // the first times out before it connects
			require.NoError(t, sendWebhook(ctx, url, msg))
		}
		return endpoint{}.unreachable(ctx, context.DeadlineExceeded)
	}}
	mark := filepath.Join(t.TempDir(), "mark")
	assert.ErrorAs(t, target.SendOnce(t.Context(), Message{}, mark), new(*fault.Wait))
	assert.ErrorAs(t, target.SendOnce(t.Context(), Message{}, mark), new(*fault.Final))
	assert.NoError(t, target.SendOnce(t.Context(), Message{}, mark))
	assert.Equal(t, 2, attempts)
}

// Writing a file empties it first, and a crash must never find the mark of a sent message empty.
func TestAMarkIsWrittenOnlyOnce(t *testing.T) {
	url := serve(t, func(http.ResponseWriter, *http.Request) {}).URL
	mark, longAgo := filepath.Join(t.TempDir(), "mark"), time.Unix(1e9, 0)
	target := Target{Name: "webhook", send: func(ctx context.Context, msg Message) error {
		require.NoError(t, sendWebhook(ctx, url, msg))
		return os.Chtimes(mark, longAgo, longAgo)
	}}
	require.NoError(t, target.SendOnce(t.Context(), Message{}, mark))
	info, err := os.Stat(mark)
	require.NoError(t, err)
	assert.NotZero(t, info.Size())
	assert.True(t, info.ModTime().Equal(longAgo))
}
