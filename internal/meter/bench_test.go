package meter_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
)

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return float64(times[(len(times)-1)*p/100]) / float64(time.Millisecond)
}

// BenchmarkFirstByte sends each request straight to the provider and through the meter, which saves its
// reservation to the disk first. A request has results of 2 KB each, cut from Go sources that are full of words
// such as "key" and "token". As a rule only the last is new; in an agent's first request, all are.
func BenchmarkFirstByte(b *testing.B) {
	const resultBytes = 2000
	var source []byte
	files, err := filepath.Glob("../*/*.go")
	require.NoError(b, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(b, err)
		source = append(source, text...)
	}
	// request returns the nth request of a conversation.
	request := func(n, kilobytes int, allNew bool) string {
		results := make([]string, kilobytes*1000/resultBytes)
		for i := range results {
			version, at := 0, i*len(source)/len(results)
			if allNew || i == len(results)-1 {
				version = n
			}
			text, _ := json.Marshal(fmt.Sprint(version, string(source[at:at+resultBytes])))
			results[i] = `{"role": "tool", "content": ` + string(text) + `}`
		}
		return `{"model": "ours", "stream": true, "messages": [` + strings.Join(results, ",") + `]}`
	}
	for _, fresh := range []string{"last", "all"} {
		for _, kilobytes := range []int{10, 100, 400} {
			b.Run(fmt.Sprintf("new=%s/%dKB", fresh, kilobytes), func(b *testing.B) {
				r := newRig(b, plenty, answers, func(cfg *config.LLM) { cfg.MaxTurns = 1 << 30 })
				r.firstByte(r.url(), request(0, kilobytes, false))
				var direct, metered []time.Duration
				for n := 1; b.Loop(); n++ {
					body := request(n, kilobytes, fresh == "all")
					direct, metered = append(direct, r.firstByte(r.provider.URL, body)), append(metered, r.firstByte(r.url(), body))
				}
				reportDelays(b, direct, metered)
			})
		}
	}
}

func (r *rig) firstByte(base, body string) time.Duration {
	began := time.Now()
	reply, err := r.open(base+chat, body)
	require.NoError(r.t, err)
	_, err = reply.Body.Read(make([]byte, 1))
	took := time.Since(began)
	require.NoError(r.t, err)
	require.Equal(r.t, http.StatusOK, reply.StatusCode)
	_, _ = io.Copy(io.Discard, reply.Body)
	require.NoError(r.t, reply.Body.Close())
	return took
}

func reportDelays(b *testing.B, direct, metered []time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(direct, 50), "direct-ms")
	b.ReportMetric(percentile(metered, 50)-percentile(direct, 50), "added-ms")
	b.ReportMetric(percentile(metered, 95)-percentile(direct, 95), "added-p95-ms")
	b.ReportMetric(percentile(metered, 0)-percentile(direct, 0), "added-least-ms")
}

// BenchmarkStream measures how long each of 50 events, sent 2 ms apart, takes to arrive.
func BenchmarkStream(b *testing.B) {
	began := time.Now()
	r := newRig(b, plenty, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range 50 {
			sendEvent(w, fmt.Sprint(int64(time.Since(began))))
			time.Sleep(2 * time.Millisecond)
		}
	}), func(cfg *config.LLM) { cfg.MaxTurns = 1 << 30 })
	delays := func(base string) (all []time.Duration) {
		reply, err := r.open(base+chat, hello(chat, streamed))
		require.NoError(b, err)
		for lines := bufio.NewScanner(reply.Body); lines.Scan(); {
			if sent, err := strconv.ParseInt(strings.TrimPrefix(lines.Text(), "data: "), 10, 64); err == nil {
				all = append(all, time.Since(began)-time.Duration(sent))
			}
		}
		require.NoError(b, reply.Body.Close())
		return all
	}
	var direct, metered []time.Duration
	for b.Loop() {
		direct, metered = append(direct, delays(r.provider.URL)...), append(metered, delays(r.url())...)
	}
	reportDelays(b, direct, metered)
}
