package notify

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/internal/fault"
)

const credential = "marked-credential"

func serve(t *testing.T, handle http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server
}

func TestHostileTextStaysText(t *testing.T) {
	got := map[string]map[string]any{}
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		var payload map[string]any
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&payload))
		assert.Equal(t, "application/json", r.Header.Get("Content-Type"))
		got[r.URL.Path] = payload
	})
	hostile := strings.Repeat("@everyone <!channel> ``` [a](https://evil.example) \x1b[2J ✓ ", 200)
	link := "https://forge.example/pull/" + strings.Repeat("1", 270)
	msg := Message{Project: hostile, Title: hostile, Body: hostile, URL: link}
	require.NoError(t, sendWebhook(t.Context(), server.URL+"/hook", msg))
	require.NoError(t, sendTelegram(t.Context(), server.URL+"/", "1:a", "-42", msg))

	hook, telegram := got["/hook"], got["/bot1:a/sendMessage"]
	for _, text := range []any{hook["text"], hook["content"], telegram["text"]} {
		assert.Contains(t, text, link)
		assert.NotRegexp(t, "@everyone|https://evil|\x1b", text)
	}
	assert.NotContains(t, hook["text"], "<")
	assert.Equal(t, false, hook["mrkdwn"])
	assert.Equal(t, 2, strings.Count(hook["content"].(string), "```"))
	assert.LessOrEqual(t, utf8.RuneCountInString(hook["content"].(string)), 2000)
	assert.Equal(t, map[string]any{"parse": []any{}}, hook["allowed_mentions"])
	assert.Equal(t, "-42", telegram["chat_id"])
	assert.NotContains(t, telegram, "parse_mode")
}

func TestOnlyPlainLinksAreSent(t *testing.T) {
	for _, link := range []string{"", "javascript:alert(1)", "https://a.example/> @everyone", "https://me:pw@a.example"} {
		assert.Empty(t, Message{URL: link, Console: link}.links("<", ">"), link)
	}
}

func TestRepliesAreSorted(t *testing.T) {
	const final = -1
	for _, c := range []struct {
		status       int
		header, body string
		wait         time.Duration
	}{
		{429, "120", "", 2 * time.Minute},
		{429, "", `{"retry_after": 1.5}`, 1500 * time.Millisecond},
		{429, "", `{"parameters": {"retry_after": 7}}`, 7 * time.Second},
		{429, "", `{"retry_after": 1e30}`, maxWait},
		{503, "", credential, 0},
		{302, "", credential, final},
		{401, "", credential, final},
		{404, "", credential, final},
	} {
		requests := 0
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Retry-After", c.header)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		err := sendTelegram(t.Context(), server.URL, credential, "1", Message{})
		if c.wait == final {
			require.ErrorAs(t, err, new(*fault.Final))
		} else {
			var wait *fault.Wait
			require.ErrorAs(t, err, &wait)
			assert.Equal(t, c.wait, wait.After)
		}
		assert.NotContains(t, err.Error(), credential)
		assert.Equal(t, 1, requests)
	}
}

func TestFailuresHideTheAddress(t *testing.T) {
	dropping := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for address, kind := range map[string]any{
		dropping.URL + "/" + credential: new(*fault.Wait),
		credential:                      new(*fault.Final),
		"http://%/" + credential:        new(*fault.Final),
	} {
		err := sendWebhook(t.Context(), address, Message{})
		require.ErrorAs(t, err, kind)
		assert.NotContains(t, err.Error(), credential)
	}
}

func TestCancelEndsTheCall(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	})
	assert.Equal(t, context.Canceled, sendWebhook(ctx, server.URL, Message{}))
}
