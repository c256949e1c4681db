package meter_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ooda/ooda/agent/config"
	"github.com/ooda/ooda/internal/secrets"
)

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return float64(times[(len(times)-1)*p/100]) / float64(time.Millisecond)
}

// BenchmarkFirstByte sends each request straight to the provider and through the meter, which saves its
// reservation to the disk first. As in a real run, each repeats the conversation, with a new result of 2 KB.
func BenchmarkFirstByte(b *testing.B) {
	source, err := os.ReadFile("meter.go")
	require.NoError(b, err)
	result := func(n int) string {
		text, _ := json.Marshal(fmt.Sprint(n, string(source[:2000])))
		return `{"role": "tool", "content": ` + string(text) + `}`
	}
	secrets.OfProcess().Redact(string(source)) // a worker has loaded the rules by then
	for _, kilobytes := range []int{10, 100, 400} {
		b.Run(fmt.Sprint(kilobytes, "KB"), func(b *testing.B) {
			r := newRig(b, plenty, answers, func(cfg *config.LLM) { cfg.MaxTurns = 1 << 30 })
			var earlier strings.Builder
			for n := 0; earlier.Len() < (kilobytes-2)*1000; n++ {
				earlier.WriteString(result(-n) + ",")
			}
			firstByte := func(base string, n int) time.Duration {
				body := `{"model": "ours", "stream": true, "messages": [` + earlier.String() + result(n) + `]}`
				began := time.Now()
				reply, err := r.open(base+chat, body)
				require.NoError(b, err)
				_, err = reply.Body.Read(make([]byte, 1))
				took := time.Since(began)
				require.NoError(b, err)
				require.Equal(b, http.StatusOK, reply.StatusCode)
				_, _ = io.Copy(io.Discard, reply.Body)
				require.NoError(b, reply.Body.Close())
				return took
			}
			cold := firstByte(r.url(), 0)
			var direct, metered []time.Duration
			for n := 1; b.Loop(); n++ {
				direct, metered = append(direct, firstByte(r.provider.URL, n)), append(metered, firstByte(r.url(), n))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(percentile(direct, 50), "direct-ms")
			b.ReportMetric(percentile(metered, 50)-percentile(direct, 50), "added-ms")
			b.ReportMetric(percentile(metered, 95)-percentile(direct, 95), "added-p95-ms")
			b.ReportMetric(percentile(metered, 0)-percentile(direct, 0), "added-least-ms")
			b.ReportMetric(percentile([]time.Duration{cold}, 50), "all-new-ms")
		})
	}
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
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(percentile(direct, 50), "direct-ms")
	b.ReportMetric(percentile(metered, 50)-percentile(direct, 50), "added-ms")
	b.ReportMetric(percentile(metered, 95)-percentile(direct, 95), "added-p95-ms")
}
