package notify

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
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

func TestAMessageWhoseFateIsUnknownIsSentAgainAsAPossibleRepeat(t *testing.T) {
	for name, c := range map[string]struct {
		first   func(w http.ResponseWriter, r *http.Request, stop func())
		repeats []bool // of each request
	}{
		"taken":                   {func(http.ResponseWriter, *http.Request, func()) {}, []bool{false}},
		"an outage":               {func(w http.ResponseWriter, _ *http.Request, _ func()) { w.WriteHeader(http.StatusBadGateway) }, []bool{false, false}},
		"hung up":                 {func(http.ResponseWriter, *http.Request, func()) { panic(http.ErrAbortHandler) }, []bool{false, true}},
		"it stalls until we stop": {func(_ http.ResponseWriter, r *http.Request, stop func()) { stop(); <-r.Context().Done() }, []bool{false, true}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			requests := make(chan bool, 3)
			target := hookAt(serve(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if requests <- strings.Contains(string(body), "possibly a repeat"); len(requests) == 1 {
					c.first(w, r, stop)
				}
			}).URL)
			mark := filepath.Join(t.TempDir(), "marks", "one")
			_ = target.SendOnce(ctx, Message{}, mark)
			require.NoError(t, target.SendOnce(t.Context(), Message{}, mark))
			require.NoError(t, target.SendOnce(t.Context(), Message{}, mark))
			require.Len(t, requests, len(c.repeats))
			for _, repeat := range c.repeats {
				assert.Equal(t, repeat, <-requests)
			}
		})
	}
}

func TestATargetThatNeverAnswersIsGivenUp(t *testing.T) {
	var requests atomic.Int32
	target := hookAt(serve(t, func(http.ResponseWriter, *http.Request) {
		requests.Add(1)
		panic(http.ErrAbortHandler)
	}).URL)
	mark := filepath.Join(t.TempDir(), "mark")
	for range maxUnanswered {
		require.ErrorAs(t, target.SendOnce(t.Context(), Message{}, mark), new(*fault.Wait))
	}
	assert.ErrorAs(t, target.SendOnce(t.Context(), Message{}, mark), new(*fault.Final))
	assert.EqualValues(t, maxUnanswered, requests.Load())

	require.NoError(t, os.Chtimes(mark, time.Time{}, time.Now().Add(-unansweredRest)))
	require.ErrorAs(t, target.SendOnce(t.Context(), Message{}, mark), new(*fault.Wait))
	assert.ErrorAs(t, target.SendOnce(t.Context(), Message{}, mark), new(*fault.Final))
	assert.EqualValues(t, maxUnanswered+1, requests.Load(), "one more, after a rest")
}

func TestATelegramGroupIsFollowedToItsNewID(t *testing.T) {
	var arrived atomic.Bool
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		var payload telegramPayload
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&payload))
		if arrived.Store(payload.Chat == "-1001234567890"); !arrived.Load() {
			http.Error(w, `{"ok": false, "parameters": {"migrate_to_chat_id": -1001234567890}}`, http.StatusBadRequest)
		}
	}).URL
	require.NoError(t, sendTelegram(t.Context(), url, "token", "-12", Message{}))
	assert.True(t, arrived.Load())
}
